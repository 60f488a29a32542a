"""Collects the leads for a fault: its own accounts, and those that hold for a fault of any kind."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from tensortrace.diagnose.engine.candidates import Candidate, Level, Side
from tensortrace.diagnose.engine.causes import accounts_of
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.leads import passed_over, unused_layers  # noqa: F401  For their causes.
from tensortrace.diagnose.engine.leads.copies import against_copies
from tensortrace.diagnose.engine.leads.crossed_names import all_crossings
from tensortrace.diagnose.engine.leads.edited import with_edits_noted
from tensortrace.diagnose.engine.leads.good_run import partings
from tensortrace.diagnose.engine.leads.line_up import Lead
from tensortrace.diagnose.engine.leads.lines_run import lines_run
from tensortrace.diagnose.engine.leads.marks import idle_transposes, marked
from tensortrace.diagnose.engine.leads.twins import compared
from tensortrace.diagnose.engine.leads.unrecorded_lines import renamings
from tensortrace.diagnose.engine.leads.ways_in import datasets, doubled_arguments, failing_line, ways_in
from tensortrace.diagnose.engine.signs import Sign, holding
from tensortrace.diagnose.engine.trail import Trail
from tensortrace.lineage.findings import Kind
from tensortrace.support import internal_errors

_FEW_LINES = 12
_OF_LEVEL = dict.fromkeys(Level, Sign.CAUSE) | {Level.CLEARED: Sign.CLEARED_ORIGIN, Level.FACT: Sign.ORIGIN}


def all_leads(
    context: Context,
    kind: Kind,
    first: Lead,
    other: Candidate | None,
    further: Iterable[Lead],
    *,
    is_of_operands: bool,
) -> list[Lead]:
    sides = [first.account, other] if other else [first.account]
    rivals = [*sides[1:], *(rival for side in sides for rival in side.rivals)]
    leads = [_as_best(context, kind, first, is_alone=other is None)]
    leads += [Lead(each.with_signs(_OF_LEVEL[each.level])) for each in rivals]
    with internal_errors.contained():
        leads += further
        if is_of_operands:
            leads += map(Lead, _of_any_kind(context, [side.trail for side in sides]))
            leads += map(
                Lead, list(against_copies(context, sides[0].trail, (lead.account for lead in leads)))
            )
            leads += map(Lead, list(compared(context, (lead.account for lead in leads))))
            leads += list(marked(context, (lead.account for lead in leads)))
            leads = with_edits_noted(context, sides[0].trail, leads)
    return leads


def _as_best(context: Context, kind: Kind, first: Lead, *, is_alone: bool) -> Lead:
    best = first.account
    signs = {
        Sign.BEST_ACCOUNT: True,
        Sign.ALONE: is_alone,
        _OF_LEVEL[best.level]: Sign.SEARCHED not in best.signs,
        Sign.NOT_OF_SHAPES: kind != "shape" and best.level >= Level.LIKELY,
        Sign.SHORT_WAY: best.code and len(lines_run(context)) <= _FEW_LINES,
    }
    reading = next((ruling.computation for ruling in (first.rulings or ())[:1] if ruling.is_confirmed), None)
    return Lead(best.with_signs(*holding(signs)), first.rulings, reading)


def _of_any_kind(context: Context, trails: Sequence[Trail]) -> Iterator[Candidate]:
    """``trails`` are those of the operands that clash."""
    yield failing_line(context, trails[0])
    for trail in (trail for trail in trails if not context.is_weight(trail.start.tensor)):
        yield from ways_in(context, trail)
        yield from datasets(context, trail)
        yield from renamings(context, trail)
    for account in accounts_of(context, Side(trails[0]), "lead"):
        yield account
        yield from (replace(each, level=account.level, code=account.code) for each in account.rivals)
    yield from doubled_arguments(context, trails[0])
    yield from idle_transposes(context, trails[0])
    yield from partings(context, trails[0])
    yield from all_crossings(context, trails[0])
