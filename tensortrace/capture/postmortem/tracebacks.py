"""Reads tracebacks, and takes out the frames that a function mode adds to them."""

from __future__ import annotations

from collections.abc import Iterator
from types import FrameType, TracebackType
from typing import NamedTuple

from tensortrace.capture.mode.debuggers import STAND_IN_NAME
from tensortrace.capture.mode.dispatcher import failed_calls
from tensortrace.capture.source import code_text
from tensortrace.capture.source.running_code import code_at
from tensortrace.capture.source.user_code import is_user_code
from tensortrace.support.internal_errors import OWN_FOLDER
from tensortrace.syntax.code import Code

_DISPATCHER = "handle_torch_function"


class TracebackEntry(NamedTuple):
    """One frame of a traceback, at the instruction that raised."""

    frame: FrameType
    instruction: int
    line: int

    @property
    def code(self) -> Code | None:
        return code_at(self.frame.f_code, self.instruction)


def steps_of(error: BaseException) -> list[TracebackEntry]:
    return [_step(entry) for entry in _without_ours(error.__traceback__)]


def steps_within(cause: BaseException, error: BaseException) -> list[TracebackEntry]:
    """A cause's traceback begins where it was caught. The frames above that are in the error's."""
    inner, outer = steps_of(cause), steps_of(error)
    frames = [step.frame for step in outer]
    is_inside = cause is not error and inner and inner[0].frame in frames
    return outer[: frames.index(inner[0].frame)] + inner if is_inside else inner


def _step(entry: TracebackType) -> TracebackEntry:
    frame, code = entry.tb_frame, entry.tb_frame.f_code
    if is_user_code(code.co_filename, str(frame.f_globals.get("__name__"))):
        code_text.note(code, frame.f_globals)
    return TracebackEntry(frame, entry.tb_lasti, code_text.line_of(code, entry.tb_lasti, entry.tb_lineno))


def causes_of(error: BaseException) -> Iterator[BaseException]:
    """An error, and those that it was explicitly raised from."""
    seen: set[int] = set()
    current: BaseException | None = error
    while current is not None and id(current) not in seen:
        seen.add(id(current))
        yield current
        current = current.__cause__


def tidy(error: BaseException) -> None:
    """Make a traceback read as it would untraced. Its first entry stays, since others may refer to it."""
    for cause in _printed_with(error):
        if cause.__traceback__ is not None:
            entries = [cause.__traceback__, *_without_ours(cause.__traceback__.tb_next)]
            for entry, following in zip(entries, [*entries[1:], None], strict=True):
                entry.tb_next = following


def _printed_with(error: BaseException) -> list[BaseException]:
    found = {id(error): error}
    queue = [error]
    for current in queue:
        members = current.exceptions if isinstance(current, BaseExceptionGroup) else ()
        for other in (current.__cause__, current.__context__, *members):
            if other is not None and id(other) not in found:
                found[id(other)] = other
                queue.append(other)
    return queue


def _without_ours(trace: TracebackType | None) -> list[TracebackType]:
    kept: list[TracebackType] = []
    entered_twice = False
    while trace is not None:
        code = trace.tb_frame.f_code
        if entered_twice and code.co_name not in ("__torch_function__", _DISPATCHER):
            # A function written in Python runs up to the dispatcher, and then again from its start.
            if kept[-1].tb_frame.f_code.co_name == _DISPATCHER:
                kept.pop()
            first = [
                n for n, entry in enumerate(kept) if entry.tb_frame.f_code is code and n >= len(kept) - 2
            ]
            del kept[first[-1] if first else len(kept) :]
        if code.co_name == STAND_IN_NAME or code.co_filename.startswith(OWN_FOLDER):
            entered_twice = False
        else:
            kept.append(trace)
            entered_twice = code.co_name == _DISPATCHER or (code, trace.tb_lasti) in failed_calls
        trace = trace.tb_next
    return kept
