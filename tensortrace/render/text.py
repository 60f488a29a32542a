"""A finding as plain text, of at most 25 lines."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace

from tensortrace.lineage.file.credentials import masked_within
from tensortrace.lineage.findings import Edit, Finding, Operand
from tensortrace.lineage.records import Location
from tensortrace.render.diffs import (
    above_diff,
    choices,
    choices_by_suspect,
    diff_lines,
    origin_above_diff,
    suspects_heading,
)
from tensortrace.render.printable import by_its_end, by_its_ends, printable
from tensortrace.support.words import counted

MOST_LINES = 25
WIDTH = 110
_LOCATION_COLUMN = 72
_LONGEST_NAME = 44
_LONGEST_SOURCE = 400


def finding_text(finding: Finding) -> str:
    finding = masked_within(finding)
    lines = _lines(finding, WIDTH)
    # Give up wrapping before giving up any sentence.
    shorter = (_lines(each, 10 * WIDTH, left_out) for each, left_out in _ever_shorter(finding))
    while len(lines) > MOST_LINES and (attempt := next(shorter, None)):
        lines = attempt
    return "\n".join(lines)


def count_line(finding: Finding) -> str:
    """For a warning that was printed early, where it cannot be updated in place."""
    place = f" at {finding.location}" if finding.location else ""
    return printable(
        f"tensortrace: the warning{place} ({finding.title}) came {finding.count:,} times in all."
    )


def origin_line(finding: Finding) -> str:
    """The answer in one line, for readers that get only the traceback."""
    finding = masked_within(finding)
    if finding.origin:
        answer = f"{finding.cause.rstrip('.')}, at {_quoted(finding.origin)}"
    elif finding.suspects:
        heading = "Suspects" if finding.suspects[1:] else "The suspect"
        answer = f"The origin is not proved. {heading}: {'; '.join(map(_quoted, finding.suspects))}"
    else:
        answer = finding.cause
    return " ".join(printable(f"tensortrace: {finding.title}. {answer}").split())


def _quoted(line: Location) -> str:
    return f"{line}: {by_its_ends(line.statement, WIDTH)}" if line.source else str(line)


def _ever_shorter(finding: Finding) -> Iterator[tuple[Finding, int]]:
    """Whole parts go, the last first: remarks, then choices, then rows. Each comes with the choices lost."""
    offered = list(choices(finding).values())
    for kept in range(len(offered), -1, -1):
        edits = tuple(edit for choice in offered[:kept] for edit in choice)
        for shorter in _with_fewer_remarks(replace(finding, edits=edits)):
            yield shorter, len(offered) - kept
    rows = list(finding.operands)
    while rows:
        rows.remove(min(reversed(rows), key=lambda row: row.odd))
        yield replace(shorter, operands=tuple(rows)), len(offered)


def _with_fewer_remarks(finding: Finding) -> Iterator[Finding]:
    yield finding
    for kept in range(len(finding.others), -1, -1):
        yield replace(finding, steps=(), others=finding.others[:kept])
    for kept in reversed(range(len(finding.notes))):
        yield replace(finding, steps=(), others=(), notes=finding.notes[:kept])


def _lines(finding: Finding, width: int, left_out: int = 0) -> list[str]:
    """``left_out`` counts the diffs that had no room."""
    tags = ["warning"] if finding.severity == "warning" else []
    if finding.rehearsal:
        tags.append("CUDA rehearsal")
    if finding.rank is not None:
        tags.append(f"rank {finding.rank}")
    prefix = f"tensortrace ({', '.join(tags)})" if tags else "tensortrace"
    times = f" ({finding.count:,} times)" if finding.count > 1 else ""
    lines = _placed(f"{prefix}: {finding.title}{times}", finding.location, "", width)
    lines += _table(finding.operands)
    lines += ["", *(_suspects if finding.suspects else _origin)(finding, width)]
    if left_out:
        lines.append(
            f"  No room for {counted(left_out, 'diff')}: see Finding.edits, the inspector or run --report."
        )
    for note in finding.notes:
        lines += _wrapped(note, "  ", width)
    for clue in finding.others:
        lines += _placed(clue.text, clue.location, "  ", width)
    if finding.steps:
        lines += _wrapped(f"Path: {' > '.join(finding.steps)}", "  ", width)
    return [*lines, f"  [{printable(finding.code)}]"] if finding.code else lines


def _origin(finding: Finding, width: int) -> list[str]:
    lines = _placed(finding.cause, origin_above_diff(finding), "  ", width)
    lines += _wrapped(f"Fix: {finding.fix}", "  ", width) if finding.fix else []
    is_placed = len(finding.edits) == 1 and finding.fix.startswith(f"at {finding.edits[0].location},")
    return lines + _diffs(finding.edits, finding.edits[0].location if is_placed else None, "    ", width)


def _suspects(finding: Finding, width: int) -> list[str]:
    lines = _wrapped(suspects_heading(finding), "  ", width)
    for number, (suspect, own) in enumerate(choices_by_suspect(finding), 1):
        edits = [edit for choice in own.values() for edit in choice]
        lines += _placed(f"{number}. {suspect.reason}", above_diff(suspect, edits), "  ", width, "     ")
        if number == 1 and finding.fix and not edits:
            lines += _wrapped(f"Fix: {finding.fix}", "     ", width)
        lines += _diffs(edits, suspect, "     ", width)
    return lines


def _diffs(edits: Sequence[Edit], named: Location | None, indent: str, width: int) -> list[str]:
    """``named`` is a place that stands above them already."""
    lines, condition = [], ""
    for edit in edits:
        heading = [f"If {edit.condition}:"] if edit.condition != condition else []
        heading += [] if str(edit.location) == str(named) else [str(edit.location)]
        condition = edit.condition
        lines += _wrapped(" ".join(heading), indent, width) if heading else []
        lines += [f"{indent}{sign} {printable(text)}".rstrip() for sign, text in diff_lines(edit)]
    return lines


def _placed(
    sentence: str, location: Location | None, indent: str, width: int, under: str = "    "
) -> list[str]:
    lines = _wrapped(sentence, indent, width)
    if location is None:
        return lines
    lines[-1] = f"{lines[-1]:<{_LOCATION_COLUMN}}  {printable(str(location))}"
    return (
        [*lines, *_wrapped(by_its_ends(location.statement, _LONGEST_SOURCE), under, width)]
        if location.source
        else lines
    )


def _wrapped(sentence: str, indent: str, width: int) -> list[str]:
    wrapper = textwrap.TextWrapper(
        width, indent, indent + "  ", break_long_words=False, break_on_hyphens=False
    )
    return wrapper.wrap(printable(sentence)) or [indent]


def _table(operands: tuple[Operand, ...]) -> list[str]:
    rows = [(by_its_end(o.name, _LONGEST_NAME), o.meta.dtype, o.meta.device, o.shape_text) for o in operands]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for operand, row in zip(operands, rows, strict=True):
        marks = [] if operand.dimension is None else [f"dimension {operand.dimension}"]
        if operand.odd and len(operands) > 1:
            marks.append("the odd one")
        cells = "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        lines.append(f"      {cells}{'  <- ' + ', '.join(marks) if marks else ''}".rstrip())
    return lines
