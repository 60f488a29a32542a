"""A loss that requires no gradient: where its graph was cut, or its parameters were frozen."""

from __future__ import annotations

import ast
from dataclasses import dataclass

from tensortrace.diagnose.autograd import graph, writers
from tensortrace.diagnose.autograd.unused_output import PlainLoss
from tensortrace.diagnose.edits.repairs import keyword
from tensortrace.diagnose.engine import naming
from tensortrace.diagnose.engine.answer import build_finding
from tensortrace.diagnose.engine.callers import builds_layer, passed_through
from tensortrace.diagnose.engine.candidates import Candidate, Level, Side, doubted
from tensortrace.diagnose.engine.causes import cause, explain
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import Argued
from tensortrace.diagnose.engine.proposals import meant
from tensortrace.diagnose.engine.reading import read_source, statement_at
from tensortrace.lineage import gradients
from tensortrace.lineage.findings import Finding
from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.description import Role
from tensortrace.lineage.operators.table import call_of
from tensortrace.lineage.records import Location, Op, Version

_DETACHING = families.names("detach detach_ data")
_COPYING = families.names("tensor Tensor Parameter new_tensor")
_SAME_PARAMETER = families.names("set_data copy_ requires_grad_")
_WITHOUT_GRADIENT = (Role.TARGET, Role.CLASSES, Role.INDEX, Role.SUBSCRIPT, Role.MASK, Role.ATTENTION_MASK)
_MOST_SHOWN = 3
_SAME_NUMBERS = Argued("The row holds the same numbers, and keeps their graphs.")
_SAME_GRADIENT = Argued("The gradient has the same values, and a graph of its own.")
_SAME_ADAPTER = Argued("The same weights are loaded, and only those of the adapter require a gradient.")
_SWITCHES = frozenset({"no_grad", "inference_mode", "set_grad_enabled"})


@dataclass(frozen=True, kw_only=True)
class Cut(Side):
    """An operation whose result has no gradient."""

    op: Op
    lost: list[Version]
    """Its operands that had one."""


def diagnose(context: Context) -> Finding | None:
    root = next((r for r in graph.roots_of(context.op) if not gradients.gradient_of(context.ops, r)), None)
    if root is None:
        return None
    title = f"{context.op.name} was called on a tensor that has no graph"
    return build_finding(
        context, "autograd", title, [graph.root_row(context, root)], explain_missing(context, root)
    )


def explain_missing(context: Context, root: Version) -> Candidate:
    """Why a tensor requires no gradient."""
    behind = gradients.without_gradient(context.ops, root)
    # A target is meant to have no gradient, and a mask or an index cannot have one.
    beside = [t for op in behind.values() for t in call_of(op).in_role(*_WITHOUT_GRADIENT)]
    direct = gradients.without_gradient(context.ops, root, beside)
    cuts = _cuts(context, direct) or _cuts(context, behind)
    side = PlainLoss(graph.path_from(context, context.op, root), behind=behind, is_cut=bool(cuts))
    plain = explain(context, side, "plain loss", Candidate(side.trail, ""))
    if plain.code and root in graph.roots_of(context.op):
        return plain
    if not cuts:
        return _never_had_one(context, root, direct)
    optimized = {tensor.op for tensor in graph.evidence(context).optimized}
    learning = [same for same in cuts if not optimized.isdisjoint(_weights_behind(context, same))]
    found = [_explain_cut(context, root, same[0]) for same in learning or cuts]
    if len(found) == 1:
        return found[0]
    return doubted(*found[:_MOST_SHOWN]).noting("The graph ends in several places, and some may be meant.")


def _cuts(context: Context, behind: dict[int, Op]) -> list[list[Op]]:
    """The operations at which a gradient ends, by line, newest first."""
    found: dict[Location | None, list[Op]] = {}
    for op in sorted(behind.values(), key=lambda op: op.id, reverse=True):
        is_copy_of_weights = passed_through(op, "state_dict", "deepcopy", "Module._apply")
        if not is_copy_of_weights and (gradients.lost_at(context.ops, op) or _is_rebuilt(context, op)):
            line = None if _is_discrete(op) or op.name == "requires_grad_" else _switch(context, op)
            found.setdefault(line or op.site.location, []).append(op)
    return list(found.values())


def _weights_behind(context: Context, cuts: list[Op]) -> set[int]:
    lost = [tensor for op in cuts for tensor in gradients.lost_at(context.ops, op)]
    found = {op.id for op in graph.leaves_behind(context, lost)}
    if any(_is_rebuilt(context, op) for op in cuts):  # What lies behind plain numbers is not recorded.
        return {tensor.op for tensor in graph.evidence(context).optimized}
    frozen = {op.id for op in cuts if op.name == "requires_grad_"}
    for tensor in graph.evidence(context).optimized if frozen else ():
        later = context.ops.get(tensor.op)
        while later and later.id not in frozen and later.name in _SAME_PARAMETER and later.inputs:
            later = context.ops.get(later.inputs[0].op)
        if later and later.id in frozen:
            found.add(tensor.op)
    return found


