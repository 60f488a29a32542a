"""Whether a tensor carries a gradient, and since where, with no error needed."""

from __future__ import annotations

from tensortrace.diagnose.autograd import graph
from tensortrace.diagnose.autograd.to_numpy import gradient_entry
from tensortrace.diagnose.engine import naming
from tensortrace.diagnose.engine.callers import passed_through
from tensortrace.diagnose.engine.context import Context
from tensortrace.lineage import gradients
from tensortrace.lineage.findings import Clue
from tensortrace.lineage.records import Version

_MOST_SEARCHED = 200


def gradient_clue(context: Context, tensor: Version) -> Clue | None:
    """None if it has no gradient, and nothing close behind it had one."""
    ops = context.ops
    if gradients.gradient_of(ops, tensor):
        op = gradient_entry(context, tensor, _MOST_SEARCHED)
        if op is None or op.role != "operator":
            return Clue("required, since a line that is not known")
        how = f"by the weights of {naming.place_name(op)}" if op.gradient == "computed" else "as a leaf"
        return Clue(f"required, {how}", graph.outside_models(context, op), op.node)
    cuts = [
        op
        for op in gradients.without_gradient(ops, tensor, most=_MOST_SEARCHED).values()
        if gradients.lost_at(ops, op) and not passed_through(op, "state_dict", "Module._apply")
    ]
    if not cuts:
        return None
    op = max(cuts, key=lambda op: op.id)
    return Clue(f"none: {naming.place_name(op)} did not hand it on", op.site.location, op.node)
