"""Signs in the source that the failing call has the wrong tensor, which an edit to make it fit would hide."""

from __future__ import annotations

from tensortrace.diagnose.engine.candidates import Side
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.leads.crossed_names import crossings
from tensortrace.diagnose.engine.leads.left_out import result_never_read
from tensortrace.diagnose.engine.proposals import Choice
from tensortrace.support import internal_errors


def doubt_about_operands(context: Context) -> Choice | None:
    with internal_errors.contained():
        for tensor in context.inputs[:1]:
            trail = context.trail(tensor, "dtype")
            unread = result_never_read(context, Side(trail))
            # Outside a function, a variable is often kept only to be looked at.
            unread = unread if unread and unread.location and unread.location.function else None
            if lead := unread or next(crossings(context, trail), None):
                return Choice(f"{lead.location} passes what is meant")
    return None