def _is_rebuilt(context: Context, op: Op) -> bool:
    data = gradients.data_of(op)
    return data is not None and (data.text == "Tensor" or op.id in graph.evidence(context).left_graph)


def _is_discrete(op: Op) -> bool:
    is_indices = len(op.outputs) == 2 and op.gradient != ""
    return is_indices or not any("float" in t.meta.dtype or "complex" in t.meta.dtype for t in op.outputs)


def _switch(context: Context, op: Op) -> Location | None:
    return graph.evidence(context).switched_off.get(op.id)


def _explain_cut(context: Context, root: Version, op: Op) -> Candidate:
    side = Cut(graph.path_from(context, op, root), op=op, lost=gradients.lost_at(context.ops, op))
    text = f"The operands of {naming.place_name(op)} had a gradient, and its result has none"
    return explain(context, side, "cut graph", graph.account(side.trail, op, text))


def _never_had_one(context: Context, root: Version, behind: dict[int, Op]) -> Candidate:
    starts = [
        op
        for op in behind.values()
        if not gradients.value_inputs(op) and any("float" in tensor.meta.dtype for tensor in op.outputs)
    ]
    optimized = {tensor.op for tensor in graph.evidence(context).optimized}
    wanted = {tensor.op for tensor in context.op.inputs[1:]}
    starts = [op for op in starts if op.id in optimized | wanted] or starts
    is_seen = all(op.role == "operator" for op in starts) and not any(map(builds_layer, starts))
    trail = graph.path_from(context, starts[0] if starts else context.op, root)
    if not starts or not is_seen or len({op.site.location for op in starts}) > 1:
        return Candidate(
            trail, "Nothing that it was computed from requires a gradient, as far as is recorded."
        )
    side = Cut(trail, op=starts[0], lost=[])
    fact = doubted(
        graph.account(trail, side.op, "It was computed from this alone, which requires no gradient")
    )
    return explain(context, side, "no leaf", fact)


@cause("autograd/nothing-to-differentiate", Level.LIKELY, "no leaf")
def nothing_to_differentiate(context: Context, cut: Cut) -> Candidate | None:
    """No tensor behind the result was made with `requires_grad=True`.

        x = torch.tensor([2.0])
        (x**2).backward()

    Ask for the gradient of the input, before anything is computed from it.
    """
    optimized = {tensor.op for tensor in graph.evidence(context).optimized}
    # Where an optimizer holds other tensors, it is their gradient that is wanted.
    if cut.op.id == cut.tensor.op or cut.op.site.via or (optimized and cut.op.id not in optimized):
        return None
    name = graph.name_for(context, cut.op.outputs[0])
    text = f"It was computed from {name} alone, which requires no gradient"
    fix = f"if the gradient is wanted for {name}, make it with requires_grad=True."
    return graph.account(cut.trail, cut.op, text, fix)


@cause("autograd/detached", Level.CERTAIN, "cut graph")
def detached(context: Context, cut: Cut) -> Candidate | None:
    """`detach()` or `.data` stands between the weights and the loss.

        prediction = model(x).detach()
        criterion(prediction, y).backward()

    Compute the loss from the tensor itself, and detach only what is logged.
    """
    if cut.op.name not in _DETACHING or cut.op.site.via[1:] or _switch(context, cut.op):
        return None
    how = ".data" if cut.op.name == "data" else f".{cut.op.name}()"
    text = f"{how} cut the graph here{naming.within(cut.op)}"
    return graph.account(cut.trail, cut.op, text, f"leave out {how} on the way to the loss.")


@cause("autograd/rebuilt-from-values", Level.CERTAIN, "cut graph")
def rebuilt_from_values(context: Context, cut: Cut) -> Candidate | None:
    """`torch.tensor(...)` copies values, and `.item()` and NumPy have no graph.

        chosen = torch.tensor(log_probs)
        (-chosen * rewards).sum().backward()

    Join tensors with `torch.stack` or `torch.cat`, and compute the loss with PyTorch's operations alone.
    """
    op, data = cut.op, gradients.data_of(cut.op)
    maker = naming.operation_name(op)
    maker = maker if maker.startswith("new") else f"torch.{maker}"
    if data and data.text == "Tensor":
        text = f"{maker} copied the values of these tensors, and left their graph behind"
        if len(data.shape or ()) != 1:
            fix = f"torch.stack them row by row, and reshape that to {op.outputs[0].meta.shape_text}."
            return graph.account(cut.trail, op, text, fix)
        found = graph.account(cut.trail, op, text, "join them with torch.stack(...).flatten().")
        return found.proposing(_SAME_NUMBERS, writers.stacked(op))
    if line := graph.evidence(context).left_graph.get(op.id):
        text = "This turned a tensor into plain numbers, which have no graph"
        fix = "keep it a tensor, and compute the loss with PyTorch's operations alone."
        found = graph.account(cut.trail, op, text, fix, line)
        is_apart = line != op.site.location
        return found.showing(f"{maker} made a new tensor of them, with no history", op) if is_apart else found
    if op.name in _COPYING and cut.lost:
        name = graph.operand_name(context, op, cut.lost[0])
        text = f"{maker} copied the values of {name}, and left its graph behind"
        return graph.account(cut.trail, op, text, f"use {name} itself, or its .to(...) or .clone().")
    return None


