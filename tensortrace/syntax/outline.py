"""Tells a file's outermost definitions from its other statements without parsing it."""

from __future__ import annotations

import re

_STATEMENT_START = re.compile(r"\n(?=[^\s#)\]}])")
_DEFINITION_STARTS = ("def ", "class ", "async def ")


def definitions_in(text: str) -> list[range]:
    """The lines of each outermost function and class, going by indentation alone."""
    found: list[range] = []
    start = line = 1
    for statement in _STATEMENT_START.split(text):
        line += statement.count("\n") + 1
        if statement.startswith(_DEFINITION_STARTS):
            found.append(range(start, line))
        if not statement.startswith("@"):
            start = line
    return found
