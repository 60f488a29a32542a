"""Errors about one tensor's part in the graph: it is a leaf, is none, or is not in the graph at all."""

from __future__ import annotations

from dataclasses import replace

from tensortrace.diagnose.autograd import cut_graph, graph, writers
from tensortrace.diagnose.engine import naming
from tensortrace.diagnose.engine.answer import build_finding
from tensortrace.diagnose.engine.candidates import Candidate, Level, Side
from tensortrace.diagnose.engine.causes import cause, explain
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import Argued
from tensortrace.diagnose.engine.operand_names import name_of, row
from tensortrace.diagnose.engine.proposals import shown_by
from tensortrace.diagnose.engine.reading import read_source
from tensortrace.lineage import gradients
from tensortrace.lineage.findings import Finding
from tensortrace.lineage.operators import families
from tensortrace.lineage.records import Op, Version, versions_in

_BLANKS = ("zeros", "empty", "ones", "full")
_STILL_NO_GRAPH = Argued("The block computes the same values, and still records no graph.")
_NO_PART_OF_THE_MODEL = Argued("An update from a gradient, or a first value, is no step to differentiate.")


def _answer(context: Context, tensor: Version, op: Op | None, about: str, title: str) -> Finding | None:
    if op is None:
        return None
    side = Side(graph.path_from(context, op, tensor))
    fact = (
        graph.account(side.trail, op, f"It was made here{naming.within(op)}")
        if op.role == "operator"
        else Candidate(side.trail, "Where it was made is not known.")
    )
    best = explain(context, side, about, fact)
    return build_finding(context, "autograd", title, [row(context, tensor)], best)


def diagnose_write(context: Context) -> Finding | None:
    tensor = context.inputs[0]
    leaf = next(iter(graph.leaves_behind(context, [tensor])), None)
    while leaf and leaf.name in families.CASTS | families.MOVES and leaf.inputs:
        leaf = context.ops.get(leaf.inputs[0].op)
    title = f"{name_of(context, tensor)} is a leaf that requires a gradient, and may not be changed in place"
    return _answer(context, tensor, leaf, "leaf written", title)


def _is_filled_in(context: Context, leaf: Op) -> bool:
    """Whether a blank tensor is given results that have a gradient of their own."""
    source = context.ops.get(leaf.inputs[0].op) if leaf.name == "requires_grad_" else leaf
    is_blank = source and families.family(source.name).removeprefix("new_").partition("_")[0] in _BLANKS
    is_plain_blank = is_blank or (source and source.name == "tensor" and not source.outputs[0].shape)
    given = [gradients.gradient_of(context.ops, tensor) for tensor in context.inputs[1:]]
    is_update = any(op.name == "grad" for op in context.history.ancestors([context.op.id], 12).values())
    return bool(is_plain_blank) and "computed" in given and not is_update and not leaf.site.via


@cause("autograd/buffer-requires-grad", Level.LIKELY, "leaf written")
def buffer_requires_grad(context: Context, side: Side) -> Candidate | None:
    """A tensor that only collects results was made with `requires_grad=True`.

        total = torch.zeros(1, requires_grad=True)
        total += criterion(model(x), y)

    Make it without. It gets its gradient from what is written into it.
    """
    if (leaf := side.trail.origin) is None or not _is_filled_in(context, leaf):
        return None
    text = "It was made to require a gradient here, and then has results written into it"
    return graph.account(
        side.trail, leaf, text, "make it without requires_grad: the results bring their own."
    )


