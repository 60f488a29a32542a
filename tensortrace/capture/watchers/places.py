"""What the user's code around a place says, without a look at any frame."""

from __future__ import annotations

from collections.abc import Iterator

from torch.nn import Module

from tensortrace.capture.recorder.recorder import Recorder
from tensortrace.capture.source.call_tree import CallPoint
from tensortrace.capture.source.code_text import span_of
from tensortrace.capture.source.module_paths import CALL_CODE
from tensortrace.capture.source.notebook_cells import file_of
from tensortrace.capture.source.running_code import definition_of, file_for
from tensortrace.capture.source.user_code import is_user_code
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import File


def line_key(place: CallPoint) -> object:
    """One call can have two places, before and after Python specialises it."""
    return place.context, place.line


def span_key(place: CallPoint) -> object:
    """The same for one expression, where a line has several."""
    spans = place.context.function.spans
    if place.instruction not in spans:
        spans[place.instruction] = span_of(place.context.code, place.instruction)
    return place.context, spans[place.instruction]


def file_line(place: CallPoint) -> tuple[str, int]:
    return file_of(place.context.code), place.line


def is_users(recorder: Recorder, place: CallPoint) -> bool:
    function = place.context.function
    return is_user_code(function.code.co_filename, function.module_name, recorder.user_packages)


def users_places(recorder: Recorder, place: CallPoint | None) -> Iterator[CallPoint]:
    """Innermost first."""
    while place is not None:
        if is_users(recorder, place):
            yield place
        place = place.context.parent


def module_calls(place: CallPoint | None) -> list[CallPoint]:
    """The calls of the modules that a place is in, innermost first."""
    found = []
    while place is not None:
        if place.context.code is CALL_CODE:
            found.append(place)
        place = place.context.parent
    return found


def module_at(call: CallPoint) -> Module | None:
    entered = list(call.context.parent.modules.values()) if call.context.parent else []
    return next(
        (module for reference, inside in entered if inside is call and (module := reference()) is not None),
        None,
    )


def running_functions(recorder: Recorder, place: CallPoint | None) -> Iterator[Code]:
    """The source of each of the user's functions on a stack, or of their module's own statements."""
    return filter(None, (definition_of(each.context.code) for each in users_places(recorder, place)))


def running_files(recorder: Recorder, place: CallPoint) -> set[File]:
    return {file_for(each.context.code) for each in users_places(recorder, place)}
