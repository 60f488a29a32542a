"""A chart on a static card, as a table with inline styles."""

from __future__ import annotations

from html import escape

from tensortrace.lineage.story import Cell, Chart, Row
from tensortrace.render.html.markup import MONOSPACE, row, table

_BAR_WIDTH = 2.4
"""Pixels for each hundredth."""


def chart_table(chart: Chart) -> str:
    rows = [row(map(escape, chart.headings), MONOSPACE, "th"), *map(_row, chart.rows)]
    footer = f'<div style="opacity:0.7">{escape(chart.footer)}</div>' if chart.footer else ""
    return f"<b>{escape(chart.title)}</b>{table(rows)}{footer}"


def _row(entry: Row) -> str:
    cells = list(map(_cell, entry.cells))
    if entry.bar is not None:
        colour = "#d55e00" if any(cell.marked for cell in entry.cells) else "#2b8fd0"
        size = f"width:{entry.bar * _BAR_WIDTH:.0f}px;height:11px;margin-top:3px"
        cells.append(f'<div style="{size};background-color:{colour}"></div>')
    return row(cells, MONOSPACE)


def _cell(cell: Cell) -> str:
    before, marked, after = map(escape, cell.parts)
    return before + (marked and f'<b style="background-color:rgba(230,159,0,0.35)">{marked}</b>') + after