@cause("autograd/leaf-changed-in-place", Level.LIKELY, "leaf written")
def leaf_changed_in_place(context: Context, side: Side) -> Candidate | None:
    """A weight is updated or initialised by hand while gradients are on.

        loss.backward()
        w -= 0.1 * w.grad

    Do it under `torch.no_grad()`. If it is a step of the forward pass, make a new tensor.
    """
    if (leaf := side.trail.origin) and _is_filled_in(context, leaf):
        return None
    fix = "if this sets or updates the weights, do it under torch.no_grad(), or else work on a clone()."
    is_computed = any(
        gradients.gradient_of(context.ops, tensor) == "computed" for tensor in context.inputs[1:]
    )
    if is_computed and context.op.site.module_type:
        fix = (
            "make a new tensor, or write to a clone(). Under torch.no_grad(), this step would train nothing."
        )
    found = graph.account(side.trail, context.op, "This writes to it while gradients are on", fix)
    found = found.showing(
        "It has required a gradient since here", leaf if leaf and not leaf.site.via else None
    )
    # A gradient that has a graph of its own is there to be differentiated, as in meta-learning.
    is_plain = context.can_tell(lambda program: program.refers_to("create_graph") is False)
    by_hand = shown_by(is_plain, "this sets or updates the weights")
    return found.proposing(_NO_PART_OF_THE_MODEL, writers.under_no_grad(context.op), assumes=[by_hand])


def diagnose_non_leaf(context: Context) -> Finding | None:
    tensor = context.inputs[0]
    title = f"{name_of(context, tensor)} is computed from other tensors, where a leaf is needed"
    return _answer(context, tensor, context.ops.get(tensor.op), "non-leaf", title)


@cause("autograd/no-longer-a-leaf", Level.CERTAIN, "non-leaf")
def no_longer_a_leaf(context: Context, side: Side) -> Candidate | None:
    """A tensor for an optimizer was moved or scaled after it was made, and the result is no leaf.

        latent = torch.randn(8, requires_grad=True).to(device)
        torch.optim.Adam([latent])

    Ask for the gradient last: `torch.randn(8).to(device).requires_grad_()`.
    """
    op = side.trail.origin
    if op is None or "optimize" not in context.failure.message:
        return None
    text = f"{naming.operation_name(op)} made a new tensor of one that required a gradient already"
    fix = "ask for the gradient last, with .detach().requires_grad_() on this result."
    return graph.account(side.trail, op, text, fix, graph.outside_models(context, op))


@cause("autograd/copied-with-graph", Level.LIKELY, "non-leaf")
def copied_with_graph(context: Context, side: Side) -> Candidate | None:
    """`deepcopy` met a tensor with a graph, such as an activation that a module keeps.

        self.last_attention = scores.softmax(-1)
        best = copy.deepcopy(model)

    Keep a detached copy of it, or copy the `state_dict()`.
    """
    op = side.trail.origin
    if op is None or op.role != "operator" or context.op.name != "deepcopy":
        return None
    fix = "keep only its .detach(), and compute on with the tensor itself. Or copy the model's state_dict()."
    return graph.account(side.trail, op, "It was computed here, and kept with its graph", fix)


def diagnose_missing_grad(context: Context) -> Finding | None:
    tensor = context.inputs[0]
    about = {"computed": "grad of non-leaf", "": "plain input"}.get(
        gradients.gradient_of(context.ops, tensor)
    )
    test = str(context.op.kwargs.get("test"))
    # The failing line names the gradient, and the tensor is what stands before it.
    names = {**context.failure.names, tensor: test.removesuffix(".grad")}
    site = replace(context.op.site, expression="")
    context = Context(context.history, replace(context.op, site=site), replace(context.failure, names=names))
    return _answer(context, tensor, context.ops.get(tensor.op), about, f"{test} is None") if about else None


@cause("autograd/grad-of-non-leaf", Level.LIKELY, "grad of non-leaf")
def grad_of_non_leaf(context: Context, side: Side) -> Candidate | None:
    """`backward` fills in `.grad` for leaves only, and this tensor was computed from another.

        w = w - 0.1 * w.grad
        loss_of(w).backward()
        w.grad.zero_()

    Update a weight in place under `torch.no_grad()`. For a result on the way, call `retain_grad()`.
    """
    op = side.trail.origin
    if op is None or op.role != "operator":
        return None
    name = name_of(context, side.tensor)
    text = f"{name} was computed here, so it is no leaf, and backward keeps no gradient for it"
    fix = (
        "if it is a weight or an input, end this with .detach().requires_grad_(), or else call retain_grad()."
    )
    return graph.account(side.trail, op, text, fix, graph.outside_models(context, op))


