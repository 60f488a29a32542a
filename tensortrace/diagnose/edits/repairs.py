"""Writers, which say how to change the source, and the checked lines that come of them."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import groupby, pairwise
from typing import NamedTuple, TypeAlias

from tensortrace.lineage.records import Location, Op
from tensortrace.support import internal_errors
from tensortrace.support.quiet_compile import compiles
from tensortrace.syntax.files import Change, File, NoEdit, required
from tensortrace.syntax.program import Program

Writer: TypeAlias = Callable[[Program], Iterable[Change]]
"""Raises NoEdit if the source does not suit it."""


class Lines(NamedTuple):
    """Whole lines from ``location`` on, and what to write in their place."""

    location: Location
    old: str
    new: str


def append(op: Op, suffix: str) -> Writer:
    """``.float()`` after the expression that ran an operation."""
    return lambda program: [
        change for code in program.expressions(op) for change in code.appended(program.spelled(code, suffix))
    ]


def keyword(op: Op, name: str, value: object, position: int | None = None) -> Writer:
    return lambda program: [
        code.with_keyword(name, program.spelled(code, str(value)), position)
        for code in program.expressions(op)
    ]


def rename(op: Op, name: str) -> Writer:
    return lambda program: [code.renamed(name) for code in program.expressions(op)]


def swapped_arguments(op: Op) -> Writer:
    """A call's first two arguments in each other's places."""

    def write(program: Program) -> list[Change]:
        call = program.expression(op)
        first, second = required(call.argument(0)), required(call.argument(1))
        return [first.replaced(second.text), second.replaced(first.text)]

    return write


def first_of(*writers: Writer) -> Writer:
    def write(program: Program) -> list[Change]:
        for writer in writers:
            try:
                return list(writer(program))
            except NoEdit:
                continue
        raise NoEdit

    return write


def written(program: Program, writers: Sequence[Writer]) -> list[Lines]:
    """Nothing, unless every writer suits the source, and the result differs from it and compiles."""
    with internal_errors.contained(), suppress(NoEdit):
        return _checked([change for write in writers for change in required(list(write(program)))])
    return []


def _checked(changes: list[Change]) -> list[Lines]:
    edits = []
    for file in dict.fromkeys(change.file for change in changes):
        own = sorted(dict.fromkeys(c for c in changes if c.file is file), key=lambda c: (c.start, c.end))
        required(all(first.end <= second.start for first, second in pairwise(own)))
        changed = _applied(file.text, 0, own)
        required(changed != file.text and compiles(changed))
        edits += [_edit(file, group) for group in _by_lines(file, own)]
    return [edit for edit in edits if edit.old != edit.new]


def _lines(file: File, change: Change) -> tuple[int, int]:
    return bisect_right(file.line_starts, change.start), bisect_right(file.line_starts, change.end)


def _by_lines(file: File, changes: list[Change]) -> list[list[Change]]:
    """Changes on the same or neighbouring lines are one edit."""
    numbers = [0]
    for first, second in pairwise(changes):
        numbers.append(numbers[-1] + (_lines(file, second)[0] > _lines(file, first)[1] + 1))
    groups = groupby(zip(numbers, changes, strict=True), key=lambda pair: pair[0])
    return [[change for _, change in group] for _, group in groups]


def _edit(file: File, changes: list[Change]) -> Lines:
    first, last = _lines(file, changes[0])[0], _lines(file, changes[-1])[1]
    old = "\n".join(file.lines[first - 1 : last])
    return Lines(file.location_at(first), old, _applied(old, file.line_starts[first - 1], changes))


def _applied(text: str, offset: int, changes: list[Change]) -> str:
    for change in reversed(changes):
        text = text[: change.start - offset] + change.text + text[change.end - offset :]
    return text
