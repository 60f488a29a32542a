"""Signs in the source that the failing call has the wrong tensor, which an edit to make it fit would hide."""

from __future__ import annotations

from collections.abc import Collection

from tensortrace.diagnose.engine.assumptions import passed_twice
from tensortrace.diagnose.engine.candidates import Candidate, Side
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.leads.crossed_names import crossings
from tensortrace.diagnose.engine.leads.passed_over import result_never_read
from tensortrace.diagnose.engine.proposals import Choice
from tensortrace.diagnose.engine.signs import Sign
from tensortrace.lineage.records import Location
from tensortrace.support import internal_errors

_TELLING = frozenset({Sign.REPLACES_UNREAD, Sign.REPEATS_BESIDE_UNREAD})


def doubt_about_operands(context: Context) -> Choice | None:
    if not context.inputs:
        return None
    with internal_errors.contained():
        if twice := passed_twice(context):
            return Choice(f"{twice[0].text} is meant to be passed twice")
        unread = result_never_read(context, Side(context.trail(context.inputs[0], "dtype")))
        if unread and _is_telling(unread):
            return Choice(f"{unread.location} passes what is meant")
    return doubt_about_order(context, ())


def _is_telling(lead: Candidate) -> bool:
    """Outside a function, a variable is often kept only to be looked at."""
    is_local = bool(lead.location and lead.location.function)
    if Sign.SKIPS_UNREAD_TENSOR in lead.signs and is_local:
        return True
    return {Sign.SKIPS_FIRST_PART, Sign.TAKES_ITS_SIBLING} <= lead.signs or not _TELLING.isdisjoint(
        lead.signs
    )


def doubt_about_order(context: Context, edited: Collection[Location | None]) -> Choice | None:
    """For crossed arguments on another line than these."""
    with internal_errors.contained():
        leads = list(crossings(context, context.trail(context.inputs[0], "dtype")))
        if leads and not any(lead.location in edited for lead in leads):
            return Choice(f"{leads[0].location} passes what is meant")
    return None