@cause("autograd/not-differentiable", Level.CERTAIN, "cut graph")
def not_differentiable(context: Context, cut: Cut) -> Candidate | None:
    """`argmax`, a comparison, a cast to integers or `sample()` lies on the way to the loss.

        predicted = model(x).argmax(1).float()
        F.mse_loss(predicted, y).backward()

    Give the loss the scores, and keep hard decisions for metrics. For a distribution, use `rsample()`.
    """
    op = cut.op
    if sampler := next((name for name in op.site.via if name.endswith(".sample")), ""):
        fix = "use rsample() if the distribution has one, or else compute the loss from log_prob()."
        return graph.account(cut.trail, op, f"{sampler} gives values with no gradient", fix)
    if not cut.lost or not _is_discrete(op) or op.name in _DETACHING:
        return None
    name = naming.operation_name(op)
    what = "A comparison" if families.family(op.name) in families.COMPARISONS else name
    what = f"The cast to {op.outputs[0].meta.dtype}" if op.name in families.CASTS else what
    what = f"The indices from {name}" if len(op.outputs) == 2 else what
    text = f"{what} {'have' if len(op.outputs) == 2 else 'has'} no gradient, so the graph ends here"
    scores = graph.operand_name(context, op, cut.lost[0])
    fix = f"compute the loss from {scores}, before this step."
    if op.name == "argmax" or (op.name == "max" and len(op.outputs) == 2):
        fix = f"give {scores} itself to a loss that takes scores, such as cross_entropy."
    return graph.account(cut.trail, op, text + naming.within(op), fix)


@cause("autograd/gradients-off", Level.LIKELY, "cut graph")
def gradients_off(context: Context, cut: Cut) -> Candidate | None:
    """The forward pass ran under `no_grad`, `inference_mode` or `set_grad_enabled(False)`.

        with torch.no_grad():
            loss = criterion(model(x), y)
        loss.backward()

    Run the forward pass and the loss with gradients on.
    """
    if (line := _switch(context, cut.op)) is None or cut.op.name == "requires_grad_":
        return None
    on_line = read_source(context, lambda program: program.on_line(line)) or []
    is_users_own = any(_SWITCHES & context.program.last_names(code) for code in on_line)
    if line in cut.op.site.lines and cut.op.site.via and not is_users_own:
        entry = next((name for name in cut.op.site.via if "decorate_context" not in name), "this call")
        text, fix = f"{entry} runs with gradients off", "compute the loss from a call that keeps them on."
    else:
        text = f"Gradients were off from here on, so {naming.place_name(cut.op)} recorded no graph"
        fix = "if this pass is meant to train, run it with gradients on, or else leave out its backward."
        if isinstance(getattr(statement_at(context, line), "node", None), ast.Expr):
            fix = "turn gradients on again afterwards, or use a with torch.no_grad(): block in its place."
    found = graph.account(cut.trail, cut.op, text, fix, line)
    return found if line == cut.op.site.location else found.showing("That ran here", cut.op)


@cause("autograd/parameters-frozen", Level.CERTAIN, "cut graph")
def parameters_frozen(context: Context, cut: Cut) -> Candidate | None:
    """Every parameter behind the loss was frozen.

        model.fc = nn.Linear(512, 3)
        model.requires_grad_(False)
        criterion(model(x), y).backward()

    Leave `requires_grad` on for the layers that are meant to learn.
    """
    if cut.op.name != "requires_grad_":
        return None
    if cut.op.site.via and cut.op.site.via[0].endswith("PeftModel.from_pretrained"):
        text = "This loaded the adapter for inference, with all of its parameters frozen"
        found = graph.account(cut.trail, cut.op, text, "pass is_trainable=True.")
        writer = keyword(cut.op, "is_trainable", True, 3)
        return found.proposing(_SAME_ADAPTER, writer, assumes=[meant("the adapter is to be trained")])
    text = "This froze the parameters, and none behind the loss has requires_grad left on"
    fix = "leave out the layers that are meant to learn, or call requires_grad_(True) on them afterwards."
    return graph.account(cut.trail, cut.op, text, fix)


@cause("autograd/gradient-without-graph", Level.CERTAIN, "cut graph")
def gradient_without_graph(context: Context, cut: Cut) -> Candidate | None:
    """A gradient is differentiated again, and was taken without `create_graph=True`.

        (slope,) = torch.autograd.grad(u.sum(), x)
        (curve,) = torch.autograd.grad(slope.sum(), x)

    Pass `create_graph=True` to the first call.
    """
    if cut.op.name != "autograd.grad" or cut.op.kwargs.get("create_graph"):
        return None
    return graph.account(
        cut.trail, cut.op, "This gradient has no graph of its own", "pass create_graph=True."
    ).proposing(_SAME_GRADIENT, keyword(cut.op, "create_graph", True, 4))
