"""A uint8 subtraction that went below 0."""

from __future__ import annotations

from tensortrace.diagnose.dtype import edits
from tensortrace.diagnose.dtype.explain import dtype_side, explain_dtype
from tensortrace.diagnose.engine import steps
from tensortrace.diagnose.engine.advice import with_step
from tensortrace.diagnose.engine.answer import build_finding
from tensortrace.diagnose.engine.candidates import Candidate, Level, Side
from tensortrace.diagnose.engine.causes import cause, explain
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import Cast
from tensortrace.diagnose.engine.operand_names import row
from tensortrace.diagnose.engine.proposals import meant
from tensortrace.lineage.events import Alert
from tensortrace.lineage.findings import Finding


def diagnose(context: Context, alert: Alert) -> Finding:
    tensor = next((tensor for tensor in context.inputs if tensor.meta.dtype == "uint8"), context.inputs[0])
    side = dtype_side(context, tensor, "float32")
    best = explain(context, side, "wraparound", explain_dtype(context, side))
    rows = [row(context, each, each == tensor) for each in context.inputs[:2]]
    return build_finding(
        context, "dtype", "a uint8 subtraction went below 0 and wrapped around to 255", rows, best
    )


@cause("dtype/wrapped-around", Level.CERTAIN, "wraparound", refines=True)
def wrapped_around(context: Context, side: Side, best: Candidate) -> Candidate | None:
    """uint8 has no negative numbers, so a difference below 0 comes out near 255.

        change = (frame - previous).abs()

    Convert to a signed dtype before subtracting.
    """
    writer = edits.widened_sum(context.op)
    if context.can_write(writer):
        fix = "convert the first term with .float(), so that no step of this wraps around."
        found, signed = best.fixed_by(fix, context.location), meant("the result may be negative")
        return found.proposing(Cast((side.tensor,), "float32"), writer, assumes=[signed])
    step = steps.casting("float32" if context.inputs[1:] else "int64")
    found = with_step(context, best, step, ", so that it is converted before the subtraction.")
    return found.fixed_by(found.fix, found.fix_at)
