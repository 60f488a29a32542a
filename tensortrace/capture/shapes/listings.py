"""The source of a function, a class, a file or a cell, with what each line gave."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import PurePath
from types import CodeType

from tensortrace.capture.shapes.flow import Flow, RanPlace
from tensortrace.capture.shapes.lines import FunctionRun, LineResults
from tensortrace.capture.source.code_text import as_written, codes_in, lines_of
from tensortrace.capture.source.notebook_cells import file_of, line_in_cell
from tensortrace.capture.source.running_code import definition_of
from tensortrace.capture.source.user_code import location_in
from tensortrace.lineage.shapes import Line, Listing, Outcome


def of_functions(flow: Flow, codes: Iterable[CodeType]) -> list[Listing]:
    """Those that made a tensor. A library's function counts as the user's own here, since it was named."""
    listings = []
    for code in codes:
        own = {id(inner) for inner in codes_in(code)}
        places = [place for place in flow.places if id(place.code) in own]
        for place in places:
            place.is_users = True
        lines = LineResults(flow)
        runs = lines.runs(places.__contains__)
        definition, written = definition_of(code), as_written(code)
        if runs and lines_of(code):
            # A lambda has no definition.
            last = getattr(definition and definition.node, "end_lineno", 0) or max(
                line or 0 for *_, line in written.co_lines()
            )
            numbers = range(written.co_firstlineno, last + 1)
            title = f"{written.co_qualname}  {location_in(code, numbers[0], runs[-1].cell)}"
            listings.append(Listing(title, _filled(code, numbers, lines.of(runs))))
    told = [each for each in listings if any(line.outcome != Outcome() for line in each.lines)]
    return told or listings


def of_files(flow: Flow, is_wanted: Callable[[RanPlace], bool]) -> list[tuple[FunctionRun, Listing]]:
    """Each whole file or cell that has a line to show, with its latest run."""
    lines, by_text = LineResults(flow), defaultdict(list)
    for run in lines.runs(is_wanted):
        by_text[file_of(run.code), run.file.text].append(run)
    found = []
    for (file, _), runs in by_text.items():
        if known := lines.of(runs):
            latest = runs[-1]
            title = PurePath(file).name if latest.cell is None else f"In[{latest.cell}]"
            numbers = range(1, len(lines_of(latest.code)) + 1)
            found.append((latest, Listing(title, _filled(latest.code, numbers, known))))
    return found


def _filled(code: CodeType, numbers: Sequence[int], known: dict[int, Line]) -> tuple[Line, ...]:
    text, file = lines_of(code), file_of(code)
    return tuple(
        known.get(n, Line(n, ""))._replace(number=line_in_cell(file, n), source=text[n - 1].rstrip("\r\n"))
        for n in numbers
    )
