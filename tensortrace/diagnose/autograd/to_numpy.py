"""A tensor that requires a gradient is converted to NumPy, often by matplotlib or scikit-learn."""

from __future__ import annotations

import ast

from tensortrace.diagnose.autograd import graph, writers
from tensortrace.diagnose.edits.repairs import first_of
from tensortrace.diagnose.engine.answer import build_finding
from tensortrace.diagnose.engine.array_readers import for_later_arrays
from tensortrace.diagnose.engine.candidates import Candidate, Level, Side, doubted
from tensortrace.diagnose.engine.causes import cause, explain
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import Argued
from tensortrace.diagnose.engine.gradient_flow import ARRAY_IS_NOT_TRAINED_ON, may_be_trained_on
from tensortrace.diagnose.engine.operand_names import code_for, name_of, receiver, row
from tensortrace.diagnose.engine.proposals import shown_by
from tensortrace.lineage import gradients
from tensortrace.lineage.findings import Finding
from tensortrace.lineage.records import Op, Version
from tensortrace.syntax.files import required
from tensortrace.syntax.program import Program

_SAME_VALUES = Argued("NumPy gets the same values, and could not have handed a gradient on.")


def diagnose(context: Context) -> Finding | None:
    tensor = context.inputs[0]
    if (entry := gradient_entry(context, tensor)) is None:
        return None
    side = Side(graph.path_from(context, entry, tensor))
    fact = Candidate(side.trail, "It has required a gradient since before recording began.")
    title = f"NumPy cannot take {name_of(context, tensor)}, which requires a gradient"
    best = explain(context, side, "to numpy", fact)
    return build_finding(context, "autograd", title, [row(context, tensor)], best)


def gradient_entry(context: Context, tensor: Version, most: int = gradients.MOST_SEARCHED) -> Op | None:
    """The last operation that took in a weight, or else the one that made the leaf behind the tensor."""
    ops = context.ops
    behind = sorted(gradients.graph_behind(ops, [tensor], most).values(), key=lambda op: op.id, reverse=True)
    for op in behind:
        leaves = [given for given in op.inputs if gradients.gradient_of(ops, given) == "leaf"]
        if op.gradient == "computed" and any(context.is_weight(leaf, op) for leaf in leaves):
            return op
    leaf = next((op for op in behind if op.gradient == "leaf"), None)
    for _ in range(most):
        if leaf is None or not leaf.inputs or gradients.gradient_of(ops, leaf.inputs[0]) != "leaf":
            return leaf
        leaf = ops.get(leaf.inputs[0].op)
    return None


def _for_numpy(tensor: Version) -> str:
    return ".detach()" if tensor.meta.device == "cpu" else ".detach().cpu()"


@cause("autograd/collected-with-graph", Level.CERTAIN, "to numpy")
def collected_with_graph(context: Context, side: Side) -> Candidate | None:
    """Losses or outputs were put into a list with their graphs, and the list went to NumPy.

        losses.append(loss)
        plt.plot(losses)

    Keep `loss.item()`, or `output.detach()`. That also frees each step's graph.
    """
    line, maker = graph.evidence(context).collected, context.ops.get(side.tensor.op)
    if line is None or maker is None:
        return None
    step = _for_numpy(side.tensor) if side.tensor.shape else ".item()"
    text = "This put a tensor into the list with its gradient and its graph"
    found = graph.account(side.trail.up_to(maker), maker, text, f"append its {step}.", line)

    def is_only_a_log(program: Program) -> bool:
        (call,) = required([code for code in program.on_line(line) if code.called == "append"][:1])
        holder = call.node.func.value
        while isinstance(holder, ast.Subscript):
            holder = holder.value
        definitions = required(program.definitions(call.at(holder)))
        reads = (read for definition in definitions for read in program.readers(definition))
        return not any(may_be_trained_on(program, read) for read in reads)

    is_shown = not side.tensor.shape and context.can_tell(is_only_a_log)
    unused = shown_by(is_shown, "no loss is computed from this list")
    return found.proposing(_SAME_VALUES, writers.append_with(line, step), assumes=[unused])


@cause("autograd/not-detached", Level.LIKELY, "to numpy")
def not_detached(context: Context, side: Side) -> Candidate | None:
    """A model's output, or a parameter, goes to NumPy with its gradient.

        prediction = model(x)
        plt.plot(prediction)

    Pass `prediction.detach()`, or run the model under `torch.no_grad()`.
    """
    if (entry := side.trail.origin) is None:
        return None
    name = code_for(context, side.tensor)
    step = _for_numpy(side.tensor)
    fix = f"write {receiver(name)}{step} in place of {name}." if name else f"call {step} on it first."
    edit = first_of(
        writers.before_numpy(context.op, step), writers.detach_on_line(context.location, name, step)
    )
    edit = for_later_arrays(context, name, step, edit)
    if entry.gradient == "leaf" and (entry.role != "operator" or entry.site.via or entry.name == "Parameter"):
        text = "It comes from a parameter, which always requires a gradient"
        return graph.account(side.trail, context.op, text, fix).proposing(
            _SAME_VALUES, edit, assumes=[ARRAY_IS_NOT_TRAINED_ON]
        )
    text = "It has required a gradient since this line"
    found = graph.account(side.trail, entry, text, at=graph.outside_models(context, entry))
    found = found.fixed_by(fix, context.location)
    found = found.proposing(_SAME_VALUES, edit, assumes=[ARRAY_IS_NOT_TRAINED_ON])
    # Lengths or indices go to NumPy with no detach, so the function may have been given the wrong tensor.
    crossed = explain(context, side, "order", Candidate(side.trail, ""))
    return doubted(found, crossed) if crossed.code else found
