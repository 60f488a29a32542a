"""Chooses among the accounts of a fault, and makes the finding: with an origin, or else with suspects."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from tensortrace.diagnose.engine.array_writes import with_array_writes
from tensortrace.diagnose.engine.batches import OTHER_LINE, collate_on
from tensortrace.diagnose.engine.candidates import Candidate, Level
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.fixes import edits_of, fix_of, judged_as_choices
from tensortrace.diagnose.engine.judge import Ruling, Sure, judge
from tensortrace.diagnose.engine.leads.gather import all_leads
from tensortrace.diagnose.engine.leads.line_up import (
    Lead,
    is_proved,
    line_up,
    other_places,
    suspects_among,
    telling_lead,
)
from tensortrace.diagnose.engine.leads.suspects import with_suspects
from tensortrace.diagnose.engine.leads.ways_in import call_that_passed
from tensortrace.diagnose.engine.operand_names import name_of
from tensortrace.diagnose.engine.path import path_of, steps_of
from tensortrace.diagnose.engine.signs import Sign
from tensortrace.lineage.findings import Clue, Finding, Kind, Operand
from tensortrace.support import internal_errors

UNPROVED = "unproved"
"""With the kind before it, the code of a finding that has no cause."""
_MOST_PLACES = 3
_CAN_BE_SURE = frozenset({Sign.NAMES_CROSSED, Sign.SKIPPED_TENSOR_MENDS, Sign.SKIPS_FITTING_LAYER})
"""The edit of a lead with one of these is judged for itself, once its line is proved."""
_OF_OPERANDS = ("device", "dtype", "shape", "empty", "unsupported", "value")


def ranked(candidates: Iterable[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda candidate: candidate.rank, reverse=True)


def build_finding(
    context: Context,
    kind: Kind,
    title: str,
    rows: Sequence[Operand],
    best: Candidate,
    other: Candidate | None = None,
    rulings: Sequence[Ruling] | None = None,
    leads: Iterable[Lead] = (),
) -> Finding:
    """``rulings`` are given if the best account's proposals have been judged already, beside their rivals.

    ``leads`` are further lines that may be at fault. They are asked for only if that account is not settled.
    """
    rows = [_with_axes(context, row) for row in rows] if kind == "shape" else rows
    heading = Finding(kind, "error", title, context.location, tuple(rows), node=context.op.node)
    heading = replace(heading, code=f"{kind}/{UNPROVED}")
    best = with_array_writes(context, best) if kind in ("value", "nonfinite") else best
    if rulings is None:
        is_doubted = best.level <= Level.POSSIBLE or best.rivals
        rulings = judged_as_choices(context, best) if is_doubted else judge(context, best.proposals)
    first = Lead(best, rulings if best.code else ())
    is_of_operands = context.has_failed and kind in _OF_OPERANDS and best.tensor in context.inputs
    if _is_settled(first, is_contested=is_of_operands or (context.has_failed and other is not None)):
        return _stated(context, heading, first, other)
    leads = all_leads(context, kind, first, other, leads, is_of_operands=is_of_operands)
    lines = line_up(leads)
    # With no origin in sight, the failing line alone is no news.
    if not lines or not (best.location or lines[1:] or lines[0].lead.account.code):
        return _stated(context, heading, first, other)
    if not is_proved(lines):
        is_odd = other is None or (
            other.level < best.level and (other.level is Level.CLEARED or not best.location)
        )
        sides = [best, other] if other else [best]
        return with_suspects(context, heading if is_odd else _none_odd(heading), suspects_among(lines), sides)
    lead = telling_lead(lines)
    shown = context.location, lead.account.location, lead.account.fix_at
    places = [str(each) for each in other_places(lines) if each not in shown][:_MOST_PLACES]
    note = f"The step would also fit at {' or '.join(places)}." if places else ""
    if lead.account.location == best.location and lead.account.code in ("", best.code):
        return _stated(
            context, heading, _with_good_run(first._replace(account=best.noting(note)), leads), other
        )
    lead = lead._replace(account=lead.account.noting(*best.notes, note))
    if not _CAN_BE_SURE.isdisjoint(lead.account.signs):
        lead = lead._replace(rulings=judge(context, lead.account.proposals))
    return _stated(context, _none_odd(heading), _with_good_run(lead, leads))


def _with_axes(context: Context, row: Operand) -> Operand:
    tensor = context.history.version(row.node) if row.node and "-" not in row.node else None
    return replace(row, axes=context.axis_names.of(tensor)) if tensor and tensor.meta == row.meta else row


def _with_good_run(lead: Lead, leads: Iterable[Lead]) -> Lead:
    """How its line differs from a call that worked, if it does not say that itself."""
    own = lead.account
    beside = (each.account for each in leads if each.account.location == own.location)
    notes = [
        f"{each.text}."
        for each in beside
        if Sign.DIFFERS_FROM_GOOD_RUN in each.signs and each.text != own.text
    ]
    return lead._replace(account=own.noting(*notes[:1]))


def _has_sure_edit(rulings: Iterable[Ruling]) -> bool:
    return any(isinstance(ruling.verdict, Sure) and ruling.edits for ruling in rulings)


def _with_call(context: Context, best: Candidate, other: Candidate | None) -> Candidate:
    """It lies between the origin and the failure, and is where a conversion is most often missing."""
    sides = (each.trail for each in (best, other) if each and each.tensor in context.inputs)
    with internal_errors.contained():
        clue = next(filter(None, (call_that_passed(context, trail) for trail in sides)), None)
        shown = best.location, best.fix_at, context.location, *(each.location for each in best.clues)
        if clue and best.location and clue.location not in shown:
            return replace(best, clues=(*best.clues, clue))
    return best


def _is_settled(lead: Lead, *, is_contested: bool) -> bool:
    best = lead.account
    if _has_sure_edit(lead.rulings or ()):
        return True
    if best.rivals or (best.level is Level.POSSIBLE and best.location):
        return False
    is_librarys = bool(best.code) and not best.location and Sign.SEARCHED not in best.signs
    return best.level is Level.CERTAIN or is_librarys or not is_contested


def _none_odd(finding: Finding) -> Finding:
    return replace(finding, operands=tuple(replace(row, odd=False) for row in finding.operands))


def _stated(context: Context, heading: Finding, lead: Lead, other: Candidate | None = None) -> Finding:
    best = lead.account
    if rivals := _other_sample_lines(context, best):
        return with_suspects(context, heading, list(map(Lead, (best, *rivals))), [best])
    rulings = judged_as_choices(context, best) if lead.rulings is None else lead.rulings
    best = replace(best, clues=tuple(clue for clue in best.clues if clue.location != context.location))
    best = _with_other_side(context, best, other) if other and best.level < Level.CERTAIN else best
    if heading.kind in _OF_OPERANDS and context.has_failed and not _has_sure_edit(rulings):
        best = _with_call(context, best, other if heading.kind == "shape" else None)
    return replace(
        heading,
        code=best.code or heading.code,
        cause=best.text,
        origin=best.location,
        origin_node=best.node if best.location else None,
        notes=best.notes,
        others=best.clues,
        steps=steps_of(best.trail, context.op) if best.location else (),
        fix=fix_of(best, rulings),
        path=path_of(best.trail, context.op),
        edits=edits_of(rulings),
    )


def _other_sample_lines(context: Context, best: Candidate) -> list[Candidate]:
    """A line that was read from a dataset's source is a guess, if another could have run in its place."""
    if best.location is None or (best.op and best.op.site.location == best.location):
        return []
    collate, batch = collate_on(best.trail), context.failure.batch or context.op.batch
    own = collate.batch.column(collate.key) if collate and collate.batch else None
    columns = [own] if own else batch.columns if batch else ()
    guesses = [column.site.lines for column in columns if column.site]
    if (pipeline := context.failure.pipeline) and (entry := pipeline.uncollatable) and entry.location:
        guesses = [(entry.location, *entry.others)]
    lines = max((lines for lines in guesses if best.location in lines), key=len, default=())
    return [Candidate(best.trail, OTHER_LINE, None, line) for line in lines if line != best.location]


def _with_other_side(context: Context, best: Candidate, other: Candidate) -> Candidate:
    if (other.location is None and not other.trail.origin) or (other.op and other.op.role == "preexisting"):
        note = f"The origin of the other side, {name_of(context, other.tensor)}, is not known."
        return best.noting(note) if best.location else best
    if other.location in (best.location, context.location, *(clue.location for clue in best.clues)):
        return best
    return replace(
        best, clues=(*best.clues, Clue(f"The other side: {other.text}", other.location, other.node))
    )
