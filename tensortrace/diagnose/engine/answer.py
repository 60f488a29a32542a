"""Chooses among the accounts of a fault's sides, and makes the finding."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby

from tensortrace.diagnose.engine import batches, naming
from tensortrace.diagnose.engine.candidates import Candidate, Level
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.judge import Ruling, judge
from tensortrace.diagnose.engine.operand_names import name_of
from tensortrace.diagnose.engine.proposals import Choice, Refused
from tensortrace.diagnose.engine.trail import Trail
from tensortrace.lineage.findings import Clue, Edit, Finding, Kind, Operand
from tensortrace.lineage.records import Location, Op
from tensortrace.support.words import counted

UNPROVED = "unproved"
"""With the kind before it, the code of a finding that has no cause."""
_UNSPOKEN = frozenset(
    {"data", "detach", "set_data", "Parameter", "existing", "assigned", "requires_grad_", "..."}
)
_MOST_STEPS = 8
_FIRST_STEPS = 3
_MOST_PATH = 60


def ranked(candidates: Iterable[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda candidate: candidate.rank, reverse=True)


def is_undecided(best: Candidate, other: Candidate | None) -> bool:
    if other is None or best.level != other.level or best.level > Level.POSSIBLE:
        return False
    return best.level < Level.POSSIBLE or best.location != other.location


def build_finding(
    context: Context,
    kind: Kind,
    title: str,
    rows: Sequence[Operand],
    best: Candidate,
    other: Candidate | None = None,
    rulings: Sequence[Ruling] | None = None,
) -> Finding:
    """``rulings`` are given if the best account's proposals have been judged already, beside their rivals."""
    if other and is_undecided(best, other):
        rows, best = [replace(row, odd=False) for row in rows], _both(context, best, other)
    else:
        best = replace(best, clues=tuple(clue for clue in best.clues if clue.location != context.location))
        best = _with_other_side(context, best, other) if other and best.level < Level.CERTAIN else best
    rulings = () if not best.code else judge(context, best.proposals) if rulings is None else rulings
    rulings = sorted(rulings, key=lambda ruling: isinstance(ruling.verdict, Refused))
    edits = _edits_of(rulings)
    fix = _advice(best.fix, rulings)
    place = best.fix_at or best.location
    if edits and not any(place and _covers(edit, place) for edit in edits):
        place = edits[0].location
    return Finding(
        kind=kind,
        code=best.code or f"{kind}/{UNPROVED}",
        severity="error",
        title=title,
        location=context.location,
        operands=tuple(rows),
        cause=best.text,
        origin=best.location,
        notes=best.notes,
        others=best.clues,
        steps=_steps(best.trail, context.op) if best.location else (),
        fix=f"at {place}, {fix}" if best.code and fix and place else "",
        path=_path(best.trail, context.op),
        node=context.op.node,
        edits=edits,
    )


def _edits_of(rulings: Sequence[Ruling]) -> tuple[Edit, ...]:
    """Edits with one condition are applied together, so of two choices with the same, the first is kept."""
    choices: dict[str, tuple[Edit, ...]] = {}
    for ruling in (each for each in rulings if each.edits):
        choices.setdefault(ruling.edits[0].condition, ruling.edits)
    return tuple(edit for edits in choices.values() for edit in edits)


def _advice(fix: str, rulings: Sequence[Ruling]) -> str:
    """Somebody will follow the sentence, so it is as sure as the first edit, and no surer."""
    verdict = rulings[0].verdict if rulings else None
    if isinstance(verdict, Refused):
        return ""
    if not isinstance(verdict, Choice) or not fix or re.search(r"\b[Ii]f\b|, or add", fix):
        return fix
    first, stop, rest = f"{fix} ".partition(". ")
    return f"{first}{naming.provided(verdict.condition)}{stop}{rest}".rstrip()


def _covers(edit: Edit, place: Location) -> bool:
    return edit.location.file == place.file and edit.location.line <= place.line <= edit.last_line


def _both(context: Context, *sides: Candidate) -> Candidate:
    clues = [
        Clue(
            f"For {name_of(context, side.tensor)}: {side.text}" if side.op is not context.op else side.text,
            side.location,
            side.node,
        )
        for side in sides
    ]
    facts = Candidate(
        sides[0].trail, "The records do not show which side is the wrong one.", clues=tuple(clues)
    )
    return facts.noting(*(note for side in sides for note in side.notes))


def _with_other_side(context: Context, best: Candidate, other: Candidate) -> Candidate:
    if (other.location is None and not other.trail.origin) or (other.op and other.op.role == "preexisting"):
        note = f"The origin of the other side, {name_of(context, other.tensor)}, is not known."
        return best.noting(note) if best.location else best
    if other.location in (best.location, context.location, *(clue.location for clue in best.clues)):
        return best
    return replace(
        best, clues=(*best.clues, Clue(f"The other side: {other.text}", other.location, other.node))
    )


def _steps(trail: Trail, last: Op) -> tuple[str, ...]:
    ops = [hop.op for hop in reversed(trail.hops)]
    spoken = [_step_name(op) for op in ops if op.name not in _UNSPOKEN and not _is_initialisation(op)]
    ending = "collate" if _is_collates_own(last) else naming.operation_name(last)
    names = [name for name, _ in groupby([*spoken, ending])]
    if len(names) + trail.skipped < 2:
        return ()
    left_out = trail.skipped + max(len(names) - _MOST_STEPS, 0)
    if trail.skipped or left_out > 1:
        cut = min(_FIRST_STEPS, max(len(names) - 1, 1))
        gap = f"(shortened by {counted(left_out, 'step')})"
        names = [*names[:cut], gap, *names[cut:][_FIRST_STEPS - _MOST_STEPS :]]
    return tuple(names)


def _step_name(op: Op) -> str:
    return "collate" if _is_collates_own(op) else naming.maker_name(op)


def _is_collates_own(op: Op) -> bool:
    return op.name in ("resize_", "check") and batches.is_made_by_collate(op)


def _is_initialisation(op: Op) -> bool:
    return op.name.endswith("_") and any(
        "reset_parameters" in name or "init_weights" in name for name in op.site.via
    )


def _path(trail: Trail, last: Op) -> tuple[str, ...]:
    hops = trail.hops[::-1]
    if len(hops) > _MOST_PATH:
        hops = (*hops[: _MOST_PATH // 3], *hops[-2 * _MOST_PATH // 3 :])
    return (*(node for hop in hops for node in (hop.op.node, hop.trait.tensor.node)), last.node)
