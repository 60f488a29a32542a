"""Adds up the signs on each line, and says whether one line stands clear of all the others."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tensortrace.diagnose.engine.candidates import Candidate, Level
from tensortrace.diagnose.engine.judge import Ruling
from tensortrace.diagnose.engine.signs import Sign, points_of
from tensortrace.lineage.records import Location

POINTS_TO_DOUBLE = 3
FOR_NO_LINE = 7
"""The points for "none of these lines"."""
_LEAST_SHARE = 2 / 3
_FAR_BEHIND = 14
_MOST_SUSPECTS = 3
_WEIGHTY = frozenset(
    {
        Sign.EDITED,
        Sign.SWAPS_WITH_ITSELF,
        Sign.NAMES_CROSSED,
        Sign.NAME_OF_OTHER_PARAMETER,
        Sign.SKIPS_UNREAD_TENSOR,
        Sign.REPLACES_UNREAD,
        Sign.REPEATS_BESIDE_UNREAD,
        Sign.PASSED_TWICE,
    }
)
"""A lead with one of these says more about its line than any cause does."""
_HAS_REPAIR = frozenset({Sign.FITS_BEST, Sign.GIVER_COULD, Sign.WINDOW_FITS})
_TELLING = frozenset(
    {
        Sign.NAMES_CROSSED,
        Sign.NAME_OF_OTHER_PARAMETER,
        Sign.PASSED_TWICE,
        Sign.REORDERS_OTHER_CALL,
        Sign.SKIPS_UNREAD_TENSOR,
        Sign.SKIPS_FIRST_PART,
        Sign.REPLACES_UNREAD,
        Sign.REPEATS_BESIDE_UNREAD,
        Sign.SKIPS_LAYER,
        Sign.DIFFERS_FROM_GOOD_RUN,
        Sign.CORRECTION_FITS,
        Sign.LONE_SIZE,
        Sign.SIZES_REVERSED,
        Sign.UNUSUAL_WINDOW,
        Sign.WINDOW_FITS,
        Sign.SWAPS_WITH_ITSELF,
        Sign.IDLE_STEP,
        Sign.REPEATS_ARGUMENT,
        Sign.LAYER_SERVED_OTHER_LINE,
        Sign.SWAP_FITS,
        Sign.REORDERED_SIZES_FIT,
        Sign.SURPLUS_FACTOR,
        Sign.COUNTS_ONE_PART,
        Sign.FLATTENED,
        Sign.ONLY_RENAMES,
        Sign.LACKS_STEP_OF_COPY,
        Sign.COPY_HAS_OTHER_NUMBER,
    }
)
_BEYOND_A_STEP = _TELLING | {Sign.EDITED, Sign.OTHER_TENSOR_FITS, Sign.CAUSE}


class Lead(NamedTuple):
    """An account of how one line may have caused the fault."""

    account: Candidate
    rulings: Sequence[Ruling] | None = None
    """On its proposals, if they have been judged beside their rivals."""
    reading: object = None
    """The same for the leads of one repair that could be written on any of their lines."""
    statement: object = None
    """The same for the lines that one statement spans."""


class Line(NamedTuple):
    points: int
    signs: frozenset[Sign]
    lead: Lead
    """The one that says the most."""
    readings: frozenset[object]
    statement: object


def line_up(leads: Iterable[Lead]) -> list[Line]:
    """Likeliest first. A line that has only signs against it, and no account, is left out."""
    by_line = defaultdict(list)
    for lead in leads:
        if place := lead.account.location:
            by_line[place.file, place.line].append(lead)
    lines = []
    for alike in by_line.values():
        signs = frozenset(sign for lead in alike for sign in lead.account.signs)
        if spoken := [lead for lead in alike if lead.account.text]:
            lines.append(
                Line(
                    points_of(signs),
                    signs,
                    max(spoken, key=_says),
                    frozenset(filter(None, (lead.reading for lead in alike))),
                    next(filter(None, (lead.statement for lead in alike)), None),
                )
            )
    return sorted(lines, key=lambda line: (Sign.EDITED not in line.signs, -line.points))


def _says(lead: Lead) -> tuple[int, ...]:
    signs = lead.account.signs
    is_weighty = not _WEIGHTY.isdisjoint(signs)
    return (
        Sign.NAMES_CROSSED in signs,
        is_weighty,
        bool(lead.account.code),
        Sign.BEST_ACCOUNT in signs,
        points_of(signs),
    )


def is_proved(lines: Sequence[Line]) -> bool:
    """The lines of one statement are no rivals, nor those of one function that could hold one repair."""
    first = lines[0]
    rivals = [line for line in lines[1:] if not _could_hold_its_repair(first, line)]
    rivals = [line for line in rivals if not (first.statement and first.statement == line.statement)]
    if first.lead.account.level in (Level.POSSIBLE, Level.CLEARED):
        return False
    # A step that fits says where the shape could be mended, and seldom which of many lines spoilt it.
    if (
        Sign.ADDS_A_STEP in first.signs
        and first.signs.isdisjoint(_BEYOND_A_STEP)
        and len(lines) > _MOST_SUSPECTS
    ):
        return False
    # However the points fall, two repairs that fit have to be told apart by something.
    if any(line.signs & _HAS_REPAIR and first.signs & _TELLING <= line.signs for line in rivals):
        return False
    against = sum(_odds(line.points) for line in rivals) + _odds(FOR_NO_LINE)
    whole = sum(_odds(line.points) for line in lines) + _odds(FOR_NO_LINE)
    return against <= (1 - _LEAST_SHARE) * whole


def _could_hold_its_repair(first: Line, other: Line) -> bool:
    places = (line.lead.account.location for line in (first, other))
    functions = {(place.file, place.function) for place in places if place}
    return first.lead.reading in other.readings and len(functions) == 1


def _places_for_step(lines: Sequence[Line]) -> list[Lead]:
    """The lines on which the first one's repair could be written, if that only adds a step."""
    first = lines[0]
    is_bare_step = Sign.CORRECTION_FITS not in first.signs
    return [line.lead for line in lines if is_bare_step and first.lead.reading in line.readings]


def telling_lead(lines: Sequence[Line]) -> Lead:
    """Of the lines of the first repair, the one whose account says how the tensor came to need it."""
    told = (lead for lead in _places_for_step(lines) if Sign.BEST_ACCOUNT in lead.account.signs)
    return next(told, lines[0].lead)


def other_places(lines: Sequence[Line]) -> list[Location]:
    """Where the missing step of a proved repair would do as well. No run can tell which is meant."""
    return [lead.account.location for lead in _places_for_step(lines) if lead.account.location]


def _odds(points: int) -> float:
    return float(2 ** (points / POINTS_TO_DOUBLE))


def suspects_among(lines: Sequence[Line]) -> list[Lead]:
    first = telling_lead(lines)
    near = (line.lead for line in lines if lines[0].points - line.points < _FAR_BEHIND)
    return [first, *(lead for lead in near if lead is not first)][:_MOST_SUSPECTS]
