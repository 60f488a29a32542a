"""What is known about one code object, wherever it is called from."""

from __future__ import annotations

from collections.abc import Callable
from inspect import CO_ASYNC_GENERATOR, CO_COROUTINE, CO_GENERATOR
from types import FrameType, FunctionType
from typing import Any, TypeAlias

from tensortrace.capture.mode.debuggers import STAND_IN_NAME, would_stop_in_stand_ins
from tensortrace.capture.source import code_text
from tensortrace.capture.source.notebook_cells import cell_of, file_of
from tensortrace.capture.source.user_code import is_user_code
from tensortrace.lineage.records import Location

StandIn: TypeAlias = Callable[[Any, Any, Any], Any]
"""Calls a function as if from one line of the user's, so that its warnings point there."""

_RESUMABLE = CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR
_CALL = compile("lambda f, args, kwargs: f(*args, **kwargs) if kwargs else f(*args)", "", "eval").co_consts[0]

_warnings_shown: dict[str, dict[Any, Any]] = {}
"""By name, for modules that have no registry yet. Adding one would break a loop over ``globals()``."""


class CodeInfo:
    __slots__ = ("_globals", "cell", "code", "has_one_caller", "locations", "module_name", "spans", "spots")

    def __init__(self, frame: FrameType) -> None:
        self.code = frame.f_code
        self.module_name = str(frame.f_globals.get("__name__", ""))
        self.cell = cell_of(file_of(self.code))
        if is_user_code(self.code.co_filename, self.module_name):
            code_text.note(self.code, frame.f_globals)
        self.has_one_caller = not self.code.co_flags & _RESUMABLE  # Anybody may resume a generator.
        self.spots: dict[int, tuple[int, StandIn]] = {}
        """The line and the stand-in of each instruction met so far."""
        self.spans: dict[int, code_text.Span] = {}
        """By instruction, as first found. They tell expressions apart, and do not follow an edit."""
        self.locations: dict[int, Location] = {}
        """By line, those that have been asked for."""
        registry = frame.f_globals.get("__warningregistry__")
        if registry is None:
            registry = _warnings_shown.setdefault(self.module_name, {})
        # Not the frame's own globals, which hold tensors.
        self._globals = {
            "__name__": self.module_name,
            "__builtins__": frame.f_builtins,
            "__warningregistry__": registry,
        }

    def spot(self, instruction: int) -> tuple[int, StandIn]:
        line = next(filter(lambda span: instruction < span[1], self.code.co_lines()))[2] or 0
        file = STAND_IN_NAME if would_stop_in_stand_ins() else self.code.co_filename
        code = _CALL.replace(co_filename=file, co_firstlineno=line, co_name=STAND_IN_NAME)
        spot = self.spots[instruction] = (line, FunctionType(code, self._globals))
        return spot
