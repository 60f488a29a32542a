"""Runs the user's code line by line, and notes each array that a line makes and each file that it opens."""

from __future__ import annotations

import math
import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import PurePath
from types import FrameType
from typing import Any

import numpy

from tensortrace.checks.data.statements import Reads, statement_at
from tensortrace.checks.data.traits import Facts
from tensortrace.checks.data.values import Form, leaves
from tensortrace.checks.user_lines import is_users, line_of
from tensortrace.lineage.records import Location

_MOST_LINES = 5_000
_MOST_ELEMENTS = 20_000_000
_MOST_PARTS = 16
_NO_DATA = (".py", ".pyc", ".so", ".pyd")
RETURNED = "return"


@dataclass(eq=False)
class Line:
    """One run of one statement."""

    location: Location
    sources: list[Made] = field(default_factory=list)
    """The values that it reads, and those that the user's functions return to it."""
    attributes: list[tuple[Any, str]] = field(default_factory=list)
    """What it reads of ``self``, each with the object."""
    files: list[str] = field(default_factory=list)
    entries: dict[str, Line] = field(default_factory=dict)
    """The parts of a dict or a tuple that it writes out, each with its own sources."""


@dataclass(eq=False)
class Made:
    name: str
    """A variable with a subscript, such as ``sample["image"]``."""
    facts: Facts
    line: Line


@dataclass
class Watched:
    made: list[Made] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    result: Any = None
    error: Exception | None = None


@dataclass
class _Frame:
    caller: Line | None
    line: Line | None = None
    held: dict[str, tuple[int, Facts]] = field(default_factory=dict)
    makers: dict[str, dict[str, Made]] = field(default_factory=dict)
    """By variable and then by subscript."""


def watch(action: Callable[[], Any]) -> Watched:
    watcher, before = _Watcher(), sys.gettrace()
    sys.settrace(watcher.on_call)
    try:
        watcher.seen.result = action()
    except Exception as error:
        watcher.seen.error = error
    finally:
        sys.settrace(before)
    return watcher.seen


class _Watcher:
    def __init__(self) -> None:
        self.seen = Watched()
        self._stack: list[_Frame] = []

    def on_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        caller = self._stack[-1].line if self._stack else None
        if not is_users(frame) or len(self.seen.lines) > _MOST_LINES:
            names = frame.f_code.co_varnames[: min(frame.f_code.co_argcount, 2)]
            if frame.f_code.co_name.startswith("_"):  # A path may be only half built there.
                names = tuple(name for name in names if name != "self")
            self._note_files([frame.f_locals.get(name) for name in names], caller)
            return None
        state = _Frame(caller)
        self._stack.append(state)
        given = {made.facts: made for made in caller.sources} if caller else {}
        for variable, subscript, identity, facts in _arrays_in(frame.f_locals):
            state.held[variable + subscript] = identity, facts
            if caller:  # A library's transform may stand between the caller's value and this one.
                state.makers.setdefault(variable, {})[subscript] = given.get(facts) or self._made(
                    variable, subscript, facts, caller
                )
        return self._on_line

    def _on_line(self, frame: FrameType, event: str, argument: Any) -> Any:
        state = self._stack[-1]
        if event == "line" and len(self.seen.lines) <= _MOST_LINES:
            whole, entries = statement_at(frame.f_code, frame.f_code.co_filename, frame.f_lineno)
            self._note_changes(frame, state)
            if line_of(frame, whole.line) != (state.line and state.line.location):
                state.line = _line(frame, state, whole)
                state.line.entries = {key: _line(frame, state, reads) for key, reads in entries.items()}
                self.seen.lines.append(state.line)
        elif event == "return":
            self._note_changes(frame, state)
            self._stack.pop()
            for _, subscript, _, facts in _arrays_in({RETURNED: argument}):
                if state.line:
                    made = self._made(RETURNED, subscript, facts, state.line)
                    for line in [state.caller, *state.caller.entries.values()] if state.caller else ():
                        line.sources.append(made)
        return self._on_line

    def _note_changes(self, frame: FrameType, state: _Frame) -> None:
        for variable, subscript, identity, facts in _arrays_in(frame.f_locals) if state.line else ():
            if state.line and state.held.get(variable + subscript) != (identity, facts):
                state.held[variable + subscript] = identity, facts
                state.makers.setdefault(variable, {})[subscript] = self._made(
                    variable, subscript, facts, state.line
                )

    def _made(self, variable: str, subscript: str, facts: Facts, line: Line) -> Made:
        line = next((entry for key, entry in line.entries.items() if subscript.startswith(key)), line)
        self.seen.made.append(made := Made(variable + subscript, facts, line))
        return made

    def _note_files(self, values: list[Any], line: Line | None) -> None:
        for value in values:
            if (
                isinstance(value, str | PurePath)
                and len(path := str(value)) < 1024
                and not path.endswith(_NO_DATA)
                and os.path.isfile(path)
            ):
                for files in (self.seen.files, *([line.files] if line else [])):
                    files += [path] if path not in files else []


def _line(frame: FrameType, state: _Frame, reads: Reads) -> Line:
    sources = [made for name in reads.variables for made in state.makers.get(name, {}).values()]
    owner = frame.f_locals.get("self")
    return Line(line_of(frame, reads.line), sources, [(owner, name) for name in reads.attributes])


def _arrays_in(variables: dict[str, Any]) -> Iterator[tuple[str, str, int, Facts]]:
    for variable, value in list(variables.items()):
        parts = [] if variable == "self" else list(leaves(value))
        for subscript, part in parts if len(parts) <= _MOST_PARTS or variable == RETURNED else ():
            try:
                is_small = (
                    math.prod(getattr(part, "shape", None) or [len(part) if isinstance(part, list) else 1])
                    <= _MOST_ELEMENTS
                )
                facts = Facts.of(part) if is_small and not _is_unread_picture(part) else _picture_facts(part)
            except Exception:  # It only looks like an array, or it is a file that has been closed.
                continue
            if facts and (facts.form.dtype or facts.form.type in ("list", "None")):
                yield variable, subscript, id(part), facts


def _is_unread_picture(value: Any) -> bool:
    """To decode it here would change what the next line does, and where a damaged file raises."""
    return type(value).__module__.startswith("PIL.") and bool(getattr(value, "tile", None))


def _picture_facts(value: Any) -> Facts | None:
    if not _is_unread_picture(value):
        return None
    mode = sys.modules["PIL.ImageMode"].getmode(value.mode)
    shape = (value.height, value.width, *([len(mode.bands)] if len(mode.bands) > 1 else []))
    return Facts(Form("Image", numpy.dtype(mode.typestr).name, shape))
