"""A constant that the tensor's dtype cannot hold."""

from __future__ import annotations

from dataclasses import replace

from tensortrace.diagnose.dtype.explain import dtype_side, explain_dtype
from tensortrace.diagnose.engine import naming
from tensortrace.diagnose.engine.answer import build_finding
from tensortrace.diagnose.engine.candidates import Candidate, Level, Side
from tensortrace.diagnose.engine.causes import cause, explain
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import Argued
from tensortrace.diagnose.engine.operand_names import code_for, receiver, row
from tensortrace.diagnose.engine.origins import at_failing_line
from tensortrace.diagnose.value import writers
from tensortrace.lineage.findings import Clue, Finding

_STILL_MASKS = Argued("The number only has to be far below every score, and the least one is.")


def diagnose_overflow(context: Context) -> Finding | None:
    is_to_half = "Half without overflow" in context.failure.message
    tensor = next((given for given in context.inputs if given.meta.dtype == "float16"), None)
    if not is_to_half or tensor is None:
        return None
    side = Side(context.trail(tensor, "dtype"))
    origin = explain_dtype(context, dtype_side(context, tensor, "float32"))
    fact = Candidate(side.trail, origin.text, origin.op, origin.location)
    title = f"{naming.place_name(context.op)} was given a number that overflows float16"
    return build_finding(
        context, "value", title, [row(context, tensor)], explain(context, side, "overflow", fact)
    )


@cause("value/constant-overflows", Level.CERTAIN, "overflow", refines=True)
def constant_overflows(context: Context, side: Side, best: Candidate) -> Candidate | None:
    """A constant such as -1e9 is written into a float16 tensor, whose range ends at 65504.

        with torch.autocast("cuda"):
            scores = (q @ k.mT).masked_fill(~keep, -1e9)

    Take it from the dtype: `torch.finfo(scores.dtype).min`.
    """
    if context.op.site.via:
        return None
    name = code_for(context, side.tensor)
    dtype = f"{receiver(name)}.dtype" if name else "torch.float16"
    fix = f"take the number from the dtype, as torch.finfo({dtype}).min or .max."
    found = at_failing_line(
        context, side.trail, "float16 holds -65504 to 65504, and this constant is beyond", fix
    )
    found = replace(found, clues=(Clue(best.text, best.location, best.node),) if best.location else ())
    return found.proposing(_STILL_MASKS, writers.least_of_dtype(context.op, name)) if name else found
