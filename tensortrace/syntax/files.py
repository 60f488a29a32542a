"""One file or cell, parsed, and a change to its text."""

from __future__ import annotations

import ast
from collections import defaultdict
from dataclasses import replace
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple, TypeVar

from tensortrace.support.quiet_compile import parse_quietly
from tensortrace.syntax.flow import Flow
from tensortrace.syntax.location import Location
from tensortrace.syntax.scopes import Scopes

Found = TypeVar("Found")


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
        self.line_starts = [0, *accumulate(len(line) + 1 for line in self.lines)]
        self._flows: dict[ast.AST, Flow] = {}

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return list(ast.walk(self.tree))

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        return {child: node for node in self.nodes for child in ast.iter_child_nodes(node)}

    @cached_property
    def _by_word(self) -> dict[str, list[ast.AST]]:
        found: dict[str, list[ast.AST]] = defaultdict(list)
        for node in self.nodes:
            match node:
                case ast.Name(word) | ast.Attribute(_, word) | ast.keyword(str(word)):
                    found[word].append(node)
                case ast.alias(dotted):
                    found[dotted.rpartition(".")[2]].append(node)
        return found

    def written_as(self, word: str) -> list[ast.AST]:
        """The names, attributes, keyword arguments and imports that end in a word."""
        return self._by_word.get(word, []) if word in self.text else []

    @cached_property
    def scopes(self) -> Scopes:
        return Scopes(self.tree)

    def flow(self, home: ast.AST) -> Flow:
        """Of a function, or of the module."""
        if home not in self._flows:
            try:
                self._flows[home] = Flow(self.scopes, home)
            except RecursionError:
                raise NoEdit from None
        return self._flows[home]

    def span(self, node: Any) -> tuple[int, int]:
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
