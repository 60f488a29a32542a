"""The order in which one function or module can write and read its variables."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tensortrace.syntax.scopes import (
    COMPREHENSIONS,
    FUNCTIONS,
    Scopes,
    Variable,
    body_of,
    heading_of,
    parameters_of,
    position,
)


class _Access(NamedTuple):
    node: ast.AST
    is_write: bool


@dataclass(eq=False)
class _Block:
    """A stretch of code with no branch in it."""

    accesses: dict[Variable, list[_Access]] = field(default_factory=dict)
    before: list[_Block] = field(default_factory=list)
    after: list[_Block] = field(default_factory=list)

    def leads_to(self, *blocks: _Block) -> None:
        for block in blocks:
            self.after.append(block)
            block.before.append(self)


class Reach(NamedTuple):
    nodes: list[ast.AST]
    is_open: bool
    """Some path gets to the start, or the end, with no write on it."""


class ControlFlow:
    def __init__(self, scopes: Scopes, home: ast.AST) -> None:
        self._variable_of = scopes.variable_of
        self._graph = _Graph(scopes, home)

    def writes_before(self, read: ast.AST) -> Reach:
        return self._search(self._variable_of[read], self._graph.places[_Access(read, False)], forward=False)

    def reads_after(self, write: ast.AST) -> Reach:
        return self._search(self._variable_of[write], self._graph.places[_Access(write, True)], forward=True)

    def last_writes(self, variable: Variable) -> Reach:
        return self._search(variable, [(self._graph.end, 0)], forward=False)

    def first_reads(self, variable: Variable) -> Reach:
        return self._search(variable, [(self._graph.start, -1)], forward=True)

    def _search(self, variable: Variable, starts: Sequence[tuple[_Block, int]], *, forward: bool) -> Reach:
        """Follow every path up to its first write. Going forward finds reads, and going back finds writes."""
        found: set[ast.AST] = set()
        seen: set[_Block] = set()
        is_open = False
        queue: list[tuple[_Block, int | None]] = [*starts]
        for block, index in queue:
            accesses = block.accesses.get(variable, [])
            first = (-1 if forward else len(accesses)) if index is None else index
            for number in range(first + 1, len(accesses)) if forward else reversed(range(first)):
                node, is_write = accesses[number]
                if is_write != forward:
                    found.add(node)
                if is_write:
                    break
            else:
                is_open |= block is (self._graph.end if forward else self._graph.start)
                neighbours = block.after if forward else block.before
                queue += [(each, None) for each in neighbours if each not in seen]
                seen.update(neighbours)
        return Reach(sorted(found, key=position), is_open)


class _Graph:
    """Walks the statements once, and joins their blocks as control can pass."""

    def __init__(self, scopes: Scopes, home: ast.AST) -> None:
        self.start, self.end = _Block(), _Block()
        self.places: dict[_Access, list[tuple[_Block, int]]] = defaultdict(list)
        """What is in a ``finally`` has two places: one for an exception, and one for none."""
        self._variable_of = scopes.variable_of
        self._now = self.start
        self._loops: list[tuple[_Block, _Block]] = []
        self._handlers: list[_Block] = []
        self._jumps: list[_Block] = []
        self._run([*(parameters_of(home) if isinstance(home, FUNCTIONS) else ()), *body_of(home)])
        self._now.leads_to(self.end)

    def _follow(self, *blocks: _Block) -> _Block:
        """Begin a block that comes after these."""
        self._now = _Block()
        for block in blocks:
            block.leads_to(self._now)
        return self._now

    def _note(self, node: ast.AST, *, is_write: bool) -> None:
        if variable := self._variable_of.get(node):
            accesses = self._now.accesses.setdefault(variable, [])
            self.places[_Access(node, is_write)].append((self._now, len(accesses)))
            accesses.append(_Access(node, is_write))
            if is_write:
                self._may_raise()

    def _may_raise(self) -> None:
        if self._handlers:
            self._now.leads_to(self._handlers[-1])
            self._follow(self._now)

    def _jump(self, target: _Block) -> None:
        self._now.leads_to(target)
        self._jumps.append(target)
        self._follow()

    def _run(self, nodes: Iterable[ast.AST | None]) -> _Block:
        for node in filter(None, nodes):
            self._visit(node)
        return self._now

    def _either(self, *branches: Sequence[ast.AST | None]) -> None:
        fork, ends = self._now, []
        for branch in branches:
            self._follow(fork)
            ends.append(self._run(branch))
        self._follow(*ends)

    def _visit(self, node: ast.AST) -> None:
        match node:
            case ast.Name():
                self._note(node, is_write=not isinstance(node.ctx, ast.Load))
            case ast.arg() | ast.alias():
                self._note(node, is_write=True)
            case ast.Assign(targets, value):
                self._run([value, *targets])
            case ast.AnnAssign(target, annotation, value):
                self._run([value, target, annotation])
            case ast.NamedExpr(target, value):
                self._run([value, target])
            case ast.AugAssign(target, _, value):
                self._note(target, is_write=False)
                self._run([value, target])
            case ast.If(test, body, orelse):
                self._visit(test)
                self._either(body, orelse)
            case ast.IfExp(test, chosen, otherwise):
                self._visit(test)
                self._either([chosen], [otherwise])
            case ast.BoolOp(_, [first, *rest]):
                self._visit(first)
                self._either(rest, [])
            case ast.For() | ast.AsyncFor() | ast.While():
                self._loop(node)
            case ast.Try() | ast.TryStar():
                self._try(node)
            case ast.Match():
                self._match(node)
            case ast.Break() | ast.Continue() if self._loops:
                self._jump(self._loops[-1][isinstance(node, ast.Break)])
            case ast.Return() | ast.Raise():
                self._run(ast.iter_child_nodes(node))
                self._follow()
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.Lambda() | ast.ClassDef():
                self._run([*heading_of(node), *(node.body if isinstance(node, ast.ClassDef) else ())])
                self._note(node, is_write=True)
            case ast.ExceptHandler(kind, _, body):
                self._run([kind])
                self._note(node, is_write=True)
                self._run(body)
            case _ if isinstance(node, COMPREHENSIONS):
                self._comprehension(node)
            case _:
                self._run(ast.iter_child_nodes(node))
                self._note(node, is_write=True)  # A pattern of a ``match`` may bind a name.

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While) -> None:
        test = getattr(node, "test", None)
        self._run([getattr(node, "iter", None)])
        head, beyond = self._follow(self._now), _Block()
        tested = self._run([test])
        self._follow(tested)
        self._loops.append((head, beyond))
        self._run([getattr(node, "target", None), *node.body]).leads_to(head)
        self._loops.pop()
        is_endless = isinstance(test, ast.Constant) and test.value
        self._follow(*([] if is_endless else [tested]))
        self._run(node.orelse).leads_to(beyond)
        self._now = beyond

    def _comprehension(self, node: Any) -> None:
        self._visit(node.generators[0].iter)
        head = self._follow(self._now)
        self._follow(head)
        for number, loop in enumerate(node.generators):
            self._run([loop.iter if number else None, loop.target, *loop.ifs])
        results = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
        self._run(results).leads_to(head)
        self._follow(head)

    def _match(self, node: ast.Match) -> None:
        self._visit(node.subject)
        last = node.cases[-1]
        takes_all = isinstance(last.pattern, ast.MatchAs) and not last.pattern.pattern and not last.guard
        cases: list[list[ast.AST]] = [[case] for case in node.cases]
        self._either(*cases, *([] if takes_all else [[]]))

    def _try(self, node: ast.Try | ast.TryStar) -> None:
        caught, leaving, jumps_before = _Block(), _Block(), len(self._jumps)
        outer = self._handlers
        within = [*outer, leaving] if node.finalbody else outer
        self._handlers = [*within, caught]
        self._may_raise()
        self._run(node.body)
        self._handlers = within
        caught.leads_to(*within[-1:])
        ends = [self._run(node.orelse)]
        for handler in node.handlers:
            self._follow(caught)
            ends.append(self._run([handler]))
        self._handlers = outer
        if node.finalbody:
            self._follow(leaving)
            self._run(node.finalbody).leads_to(*outer[-1:], *self._jumps[jumps_before:])
        self._follow(*ends)
        self._run(node.finalbody)
