"""Follows a value back through the source, over the lines on which it met no recorded operation."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from tensortrace.diagnose.engine.arguments import argument_given, is_forward, is_within
from tensortrace.lineage.records import Location, Site
from tensortrace.syntax.assignments import added_to_list, value_for
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import NoEdit
from tensortrace.syntax.program import Program
from tensortrace.syntax.values import argument_in, calls_of

_MOST_FOLLOWED = 60
_MOST_BRANCHES = 3
_LIBRARIES = ("np", "numpy", "torch", "pd", "sp", "cv2")


class Held(NamedTuple):
    """An expression that held the value, or a container with the value in it."""

    code: Code
    callers: tuple[Location, ...]
    """The lines that led to its function, innermost first, as far as they are known."""
    place: int | None = None
    """Which item of a tuple the value is."""
    later: Held | None = None
    """Where the value went from here."""

    def way(self) -> Iterator[Held]:
        held: Held | None = self
        while held:
            yield held
            held = held.later


class SourceWay:
    """``site`` is that of the call which read the value. The source does not show which branches ran."""

    def __init__(self, program: Program, site: Site) -> None:
        self._program, self._site = program, site

    def behind(self, code: Code, kinds: tuple[type[ast.AST], ...]) -> Iterator[Held]:
        """Nearest first. It goes through these kinds of expression, and the user's own functions."""
        found, met = [Held(code, self._site.callers)], {code}
        for held in found:
            yield held
            with suppress(NoEdit):
                is_open = isinstance(held.code.node, kinds)
                for source in self._returned(held) or (self._parts(held) if is_open else ()):
                    if source.code not in met and len(found) < _MOST_FOLLOWED:
                        met.add(source.code)
                        found.append(source._replace(later=held))

    def _returned(self, held: Held) -> list[Held]:
        call = held.code
        if not call.called:
            return []
        named = self._program.definitions(call.at(call.node.func))
        if named is None and not hasattr(list, call.called):
            named = self._program.functions(call.called)[:_MOST_BRANCHES]  # Its object's class is not known.
        functions = [each for each in named or () if isinstance(each.node, ast.FunctionDef)]
        results = (result for function in functions for result in function.results[-_MOST_BRANCHES:])
        return [Held(result, (call.location, *held.callers), held.place) for result in results]

    def _parts(self, held: Held) -> Iterator[Held]:
        code, callers, place, _ = held
        match code.node:
            case ast.Name():
                yield from self._values(held)
            case ast.Attribute(owner):
                yield from list(self._values(held)) or [Held(code.at(owner), callers)]
            case ast.Tuple(items) if place is not None:
                yield from (Held(code.at(item), callers) for item in items[place : place + 1])
            case ast.Tuple(items) | ast.List(items):
                yield from (Held(code.at(item), callers, place) for item in items[:_MOST_BRANCHES])
            case ast.Subscript(whole, ast.Constant(int(number))):
                yield Held(code.at(whole), callers, number)
            case ast.Subscript(part) | ast.ListComp(part) | ast.GeneratorExp(part) | ast.Starred(part):
                yield Held(code.at(part), callers, place)
            case ast.BinOp(one, _, other) | ast.IfExp(_, one, other):
                yield from (Held(code.at(part), callers, place) for part in (one, other))
            case ast.Call(ast.Attribute(owner)) if ast.unparse(owner).partition(".")[0] not in _LIBRARIES:
                yield Held(code.at(owner), callers)
            case ast.Call(ast.Attribute(ast.Call() as owner)):
                yield Held(code.at(owner), callers)
            case ast.Call(_, [first, *_]):
                yield Held(code.at(first), callers)

    def _values(self, held: Held) -> Iterator[Held]:
        for target in reversed((self._program.definitions(held.code) or [])[-_MOST_BRANCHES:]):
            callers = held.callers if target.scope == held.code.scope else ()
            if isinstance(target.node, ast.arg):
                yield from self._arguments(target, callers, held.place)
            elif value := value_for(target):
                is_unpacked = isinstance(target.parent.node, ast.Tuple) and value.parent == value.statement
                yield Held(
                    value, callers, target.parent.node.elts.index(target.node) if is_unpacked else held.place
                )
                if isinstance(value.node, ast.List):
                    yield from (Held(item, callers, held.place) for item in self._appended(target))
            elif items := getattr(target.parent.node, "iter", None):
                yield Held(target.at(items), callers, held.place)

    def _appended(self, target: Code) -> Iterator[Code]:
        for use in self._program.readers(target):
            if isinstance(use.parent.node, ast.Attribute) and added_to_list(call := use.parent.parent):
                yield call.at(call.node.args[-1])

    def _arguments(self, parameter: Code, callers: tuple[Location, ...], place: int | None) -> Iterator[Held]:
        function = parameter.scope
        callers = tuple(line for line in callers if not is_within(line, function))
        if callers and is_forward(function):
            yield Held(argument_given(self._program, parameter, self._site, callers[0]), callers[1:], place)
            return
        calls = calls_of(self._program, function)
        for call in [each for each in calls if not callers or is_within(callers[0], each)][:_MOST_BRANCHES]:
            yield Held(argument_in(call, parameter), callers[1:], place)
