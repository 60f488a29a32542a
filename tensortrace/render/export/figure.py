"""A picture for a bug report: the finding, and under it a row for each operation. No pyplot, no Graphviz."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from itertools import accumulate
from typing import Literal

from matplotlib.patches import PathPatch
from matplotlib.path import Path

from tensortrace.lineage.history import History
from tensortrace.lineage.story import Cell, Chart
from tensortrace.render.export.diagram import (
    PATH_COLOUR,
    PATH_FILL,
    PLAIN_COLOUR,
    Diagram,
    OpBox,
    build_diagram,
)
from tensortrace.render.export.figure_canvas import INK, Sheet, own_settings
from tensortrace.render.export.figure_layout import assign_lanes
from tensortrace.render.selection import Focus

MAX_STEPS = 30

_TEXT_COLUMNS = 120
_MAX_TEXT_LINES = 60
_LANE_COLUMNS = 2.2
_ROW_GAP = 0.6
_BAR_COLUMNS = 50
_BAR_COLOUR = "#2b8fd0"
_PROPERTIES = ("name", "dtype", "device", "shape")


def picture(history: History, focus: Focus, image_format: Literal["svg", "png"]) -> bytes:
    diagram = build_diagram(history, focus, MAX_STEPS, is_brief=True)
    labels = [line for step in diagram.steps for line in step.lines]
    labels += [line for step in diagram.steps for result in step.results for line in result.lines]
    labels += [cell.text for row in (diagram.chart.rows if diagram.chart else ()) for cell in row.cells]
    with own_settings():
        sheet = Sheet(image_format, [diagram.text, *labels])
        top = _write_heading(sheet, diagram.text) + 1
        if diagram.is_bare and not diagram.chart:
            return sheet.save(top - 2)
        sheet.axes.axhline(top - 1.1, color="#d5dae0", linewidth=0.8)
        if diagram.chart:
            return sheet.save(_draw_chart(sheet, diagram.chart, top))
        heights = [
            max(len(step.results), 1) + bool(step.place) + bool(step.remark) + _ROW_GAP
            for step in diagram.steps
        ]
        lines = list(accumulate(heights, initial=float(top)))
        left = _draw_lanes(sheet, diagram, lines)
        _write_steps(sheet, diagram, lines, left)
        sheet.write(0, lines[-1] + 0.3, diagram.caption, PLAIN_COLOUR)
        return sheet.save(lines[-1] + 0.3)


def _write_heading(sheet: Sheet, text: str) -> int:
    """Returns the number of lines used."""
    lines = [
        part
        for line in text.splitlines()
        for part in textwrap.wrap(line, _TEXT_COLUMNS, subsequent_indent="    ") or [""]
    ]
    if len(lines) > _MAX_TEXT_LINES:
        lines[_MAX_TEXT_LINES:] = ["…"]
    for number, line in enumerate(lines):
        sheet.write(0, number, line, bold=number == 0)
    return len(lines)


def _draw_chart(sheet: Sheet, chart: Chart, top: float) -> float:
    """Returns its last line."""
    table = [tuple(map(Cell, chart.headings)), *(row.cells for row in chart.rows)]
    widths = (max(sheet.measure(cell.text) for cell in column) + 3 for column in zip(*table, strict=True))
    *columns, right = accumulate(widths, initial=2)
    sheet.write(0, top, chart.title, bold=True)
    for column, heading in zip(columns, chart.headings, strict=True):
        sheet.write(column, top + 1.3, heading, PLAIN_COLOUR)
    for number, row in enumerate(chart.rows):
        line = top + 2.4 + 1.1 * number
        for column, cell in zip(columns, row.cells, strict=True):
            before, marked, after = cell.parts
            end = sheet.write(sheet.write(column, line, before), line, marked, PATH_COLOUR, bold=True)
            sheet.write(end, line, after)
        if row.bar is not None:
            colour = PATH_COLOUR if any(cell.marked for cell in row.cells) else _BAR_COLOUR
            sheet.axes.barh(line, row.bar * _BAR_COLUMNS / 100, 0.7, right, color=colour)
            sheet.width = max(sheet.width, right + _BAR_COLUMNS)
    bottom = top + 2.7 + 1.1 * len(chart.rows)
    sheet.write(0, bottom, chart.footer, PLAIN_COLOUR)
    return bottom if chart.footer else bottom - 1


def _draw_lanes(sheet: Sheet, diagram: Diagram, lines: Sequence[float]) -> float:
    """Draws the graph, with each tag to its left. Returns the first column that is free for text."""
    steps = diagram.steps
    left = max((len(step.tag) + 2.5 + bool(diagram.bearings) for step in steps if step.tag), default=0.5)
    points = [
        (left + lane * _LANE_COLUMNS, line) for lane, line in zip(assign_lanes(steps), lines, strict=False)
    ]
    made = {
        result.node: (point, result.on_path)
        for step, point in zip(steps, points, strict=True)
        for result in step.results
    }
    for step, (x, y) in zip(steps, points, strict=True):
        for (x0, y0), from_path in map(made.__getitem__, step.inputs):
            strong = from_path and step.on_path
            curve = Path(
                [(x0, y0), (x0, y - 1.3), (x0, y - 0.5), (x, y - 0.8), (x, y)],
                [Path.MOVETO, Path.LINETO, Path.CURVE4, Path.CURVE4, Path.CURVE4],
            )
            colour, width = (PATH_COLOUR, 2.4) if strong else (PLAIN_COLOUR, 0.9)
            sheet.axes.add_patch(PathPatch(curve, fill=False, color=colour, lw=width, zorder=2 + strong))
        colour = PATH_COLOUR if step.on_path else PLAIN_COLOUR
        face = colour if step.tag else "white"
        sheet.axes.plot(x, y, "o", ms=8 if step.tag else 6, mec=colour, mfc=face, mew=1.5, zorder=4)
        sheet.write(0, y, step.tag, colour, bold=True)
    point_of = {step.node: point for step, point in zip(steps, points, strict=True)}
    for start, end in diagram.bearings:
        # They bend to the left of the lanes, so that they cover none.
        (x0, y0), (x, y) = point_of[start], point_of[end]
        bend = [(x0, y0), (left - 2, y0 + 0.6), (left - 2, y - 0.6), (x, y)]
        curve = Path(bend, [Path.MOVETO, Path.CURVE4, Path.CURVE4, Path.CURVE4])
        sheet.axes.add_patch(PathPatch(curve, fill=False, color=PATH_COLOUR, lw=1.2, ls="--", zorder=3))
    return max((x for x, _ in points), default=0) + 2.5


def _write_steps(sheet: Sheet, diagram: Diagram, lines: Sequence[float], left: float) -> None:
    steps = diagram.steps
    results = [result for step in steps for result in step.results]
    widths = [
        max((sheet.measure(f"{step.name}  {step.detail}".rstrip()) for step in steps), default=0),
        *(
            max((sheet.measure(getattr(result, name)) for result in results), default=0)
            for name in _PROPERTIES
        ),
    ]
    columns = list(accumulate((width + 2 for width in widths), initial=left))[1:]
    for step, line, below in zip(steps, lines, lines[1:], strict=False):
        if step.tag and step.on_path:
            sheet.axes.axhspan(line - 0.75, below - 0.85, color=PATH_FILL, linewidth=0, zorder=0)
        _write_operation(sheet, step, left, line)
        for offset, result in enumerate(step.results):
            for name, column in zip(_PROPERTIES, columns, strict=False):
                strong = result.on_path and name == diagram.odd_property
                sheet.write(
                    column, line + offset, getattr(result, name), PATH_COLOUR if strong else INK, strong
                )


def _write_operation(sheet: Sheet, step: OpBox, left: float, line: float) -> None:
    after_name = sheet.write(left, line, step.name, bold=True)
    sheet.write(after_name + 2, line, step.detail, PLAIN_COLOUR)
    source = f"{step.place}  {step.source}".strip()
    sheet.write(left, line + max(len(step.results), 1), source, PLAIN_COLOUR)
    sheet.write(
        left, line + max(len(step.results), 1) + bool(step.place), step.remark, PATH_COLOUR, bold=True
    )