def diagnose_inference_tensor(context: Context) -> Finding | None:
    switched_off = graph.evidence(context).switched_off
    tensor = next((tensor for tensor in context.inputs if tensor.op in switched_off), None)
    if tensor is None:
        return None
    title = f"{name_of(context, tensor)} was made in inference mode, and is used outside it"
    return _answer(context, tensor, context.ops.get(tensor.op), "inference tensor", title)


@cause("autograd/inference-tensor", Level.CERTAIN, "inference tensor")
def inference_tensor(context: Context, side: Side) -> Candidate | None:
    """A tensor from `inference_mode` is used in training.

        with torch.inference_mode():
            features = backbone(x)
        head(features)

    Use `torch.no_grad()` for it, or `clone()` the tensor afterwards.
    """
    op, line = side.trail.origin, graph.evidence(context).switched_off[side.tensor.op]
    writer = writers.no_grad_in_place_of_inference(line)
    on_line = read_source(context, lambda program: program.on_line(line)) or []
    if op is None or not any("inference_mode" in context.program.last_names(code) for code in on_line):
        return None
    found = graph.account(
        side.trail, op, "It was made under this inference_mode", "use no_grad instead.", line
    )
    return found.showing("It was made here", op).proposing(_STILL_NO_GRAPH, writer)


def _differentiated(context: Context) -> list[Version]:
    return list(versions_in(context.op.argument(1, "inputs")))


def diagnose_plain_input(context: Context) -> Finding | None:
    tensor = next((t for t in _differentiated(context) if not gradients.gradient_of(context.ops, t)), None)
    if tensor is None:
        return None
    title = f"autograd.grad is asked for the gradient of {name_of(context, tensor)}, which requires none"
    op = context.ops.get(tensor.op)
    if op and op.name == "requires_grad_":
        best = cut_graph.explain_missing(context, tensor)
        return build_finding(context, "autograd", title, [row(context, tensor)], best)
    return _answer(context, tensor, op, "plain input", title)


@cause("autograd/input-requires-no-grad", Level.CERTAIN, "plain input")
def input_requires_no_grad(context: Context, side: Side) -> Candidate | None:
    """The gradient is wanted for an input that was not told to require one.

        x = torch.rand(16, 1)
        torch.autograd.grad(model(x).sum(), x)

    Call `x.requires_grad_()` before the forward pass.
    """
    op = side.trail.origin
    if op is None or op.role == "preexisting" or "float" not in side.tensor.meta.dtype:
        return None
    name = name_of(context, side.tensor)
    fix = f"call requires_grad_() on {name}, before the forward pass uses it."
    return graph.account(side.trail, op, f"{name} was made here, without requires_grad", fix)


def diagnose_unused_input(context: Context) -> Finding | None:
    used = gradients.graph_behind(context.ops, graph.roots_of(context.op))
    unused = [tensor for tensor in _differentiated(context) if not graph.is_used(context, tensor, used)]
    if not unused or len(used) >= gradients.MOST_SEARCHED:
        return None
    title = f"the output was not computed from {name_of(context, unused[0])}, so it has no gradient for it"
    op = context.ops.get(unused[0].op)
    if op and op.inputs and not op.site.via and (op.id > max(used, default=0) or op.inputs[0].op in used):
        return _answer(context, unused[0], op, "unused input", title)
    facts = Candidate(graph.path_from(context, context.op, unused[0]), "Why it was left out is not known.")
    return build_finding(context, "autograd", title, [row(context, unused[0])], facts)


@cause("autograd/input-not-in-graph", Level.CERTAIN, "unused input")
def input_not_in_graph(context: Context, side: Side) -> Candidate | None:
    """The gradient is asked for a slice or a copy of the input, or for one that required it too late.

        u = model(points)
        torch.autograd.grad(u.sum(), points[:, 0])

    Differentiate with respect to the tensor that the model was given, and slice the gradient.
    """
    if (op := side.trail.origin) is None:
        return None
    if op.name == "requires_grad_":
        text, fix = "It began to require a gradient only after the forward pass", "do this before that pass."
    else:
        source = graph.operand_name(context, op, op.inputs[0])
        text = (
            f"{naming.operation_name(op)} made a new tensor of {source}, and the output does not use that one"
        )
        fix = f"take the gradient for {source} itself, or compute the output from this tensor."
    return graph.account(side.trail, op, text, fix)
