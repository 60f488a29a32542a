"""What to do about a dtype for which an operator has no kernel."""

from __future__ import annotations

from tensortrace.diagnose.dtype import edits
from tensortrace.diagnose.dtype.conversion import converted, is_reduced_elsewhere
from tensortrace.diagnose.edits.repairs import append
from tensortrace.diagnose.engine import steps
from tensortrace.diagnose.engine.advice import at_use, with_step
from tensortrace.diagnose.engine.candidates import Candidate, Level, Side, doubted
from tensortrace.diagnose.engine.causes import cause
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.conversions import as_wanted
from tensortrace.diagnose.engine.dtypes import HALVES, cast_to, is_float
from tensortrace.diagnose.engine.effects import Argued, Cast
from tensortrace.diagnose.engine.operand_names import code_for, receiver
from tensortrace.diagnose.engine.proposals import shown_by
from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.description import Family
from tensortrace.lineage.records import Version

_SAME_MASK = Argued("For bools, ~mask is true where 1 - mask would be 1.")


@cause("unsupported/arithmetic-on-bool", Level.CERTAIN, refines=True)
def arithmetic_on_bool(context: Context, side: Side, best: Candidate) -> Candidate | None:
    """A bool tensor cannot be subtracted or negated.

        scores.masked_fill(1 - mask, float("-inf"))

    Invert a mask with `~mask`, or convert it for arithmetic.
    """
    if side.value != "bool" or context.call.name not in ("sub", "neg"):
        return None
    name = receiver(code_for(context, side.tensor) or "mask")
    is_inverted = context.call.name == "neg" or not isinstance(context.call.input, Version)
    logic = f"write ~{name} to invert it" if is_inverted else "use a & ~b or a ^ b on masks"
    found = best.fixed_by(f"{logic}, or use {name}.float() for arithmetic.", context.location)
    return found.proposing(_SAME_MASK, edits.inverted(context.op)) if is_inverted else found


@cause("unsupported/no-kernel", Level.CERTAIN, refines=True)
def no_kernel(context: Context, side: Side, best: Candidate) -> Candidate | None:
    """The operator has no kernel for this dtype, on this device or on any.

        accuracy = (guesses == labels).mean()

    Convert the operand for this call. The dtype is usually right where it is made.
    """
    name = code_for(context, side.tensor)
    is_cast_to_half = (
        side.value in HALVES and side.trail.origin is not None and side.trail.origin.name in families.CASTS
    )
    if (
        not (is_cast_to_half or "int" in side.value or side.value == "bool")
        or not is_float(side.wanted)
        or not name
    ):
        return None
    if families.is_in_place(context.op.name) or best.code == "dtype/wrong-tensor":
        return None
    alike, step = (
        [other for other in context.inputs if other.meta.dtype == side.value],
        steps.casting(side.wanted),
    )
    back = append(context.op, cast_to(side.value))
    if len(alike) > 1 and not is_cast_to_half and context.call.is_a(Family.MATRIX_PRODUCT):
        fix = f"convert each operand with .double(), and the result back with {cast_to(side.value)}."
        # float32 would round counts above 16 million.
        writers = [at_use(context, other, steps.casting("float64")) for other in alike]
        found = best.fixed_by(fix, context.location)
        return (
            found if side.value == "bool" else found.proposing(Cast(tuple(alike), "float64"), *writers, back)
        )
    if len(alike) > 1:
        found = best.fixed_by(f"convert each operand with {cast_to(side.wanted)}.", context.location)
        return found.proposing(
            Cast(tuple(alike), side.wanted), *(at_use(context, other, step) for other in alike)
        )
    if context.call.name == "interpolate" and not is_cast_to_half:
        found = with_step(context, best, step, f", and convert the result back with {cast_to(side.value)}.")
        # Any other mode makes new values between the labels.
        is_nearest = str(context.call.get("mode", "nearest")).startswith("nearest")
        may_mix = shown_by(is_nearest, "the values may be mixed, which class labels may not")
        return found.fixed_by(found.fix, found.fix_at).proposing(
            as_wanted(context, side), at_use(context, side.tensor, step), back, assumes=[may_mix]
        )
    if is_cast_to_half:
        return with_step(context, best, step)
    found = converted(context, side, best, best.fix, None)
    # Whole numbers are seldom scores.
    is_for_scores = context.call.is_a(Family.CLASS_LOSS)
    return doubted(found) if is_for_scores or is_reduced_elsewhere(context, side) else found
