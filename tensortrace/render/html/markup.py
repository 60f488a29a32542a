"""The parts that all static cards share.

Styles are inline and a picture is an ``<img>``, because that is what survives in an untrusted notebook.
Text takes the page's colour and the tints are translucent, so one card serves light and dark themes.
"""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Iterable
from html import escape

from tensortrace.render.printable import printable

NO_MATHS = 'class="tex2jax_ignore mathjax_ignore"'
"""It keeps MathJax from reading the user's dollar signs as mathematics."""
CELL = "padding:1px 16px 1px 0;border:0;text-align:left;vertical-align:top;max-width:none"
MONOSPACE = "font-family:monospace;font-size:12px"
_TABLE = "margin:4px 0;border:0;border-collapse:collapse;table-layout:auto;color:inherit;font-size:inherit"


def card(parts: Iterable[str], accent: str) -> str:
    return printable(
        f'<div {NO_MATHS} style="border-left:4px solid {accent};padding:6px 14px;'
        f'background-color:rgba(128,128,128,0.08);font-size:13px;line-height:1.5">{"".join(parts)}</div>'
    )


def block(markup: str) -> str:
    return f'<div style="margin:6px 0;white-space:pre-wrap">{markup}</div>'


def table(rows: Iterable[str]) -> str:
    return f'<div style="overflow-x:auto"><table style="{_TABLE}">{"".join(rows)}</table></div>'


def row(cells: Iterable[str], style: str = "", tag: str = "td", tint: str = "transparent") -> str:
    markup = "".join(f'<{tag} style="{CELL};{style}">{cell}</{tag}>' for cell in cells)
    return f'<tr style="background-color:{tint}">{markup}</tr>'


def image(svg: str, description: str) -> str:
    source = f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"
    return block(f'<img alt="{escape(description)}" style="max-width:100%;margin:0" src="{source}">')
