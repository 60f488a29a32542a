"""Shapes beside the code, and a model's table, as script-free HTML that suits light and dark themes."""

from __future__ import annotations

from collections.abc import Sequence
from html import escape

from tensortrace.lineage.shapes import Listing, ModelTable
from tensortrace.render.html.markup import CELL, MONOSPACE, NO_MATHS
from tensortrace.render.printable import printable
from tensortrace.render.shape_words import HEADINGS, Row, rows, summary
from tensortrace.render.shapes_text import Commented, commented

_CODE = f"{MONOSPACE};line-height:1.5;color:inherit;background-color:transparent"
_FAINT = "color:#8a8a8a"
_HINT, _ERROR = "color:#2b88c4", "color:#d55e00"
_INDENT = 14


def listings_html(listings: Sequence[Listing]) -> str:
    blocks = []
    for listing in listings:
        lines = commented(listing)
        body = "\n".join(_line(line, len(lines[-1].number)) for line in lines)
        blocks.append(
            f'<div style="margin:6px 0 2px"><b>{escape(printable(listing.title))}</b></div>'
            f'<pre style="{_CODE};margin:0;white-space:pre;overflow-x:auto">{body}</pre>'
        )
    return _block("".join(blocks))


def table_html(table: ModelTable) -> str:
    body = "".join(_row(row, "td") for row in rows(table))
    style = f"{_CODE};margin:0;border:0;border-collapse:collapse;table-layout:auto"
    notes = "".join(f'<div style="margin-top:6px">{escape(sentence)}</div>' for sentence in summary(table))
    return _block(
        f'<table style="{style}"><thead>{_row(HEADINGS, "th")}</thead><tbody>{body}</tbody></table>{notes}'
    )


def _block(markup: str) -> str:
    return f'<div {NO_MATHS} style="font-size:13px;overflow-x:auto">{markup}</div>'


def _line(line: Commented, digits: int) -> str:
    comment = f'<span style="{_colour(line.comment)}">{escape(line.comment)}</span>' if line.comment else ""
    return f'<span style="{_FAINT}">{line.number:>{digits}}</span>  {escape(line.source)}{comment}'


def _row(row: Row, tag: str) -> str:
    left = "text-align:left;white-space:nowrap"
    styles = [
        f"{left};padding-left:{4 + _INDENT * row.depth}px",
        left,
        "text-align:left",
        f"text-align:left;{_colour(row.outputs)}" if tag == "td" else left,
        "text-align:right;white-space:nowrap",
    ]
    cells = (
        f'<{tag} style="{CELL};{style}">{escape(text)}</{tag}>'
        for style, text in zip(styles, row[1:], strict=True)
    )
    return f"<tr>{''.join(cells)}</tr>"


def _colour(hint: str) -> str:
    return _ERROR if "raised " in hint else _HINT
