"""Signs in the source that the failing call has the wrong tensor, which an edit to make it fit would hide."""

from __future__ import annotations

from tensortrace.diagnose.engine.candidates import Side
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.leads.crossed_names import crossings
from tensortrace.diagnose.engine.leads.left_out import result_never_read
from tensortrace.diagnose.engine.proposals import Choice
from tensortrace.support import internal_errors


def doubt_about_operands(context: Context) -> Choice | None:
    if not context.inputs:
        return None
    with internal_errors.contained():
        trail = context.trail(context.inputs[0], "dtype")
        lead = result_never_read(context, Side(trail))
        # Outside a function, a variable is often kept only to be looked at.
        if not (lead and lead.location and lead.location.function):
            lead = next(crossings(context, trail), None)
        return Choice(f"{lead.location} passes what is meant") if lead else None
    return None
