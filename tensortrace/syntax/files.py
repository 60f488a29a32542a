"""One file or cell, parsed, and a change to its text."""

from __future__ import annotations

import ast
from collections import defaultdict
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple, TypeVar

from tensortrace.support.quiet_compile import parse_quietly
from tensortrace.syntax.location import Location

Found = TypeVar("Found")
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)


class NoEdit(Exception):
    """The source is not written in a way for which the repair is known to be right."""


def required(found: Found | None) -> Found:
    """For what a repair cannot do without."""
    if not found:
        raise NoEdit
    return found


class File:
    def __init__(self, location: Location, text: str) -> None:
        self.location, self.text, self.lines = location, text, text.split("\n")
        self.tree = required(parse_quietly(text))
        self.nodes = list(ast.walk(self.tree))
        self.parents = {child: node for node in self.nodes for child in ast.iter_child_nodes(node)}
        self.names: dict[str, list[ast.AST]] = defaultdict(list)
        for node in self.nodes:
            if isinstance(node, ast.Name | ast.arg):
                self.names[node.id if isinstance(node, ast.Name) else node.arg].append(node)
        self.line_starts = [0, *accumulate(len(line) + 1 for line in self.lines)]

    def span(self, node: ast.AST) -> tuple[int, int]:
        assert isinstance(node, ast.expr | ast.stmt | ast.keyword)
        end = self._offset(node.end_lineno or 0, node.end_col_offset or 0)
        return self._offset(node.lineno, node.col_offset), end

    def _offset(self, line: int, column: int) -> int:
        """The syntax tree counts columns in bytes."""
        return self.line_starts[line - 1] + len(
            self.lines[line - 1].encode()[:column].decode(errors="ignore")
        )

    def location_at(self, line: int) -> Location:
        definitions = (n for n in self.nodes if isinstance(n, ast.FunctionDef | ast.ClassDef))
        function = ".".join(n.name for n in definitions if n.lineno <= line <= (n.end_lineno or 0))
        return replace(self.location, line=line, function=function, source=self.lines[line - 1].strip())


class Change(NamedTuple):
    file: File
    start: int
    end: int
    text: str
