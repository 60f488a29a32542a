"""The small picture on a static card: a chain of operations, as SVG text, without matplotlib.

An image cannot see the page's theme, so every word sits on a box with its own background.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from tensortrace.render.printable import by_its_ends, columns_of, printable

PER_ROW = 4
COLUMNS, MOST_COLUMNS = 28, 36
"""The boxes widen for a long name or shape."""
LETTER, HEIGHT, GAP, MARGIN = 6.95, 62, 26, 2
PLAIN, ORIGIN, FAILURE = ("#eef1f5", "#8a94a0"), ("#ffedc7", "#c98500"), ("#ffe0d4", "#d55e00")
SUSPECT = ("#fff8e6", "#c98500")


@dataclass(frozen=True)
class Box:
    title: str
    lines: tuple[str, ...] = ()
    colours: tuple[str, str] = PLAIN
    is_linked: bool = True
    """Whether an arrow leads to it from the box before."""


def picture(boxes: Sequence[Box]) -> str:
    longest = max(columns_of(printable(line)) for box in boxes for line in (box.title, *box.lines))
    columns = min(max(longest, COLUMNS), MOST_COLUMNS)
    box_width, rows = round(columns * LETTER) + 16, -(-len(boxes) // PER_ROW)
    width = min(len(boxes), PER_ROW) * (box_width + GAP) - GAP + 2 * MARGIN
    height = rows * (HEIGHT + GAP) - GAP + 2 * MARGIN
    corners = [
        (MARGIN + place % PER_ROW * (box_width + GAP), MARGIN + place // PER_ROW * (HEIGHT + GAP))
        for place in range(len(boxes))
    ]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="Menlo,Consolas,monospace" font-size="11.5">'
        '<marker id="tip" markerWidth="5" markerHeight="5" refX="4" refY="2.5" orient="auto">'
        '<path d="M0 0L5 2.5L0 5z" fill="#8a94a0"/></marker>'
        + "".join(
            _arrow(corners[at - 1], corners[at], box_width)
            for at in range(1, len(boxes))
            if boxes[at].is_linked
        )
        + "".join(_drawn(box, at, box_width, columns) for box, at in zip(boxes, corners, strict=True))
        + "</svg>"
    )


def _drawn(box: Box, corner: tuple[int, int], width: int, columns: int) -> str:
    x, y = corner
    fill, stroke = box.colours
    dashes = ' stroke-dasharray="5 3"' if box.colours == SUSPECT else ""
    lines = [f'<text x="{x + 8}" y="{y + 15}" font-weight="bold">{_fitted(box.title, columns)}</text>']
    lines += (
        f'<text x="{x + 8}" y="{y + 29 + 13 * row}">{_fitted(line, columns)}</text>'
        for row, line in enumerate(box.lines)
    )
    return (
        f'<rect x="{x}" y="{y}" width="{width}" height="{HEIGHT}" rx="6" '
        f'fill="{fill}" stroke="{stroke}"{dashes}/>'
        f'<g fill="#1c2128">{"".join(lines)}</g>'
    )


def _arrow(start: tuple[int, int], end: tuple[int, int], width: int) -> str:
    (x, y), (next_x, next_y) = start, end
    if y == next_y:
        route = f"M{x + width} {y + HEIGHT // 2}H{next_x - 2}"
    else:
        route = f"M{x + width // 2} {y + HEIGHT}v{GAP // 3}H{next_x + width // 2}V{next_y - 2}"
    return f'<path d="{route}" fill="none" stroke="#8a94a0" stroke-width="1.5" marker-end="url(#tip)"/>'


def _fitted(text: str, columns: int) -> str:
    """The middle gives way, since a location ends with its line number."""
    text = printable(text)
    return escape(by_its_ends(text, columns if columns_of(text) == len(text) else columns // 2))
