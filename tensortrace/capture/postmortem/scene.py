"""A failure while its traceback is alive: the frames, the living tensors and the user's source."""

from __future__ import annotations

import ast
import linecache
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from torch import Tensor

from tensortrace.capture.postmortem.frame_values import locals_of
from tensortrace.capture.postmortem.tracebacks import Step
from tensortrace.capture.recorder.recorder import Recorder
from tensortrace.capture.source.notebook_cells import line_in_cell
from tensortrace.capture.source.program_text import running
from tensortrace.capture.source.syntax import Source, source_for
from tensortrace.capture.source.user_code import is_user_code, location_in
from tensortrace.lineage.records import Location, Version
from tensortrace.lineage.store.packing import SITE, pack_version

_MOST_FILES = 300


class Spot(NamedTuple):
    """A node of some file's syntax."""

    home: Location
    """Any line of its file or cell."""
    source: Source
    node: ast.AST
    is_users: bool = True

    @property
    def scope(self) -> ast.AST:
        """The function or module that it stands in."""
        return next(reversed(self.source.around(self.node)), self.node)

    @property
    def location(self) -> Location:
        names, node = [], self.node
        while (node := self.source.parents.get(node)) is not None:  # type: ignore[assignment]
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                names.append(node.name)
        line = getattr(self.node, "lineno", 1)
        function, number = ".".join(reversed(names)), line_in_cell(self.home.file, line)
        return replace(self.home, line=number, function=function, source=self.source.line(line))

    def at(self, node: ast.AST) -> Spot:
        return self._replace(node=node)


class Scene:
    def __init__(
        self, recorder: Recorder, error: BaseException, steps: Sequence[Step], own: Sequence[Step], op_id: int
    ) -> None:
        self.recorder, self.error, self.steps, self.own = recorder, error, steps, own
        self.ops = recorder.operations()
        self.op = self.ops[op_id]

    def tensor(self, version: Version) -> Tensor | None:
        """The tensor, if it is alive and has not been written to since."""
        return self._living.get(pack_version(version))

    @cached_property
    def _living(self) -> dict[object, Tensor]:
        return {version: tensor for tensor, version in self.recorder.tensors.living()}

    def in_reach(self) -> list[Any]:
        """The variables of the running frames, innermost first, and then the user's globals."""
        found = [value for step in reversed(self.steps) for value in locals_of(step.frame).values()]
        found += [value for step in self.own for value in list(step.frame.f_globals.values())]
        return list({id(value): value for value in found}.values())

    def stack_of(self, op_id: int) -> Iterator[Spot]:
        """What each frame was running at an operation, innermost first."""
        record, packages = self.recorder.store.records.get(op_id), self.recorder.user_packages
        place = self.recorder.places.by_number.get(record[SITE]) if type(record) is tuple else None
        while place is not None:
            function = place.context.function
            source = source_for(function.code)
            if node := source.node_at(function.code, place.instruction):
                is_users = is_user_code(function.code.co_filename, function.module_name, packages)
                yield Spot(location_in(function.code, 1, function.cell), source, node, is_users)
            place = place.context.parent

    @cached_property
    def files(self) -> list[Spot]:
        """The cells that have run, newest first, and the user's files that ran an operator or failed."""
        found = [(cell, Source("".join(linecache.getlines(cell.file)))) for cell in running(()).cells()[::-1]]
        functions = dict.fromkeys(
            place.context.function for place in list(self.recorder.places.by_number.values())
        )
        codes = [step.frame.f_code for step in reversed(self.own)] + [
            function.code
            for function in functions
            if is_user_code(function.code.co_filename, function.module_name, self.recorder.user_packages)
        ]
        for code in {code.co_filename: code for code in codes}.values():
            if (home := location_in(code, 1)).cell is None:
                found.append((home, source_for(code)))
        main = vars(sys.modules["__main__"]).get("__file__")
        # A DataLoader's worker may have run none of the script.
        if not codes and type(main) is str and is_user_code(main, "__main__"):
            found.append((Location(main, 1), Source("".join(linecache.getlines(main)))))
        return [Spot(home, source, source.whole) for home, source in found[:_MOST_FILES]]
