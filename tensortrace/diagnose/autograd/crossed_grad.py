"""``autograd.grad`` with its outputs and its inputs in each other's places. PyTorch has two errors for it."""

from __future__ import annotations

from tensortrace.diagnose.autograd import graph
from tensortrace.diagnose.edits.repairs import swapped_arguments
from tensortrace.diagnose.engine.answer import build_finding
from tensortrace.diagnose.engine.candidates import Candidate, Level, Side
from tensortrace.diagnose.engine.causes import cause, explain
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import Argued
from tensortrace.diagnose.engine.operand_names import name_of, row
from tensortrace.diagnose.engine.origins import at_failing_line
from tensortrace.diagnose.engine.proposals import shown_by
from tensortrace.lineage import gradients
from tensortrace.lineage.findings import Finding
from tensortrace.lineage.records import versions_in

_RESULT_FIRST = Argued("Only a result has a gradient with respect to what it was computed from.")


def diagnose_crossed_grad(context: Context) -> Finding | None:
    first, second = context.op.argument(0, "outputs"), context.op.argument(1, "inputs")
    if context.op.name != "autograd.grad" or len(pair := [*versions_in(first), *versions_in(second)]) != 2:
        return None
    source, result = pair
    if source == result or not graph.is_used(context, source, gradients.graph_behind(context.ops, [result])):
        return None
    side = Side(graph.path_from(context, context.op, result))
    best = explain(context, side, "crossed grad", Candidate(side.trail, ""))
    title = f"autograd.grad is asked how {name_of(context, source)} depends on {name_of(context, result)}"
    return build_finding(context, "autograd", title, [row(context, each) for each in pair], best)


@cause("autograd/grad-arguments-swapped", Level.CERTAIN, "crossed grad")
def grad_arguments_swapped(context: Context, side: Side) -> Candidate | None:
    """The second argument of `autograd.grad` was computed from the first, and not the reverse.

        u = model(x)
        torch.autograd.grad(x, u.sum())

    Swap them: the result comes first.
    """
    source, result = (name_of(context, each) for each in context.inputs[:2])
    text = f"{result} was computed from {source}, so the two are in each other's places"
    found = at_failing_line(context, side.trail, text, "swap the two: the result comes first.")
    # A seed has the shape of the result. With none, the result is one number.
    seed = next((each.shape for each in context.inputs[2:]), ())
    fits = shown_by(seed == side.tensor.shape, "grad_outputs suits that result")
    return found.proposing(_RESULT_FIRST, swapped_arguments(context.op), assumes=[fits])
