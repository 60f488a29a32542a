"""A failure while its traceback is alive: the frames, the living tensors and the user's source."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from torch import Tensor

from tensortrace.capture.postmortem.frame_values import locals_of
from tensortrace.capture.postmortem.tracebacks import TracebackEntry
from tensortrace.capture.recorder.recorder import Recorder
from tensortrace.capture.source.program_text import running
from tensortrace.capture.source.running_code import code_at, file_for
from tensortrace.capture.source.user_code import is_user_code
from tensortrace.lineage.errors import complaint_in
from tensortrace.lineage.records import Location, Version
from tensortrace.lineage.shared_memory import SharedMemory
from tensortrace.lineage.store.packing import SITE, pack_version
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import File

_MOST_FILES = 300


class Executing(NamedTuple):
    code: Code
    is_users: bool


class Scene:
    def __init__(
        self,
        recorder: Recorder,
        error: BaseException,
        steps: Sequence[TracebackEntry],
        own: Sequence[TracebackEntry],
        op_id: int,
    ) -> None:
        self.recorder, self.error, self.steps, self.own = recorder, error, steps, own
        self.complaint = complaint_in(str(error))
        self.ops = recorder.operations()
        self.op = self.ops[op_id]
        self.memory = SharedMemory(self.ops)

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

    def stack_of(self, op_id: int) -> Iterator[Executing]:
        """What each frame was running at an operation, innermost first."""
        record, packages = self.recorder.store.records.get(op_id), self.recorder.user_packages
        place = self.recorder.places.by_number.get(record[SITE]) if type(record) is tuple else None
        while place is not None:
            function = place.context.function
            if code := code_at(function.code, place.instruction, function.cell):
                yield Executing(code, is_user_code(function.code.co_filename, function.module_name, packages))
            place = place.context.parent

    @cached_property
    def modules(self) -> list[Code]:
        """The cells that have run, newest first, and the user's files that ran an operator or failed."""
        sources = running(self.recorder.user_packages)
        found = [File(cell, sources.text(cell.file)) for cell in reversed(sources.cells())]
        functions = dict.fromkeys(
            place.context.function for place in list(self.recorder.places.by_number.values())
        )
        codes = [step.frame.f_code for step in reversed(self.own)] + [
            function.code
            for function in functions
            if is_user_code(function.code.co_filename, function.module_name, self.recorder.user_packages)
        ]
        files = map(file_for, {code.co_filename: code for code in codes}.values())
        found += [file for file in files if file.location.cell is None]
        main = vars(sys.modules["__main__"]).get("__file__")
        # A DataLoader's worker may have run none of the script.
        if not codes and type(main) is str and is_user_code(main, "__main__"):
            found.append(File(Location(main, 1), sources.text(main)))
        return [Code(file, file.tree) for file in found[:_MOST_FILES]]
