"""An error that was raised while nothing was recording. Only the source hints at where it entered."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace

from tensortrace.lineage.errors import ErrorKind, classify
from tensortrace.lineage.events import Failure
from tensortrace.lineage.findings import Clue, Finding, Kind, Operand
from tensortrace.lineage.records import Location, Op, Site

_KINDS: dict[ErrorKind | None, Kind] = {
    ErrorKind.DEVICE: "device",
    ErrorKind.DTYPE: "dtype",
    ErrorKind.SHAPE: "shape",
    ErrorKind.UNSUPPORTED: "unsupported",
}


def facts(failure: Failure, location: Location, operands: tuple[Operand, ...]) -> Finding | None:
    """For a line whose call could not be rebuilt: its message, and the tensors that it names."""
    kind = _KINDS.get(classify(failure, Op(0, "", Site())))
    return Finding(kind, "error", failure.message.partition("\n")[0], location, operands) if kind else None


def explained(
    finding: Finding, weights: Collection[str], made_at: Callable[[str], Location | None], rerun: str
) -> Finding:
    """``weights`` names the operands that are parameters, and ``made_at`` looks an operand up in the source.

    ``rerun`` is the advice on what to run again for the full story.
    """
    if finding.origin is not None or finding.kind not in _KINDS.values():
        return replace(finding, notes=(*finding.notes, rerun))
    odd = _odd_one(finding, weights)
    clues = [
        Clue(f"{row.name} probably got its {_subject(finding, row)} here", made)
        for row in ([odd] if odd else finding.operands)
        if (made := made_at(row.name))
    ]
    read = "That is read from the source, since nothing was recording. " if clues else ""
    main = clues.pop() if odd and clues else Clue("The traceback does not show where the fault entered.")
    return replace(
        finding,
        operands=tuple(replace(row, odd=row is odd) for row in finding.operands),
        cause=main.text,
        origin=main.location,
        others=(*clues, Clue(f"{read}{rerun}")),
        notes=(),
        steps=(),
        fix="",
        edits=(),
        code=f"{finding.kind}/unproved",
    )


def _odd_one(finding: Finding, weights: Collection[str]) -> Operand | None:
    rows = finding.operands
    guesses = [
        [row for row in rows if row.odd],
        [row for row in rows if finding.kind == "device" and row.meta.device == "cpu"],
        [row for row in rows if finding.kind == "dtype" and row.meta.dtype == "float64"],
        [row for row in rows if finding.node and row.name not in weights],
    ]
    return next((guess[0] for guess in guesses if len(guess) == 1), None)


def _subject(finding: Finding, row: Operand) -> str:
    if finding.kind == "device":
        return f"device {row.meta.device}"
    if finding.kind in ("dtype", "unsupported"):
        return f"dtype {row.meta.dtype}"
    return f"shape {row.meta.shape_text}"
