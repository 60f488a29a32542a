"""Follows an object back through assignments, arguments and returns.

The source says where a name got its value, and the living objects say which function a line called. Where
the source allows several ways, all are kept that can give an object of this sort.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

from tensortrace.capture.postmortem.frame_values import attribute_of
from tensortrace.capture.postmortem.objects import handovers, loaded
from tensortrace.capture.postmortem.objects.callees import Callee, callee_for, callees_of
from tensortrace.capture.postmortem.objects.culprits import parts_of
from tensortrace.capture.postmortem.objects.results import can_give
from tensortrace.capture.postmortem.objects.runs import Run, Runs
from tensortrace.capture.postmortem.objects.values import (
    in_class,
    is_only_of_tensors,
    is_torchs,
    peek,
    sort_of,
)
from tensortrace.capture.postmortem.tracebacks import TracebackEntry
from tensortrace.capture.recorder.recorder import Recorder
from tensortrace.capture.source.continuation import continuation
from tensortrace.capture.source.program_text import running
from tensortrace.lineage.objects import CalleeSort, How, Link, Sort, Way
from tensortrace.syntax.assignments import added_to_list, targets_of
from tensortrace.syntax.bindings import Path, bound_to, item_of, path_text, unpacked_by
from tensortrace.syntax.code import Code, code_in
from tensortrace.syntax.endings import can_fall_through, returns_of
from tensortrace.syntax.files import NoEdit, required
from tensortrace.syntax.program import Program
from tensortrace.syntax.values import calls_of

_LONGEST_WAY = 24
_MOST_LINKS = 400
_MOST_WAYS = 6
_ADDABLE = (None, "array", "list", "number", "string", "tensor", "tuple")


class Follower:
    """Each ``path`` leads from the expression at hand to the object, and each ``way`` is the links so far."""

    def __init__(
        self,
        recorder: Recorder,
        steps: Sequence[TracebackEntry],
        own: Sequence[TracebackEntry],
        sort: Sort | None,
    ) -> None:
        """``sort`` is None for an object of which nothing is known."""
        self._recorder, self._packages, self._sort = recorder, recorder.user_packages, sort
        self._program = Program(running(self._packages))
        self._runs = Runs(self._program, steps, own)
        self._links_left = _MOST_LINKS
        self.met_tensors = False
        """Whether the way led through a layer or a loader, or a call that was given a tensor."""

    def from_use(self, code: Code, path: Path, parameter: str, positions: tuple[str, ...]) -> tuple[Way, ...]:
        """``code`` is on the user's failing line, which passed it for ``parameter`` if there is one."""
        with suppress(NoEdit):
            how: How = "passed" if parameter else "used"
            return self._few(self._hand(how, *self._runs.failing(code), path, (), parameter, positions))
        return ()

    def from_unpacking(self, target: Code) -> tuple[Way, ...]:
        with suppress(NoEdit):
            return self._few(self._bound(*self._runs.failing(target), (), ()))
        return ()

    def from_layer(self, layer: Any) -> tuple[Way, ...]:
        return self._few(self._result_of_layer(layer, (), ()))

    def from_setting(self, kind: type, setting: str) -> tuple[Way, ...]:
        """For a layer that holds a float. Any line that builds one of its class may have built it."""
        constructor = in_class(kind, "__init__").__code__
        positions = constructor.co_varnames[1 : constructor.co_argcount]
        ways: list[Way] = []
        for call in self._program.calls(kind.__name__) if setting in positions else ():
            with suppress(NoEdit):
                given = required(call.argument(positions.index(setting), setting))
                for part in parts_of(given):
                    ways += self._hand("passed", part, Run(call.scope, {}), (), (), setting, positions)
        makers = ((way, code_in(f"({way[-1].expression})")) for way in ways)
        return self._few(way for way, made in makers if _may_be_fraction(made))

    def _few(self, ways: Iterator[Way]) -> tuple[Way, ...]:
        """None at all if there are too many to list, since a part of them might be taken for all."""
        by_maker = {(way[-1], way[-2:-1]): way for way in reversed(list(ways))}
        return tuple(islice(reversed(by_maker.values()), _MOST_WAYS)) if self._links_left > 0 else ()

    def _hand(
        self,
        how: How,
        code: Code,
        run: Run,
        path: Path,
        way: Way,
        name: str = "",
        positions: tuple[str, ...] = (),
    ) -> Iterator[Way]:
        """Add a link for an expression, and go on to where that had the object from."""
        while path and (part := item_of(code, path[0], self._stays_as_written(code))):
            code, path = part, path[1:]
        if isinstance(code.node, ast.IfExp):
            for branch in (code.node.body, code.node.orelse):
                yield from self._hand(how, code.at(branch), run, path, way, name, positions)
            return
        callees = callees_of(code, run.names, self._packages)
        for callee in callees:
            link = replace(
                _link(how, code, name, path, callee.name, callee.sort),
                parameters=positions,
                calls_others=len(callees) > 1,
            )
            if link in way or not (path or can_give(code, callee, self._sort)):
                continue
            self._links_left -= 1
            try:
                required(self._links_left > 0 and len(way) < _LONGEST_WAY)
                earlier = list(self._source_of(code, callee, run, path, (*way, link)))
            except NoEdit:
                earlier = [(*way, link)]
            yield from earlier

    def _stays_as_written(self, display: Code) -> bool:
        """A list or a dict that a variable holds may have been changed since."""
        targets = targets_of(display)
        with suppress(NoEdit):
            uses = [each.parent.node for target in targets for each in self._program.readers(target)]
            return not any(
                isinstance(use, ast.Attribute) or isinstance(getattr(use, "ctx", 0), ast.Store)
                for use in uses
            )
        return False

    def _source_of(self, code: Code, callee: Callee, run: Run, path: Path, way: Way) -> Iterator[Way]:
        """It raises NoEdit where the way ends."""
        match code.node:
            case ast.Subscript(whole, ast.Constant(int() | str() as key)):
                for each in callees_of(code.at(whole), run.names, self._packages):
                    yield from self._source_of(code.at(whole), each, run, (key, *path), way)
            case ast.Name() | ast.Attribute():
                definitions = required(self._program.definitions(code))
                required(
                    all(isinstance(each.node, ast.Name | ast.Attribute | ast.arg) for each in definitions)
                )
                for target in reversed(definitions):
                    home = self._runs.home_of(target, run, is_of_self=isinstance(code.node, ast.Attribute))
                    follow = self._argument if isinstance(target.node, ast.arg) else self._bound
                    yield from follow(target, home, path, way)
            case ast.Call() if code.called in ("next", "__next__"):
                yield from self._from_loader(code, run, path, way[:-1], way[-1])
            case ast.Call(_, given):
                self.met_tensors |= (
                    bool(callee.kind) or is_only_of_tensors(code.called) or "torch" in code.words
                )
                self.met_tensors |= any(is_torchs(peek(each, run.names)) for each in given)
                yield from self._returned(callee, (code, run), path, way)
            case ast.BinOp(left, sign, right) if self._sort == "number" and not isinstance(sign, ast.Div):
                floats = [each for each in (left, right) if type(peek(each, run.names)) is float]
                required(len(floats) == 1)
                yield from self._source_of(code.at(floats[0]), Callee(), run, path, way)
            case _:
                raise NoEdit

    def _bound(self, target: Code, run: Run, path: Path, way: Way) -> Iterator[Way]:
        statement, value, places = bound_to(target)
        path, name = (*places, *path), target.one_line
        if isinstance(statement.node, ast.For | ast.comprehension):
            inner, within = unpacked_by(value, path)
            link = _link("looped", value, name, path, inner.called)
            try:
                yield from self._from_loader(inner, run, within, way, link)
            except NoEdit:
                yield (*way, link)
        elif isinstance(statement.node, ast.AugAssign):
            if self._sort == "list" and isinstance(target.node, ast.Name):
                yield from self._hand("assigned", target, run, path, way, name)
            elif self._sort in _ADDABLE:
                yield (*way, _link("assigned", statement, name))
        elif places and self._sort == "string" and sort_of(peek(value.node, run.names)) == "dict":
            yield (*way, _link("assigned", value, name, path, sort="dict"))
        elif path and value.text == "[]":
            adding = (
                each.parent.parent for each in self._program.readers(target) if each.parent.parent.called
            )
            for call in required(
                [each for each in adding if each.called == "append" and added_to_list(each)]
            ):
                yield from self._hand("assigned", call.at(call.node.args[0]), run, path[1:], way, name)
        else:
            yield from self._hand("assigned", value, run, path, way, name)

    def _from_loader(self, source: Code, run: Run, path: Path, way: Way, link: Link) -> Iterator[Way]:
        required(source.called not in ("enumerate", "zip"))
        collate = callee_for(attribute_of(peek(source.node, run.names), "collate_fn"), self._packages)
        if collate.function:
            self.met_tensors = True
            yield from list(
                self._returned(
                    collate,
                    None,
                    path,
                    (*way, replace(link, callee="", callee_sort="loader", item=path_text(path))),
                )
            )
            return
        batch = required(loaded.batch_taken_by(source, self._recorder.operations(), self._recorder.next_id()))
        self.met_tensors = True
        has_keys = any(column.key.startswith('["') for column in batch.columns)
        if has_keys and path and isinstance(path[0], int):
            yield (*way, replace(link, item=path_text(path), callee="", callee_sort="dict"))
            return
        way = (*way, replace(link, item=path_text(path), callee=batch.dataset, callee_sort="loader"))
        site = loaded.site_of_entry(batch, path_text(path), run.names, self._packages)
        yield (*way, Link("sampled", site.location, site.expression)) if site and site.location else way
        for line in site.callers if site else ():
            yield (*way, Link("sampled", line))

    def _argument(self, parameter: Code, run: Run, path: Path, way: Way) -> Iterator[Way]:
        function, name = parameter.scope, parameter.node.arg
        if run.depth is not None:
            call, caller, between = self._runs.caller_of(run.depth)
            required(all(map(handovers.passes_arguments_on, between)))
            if before := handovers.layer_before(between):
                yield from self._result_of_layer(before[0], path, way)
                return
            calls = [(call, caller)]
        elif run.called_by:
            calls = [run.called_by]
        else:
            calls = [
                (each, self._runs.home_of(each, run)) for each in required(calls_of(self._program, function))
            ]
        signature = function.node.args
        required(parameter.node not in (signature.vararg, signature.kwarg))
        names = tuple(each.arg for each in (*signature.posonlyargs, *signature.args))
        for call, caller in calls:
            required(isinstance(call.node, ast.Call))
            gives_self = call.called == "__init__" and "self" in map(ast.unparse, call.node.args[:1])
            positions = names[1:] if names[:1] in (("self",), ("cls",)) and not gives_self else names
            required(name in positions or name not in names)
            if given := call.argument(positions.index(name) if name in positions else None, name):
                yield from self._hand("passed", given, caller, path, way, name, positions)
            else:
                required(all(keyword.arg for keyword in call.node.keywords))
                if path or can_give(_default_of(parameter), Callee(), self._sort):
                    yield (*way, _link("omitted", call, name))

    def _result_of_layer(self, layer: Any, path: Path, way: Way) -> Iterator[Way]:
        """For one in a Sequential, which no line of the user's calls."""
        self.met_tensors = True
        callee = callee_for(layer, self._packages)
        with suppress(NoEdit):
            yield from list(self._returned(callee, None, path, way))
            return
        built = self._program.calls(callee.name)
        # One that is given a name of its own is most likely called by that name.
        for call in [each for each in built if not isinstance(each.parent.node, ast.Assign)] or built:
            yield (*way, _link("layer before", call, "", path, callee.name, callee.sort))

    def _returned(self, callee: Callee, call: tuple[Code, Run] | None, path: Path, way: Way) -> Iterator[Way]:
        function = required(callee.function)
        run = self._runs.returned(function, callee.owner, call)
        required(not run.scope.inside(ast.Yield, ast.YieldFrom))
        self.met_tensors |= "torch" in run.scope.words
        name, may_be_none = (
            function.__qualname__.rpartition("<locals>.")[2],
            self._sort == "none" and not path,
        )
        for each in returns_of(run.scope):
            if each.node.value:
                yield from self._hand("returned", each.at(each.node.value), run, path, way, name)
            elif may_be_none:
                yield (*way, _link("no return", each, name))
        if may_be_none and can_fall_through(run.scope):
            yield (
                *way,
                replace(_link("no return", run.scope.at(run.scope.node.body[-1]), name), expression=""),
            )


def _may_be_fraction(code: Code) -> bool:
    return bool(code.inside(ast.Div)) or any(
        type(each.node.value) is float for each in code.inside(ast.Constant)
    )


def _default_of(parameter: Code) -> Code:
    signature = parameter.parent.node
    by_position = zip(
        reversed(signature.posonlyargs + signature.args), reversed(signature.defaults), strict=False
    )
    defaults = dict([*by_position, *zip(signature.kwonlyargs, signature.kw_defaults, strict=True)])
    return parameter.at(required(defaults.get(parameter.node)))


def _link(how: How, code: Code, name: str, path: Path = (), callee: str = "", sort: CalleeSort = "") -> Link:
    location = replace(code.location, continued=continuation(code.file.lines[code.node.lineno - 1 :]))
    return Link(
        how, location, code.one_line, name, path_text(path), callee, sort, column=code.node.col_offset
    )
