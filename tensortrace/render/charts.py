"""The pictures of faults that no graph explains: a checkpoint's keys, bytes, and a loss that grows."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import takewhile, zip_longest

from tensortrace.lineage.byte_counts import in_units
from tensortrace.lineage.events import Failure
from tensortrace.lineage.evidence import CheckpointEvidence
from tensortrace.lineage.findings import Finding
from tensortrace.lineage.observations import Observation, What, first
from tensortrace.lineage.records import Location, Meta, Shape
from tensortrace.lineage.story import Cell, Chart, Row
from tensortrace.support.words import counted

_MOST_ROWS = 8
_MOST_PAIRED = 200
_MOST_STEPS = 5
_KEYS = ("saved", "the model expects")
_HELD_AS = {What.TENSORS: "tensors", What.GRADIENTS: "gradients", What.GRAPH: "saved for backward"}


def chart_of(finding: Finding, failure: Failure | None, seen: Sequence[Observation]) -> Chart | None:
    if finding.kind == "checkpoint":
        return _keys(failure.checkpoint) if failure and failure.checkpoint else _first_keys(seen)
    if finding.kind == "memory":
        return _growth(seen) or _living(seen, failure, finding.origin)
    return _losses(seen) if finding.code == "nonfinite/diverged" else None


def _keys(found: CheckpointEvidence) -> Chart | None:
    rows = [Row((_sized(key, saved), _sized(key, own))) for key, (own, saved) in found.resized.items()] + [
        _side_by_side(*pair) for pair in _pairs(found)
    ]
    more = f"and {counted(len(rows) - _MOST_ROWS, 'more row')}" if rows[_MOST_ROWS:] else ""
    fitting = f"{counted(len(found.fitting), 'other key fits', 'other keys fit')}" if found.fitting else ""
    footer = "; ".join(filter(None, (more, fitting)))
    return Chart("The keys that differ", _KEYS, tuple(rows[:_MOST_ROWS]), footer) if rows else None


def _sized(key: str, shape: Shape) -> Cell:
    text = Meta("", "", shape).shape_text
    return Cell(f"{key} {text}", text)


def _pairs(found: CheckpointEvidence) -> Iterator[tuple[str, str]]:
    """A saved key stands beside the one that it contains, or else the next with its ending and shape."""
    saved, lone = dict(found.unexpected), list[str]()
    for place, (key, shape) in enumerate(found.missing.items()):
        others = saved if place < _MOST_PAIRED else {}
        ending = key.rpartition(".")[2]
        alike = [each for each, its in others.items() if its == shape and each.rpartition(".")[2] == ending]
        within = (each for each in others if each.endswith(f".{key}") or key.endswith(f".{each}"))
        if (twin := min(within, key=len, default=next(iter(alike), None))) is None:
            lone.append(key)
        else:
            del saved[twin]
            yield twin, key
    yield from zip_longest(saved, lone, fillvalue="")


def _side_by_side(saved: str, own: str) -> Row:
    """It marks the dotted parts in which they differ."""
    parts = [key.split(".") for key in (saved, own)]
    end = _in_common(*(each[::-1] for each in parts))
    start = _in_common(*(each[: len(each) - end] for each in parts))
    differing = [".".join(each[start : len(each) - end]) for each in parts]
    return Row(tuple(Cell(key or "-", part) for key, part in zip((saved, own), differing, strict=True)))


def _in_common(one: list[str], other: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, one, other)))


def _first_keys(seen: Sequence[Observation]) -> Chart | None:
    given, wanted = first(seen, What.GIVEN), first(seen, What.WANTED)
    if not (given and wanted and given.count):
        return None
    counts = Row(
        (Cell(f"{counted(given.count, 'key')} not used"), Cell(f"{counted(wanted.count, 'key')} not loaded"))
    )
    return Chart("The first keys that differ", _KEYS, (_side_by_side(given.text, wanted.text), counts))


def _growth(seen: Sequence[Observation]) -> Chart | None:
    kept = first(seen, What.LIST) or first(seen, What.TOTAL)
    if not (kept and kept.size and kept.count):
        return None
    steps = sorted({1, *(math.ceil(kept.count * n / _MOST_STEPS) for n in range(1, _MOST_STEPS + 1))})
    rows = tuple(_bar(f"{n:,}", in_units(n * kept.size), n / kept.count, n == kept.count) for n in steps)
    footer = f"Worked out from one step's {in_units(kept.size)}"
    return Chart("Memory that the kept graphs hold", ("step", "bytes"), rows, footer)


def _living(seen: Sequence[Observation], failure: Failure | None, origin: Location | None) -> Chart | None:
    is_host = failure is not None and "DefaultCPUAllocator" in failure.message
    held = [each for each in seen if each.what in _HELD_AS and (each.text == "cpu") == is_host]
    held, asked = sorted(held, key=lambda each: -each.size)[: _MOST_ROWS - 1], first(seen, What.ASKED_FOR)
    if not (asked and asked.size and held):
        return None
    most = max(asked.size, held[0].size)
    # The mark goes where the words put the blame: on the line that holds the memory, or else on the request.
    blamed = next(
        (each for each in held if each.size > asked.size and str(each.location) == str(origin)), asked
    )
    names = [f"{each.location or 'made unseen'}, {_HELD_AS[each.what]}" for each in held]
    rows = (
        _bar(name, in_units(each.size), each.size / most, each is blamed)
        for name, each in zip([*names, "the request"], [*held, asked], strict=True)
    )
    return Chart("Living tensors by line, and the request that failed", ("", "bytes"), tuple(rows))


def _losses(seen: Sequence[Observation]) -> Chart | None:
    grew, step, held = first(seen, What.GREW), first(seen, What.STEP), first(seen, What.HOLDS)
    try:
        losses = (
            {text: math.log10(max(abs(float(text)), 1)) for text in grew.text.split(", ")} if grew else {}
        )
    except ValueError:  # A trace file may hold any text.
        return None
    if not (step and losses and 0 < (most := max(losses.values())) < math.inf):
        return None
    start, room = step.count - len(losses), 0.85 if held else 1
    rows = [_bar(f"{n:,}", text, room * size / most) for n, (text, size) in enumerate(losses.items(), start)]
    rows += [_bar(f"{step.count:,}", "NaN" if held.text == "nan" else "inf", 1, is_odd=True)] if held else []
    return Chart("The loss by step", ("step", "loss"), tuple(rows), "The bars are on a logarithmic scale")


def _bar(name: str, value: str, share: float, is_odd: bool = False) -> Row:
    return Row((Cell(name), Cell(value, value if is_odd else "")), min(max(round(100 * share), 1), 100))
