"""Follows tensors and errors across the replicas of ``nn.DataParallel``.

Its copies between GPUs are made in C++, where no mode sees them. Each is recorded as the ordinary operations
that would do the same, so diagnosis needs no rule of its own for them.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from inspect import getattr_static
from typing import Any, TypeAlias

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling

from tensortrace.capture.hooks.wrap import stand_in_for
from tensortrace.capture.mode import mode_stack, private_names
from tensortrace.capture.mode.dynamo_skip import transparent
from tensortrace.capture.postmortem import examine, tracebacks
from tensortrace.capture.recorder import metadata
from tensortrace.capture.recorder.recorder import Failed, Recorder, marks_of
from tensortrace.capture.source.call_tree import CallPoint
from tensortrace.lineage.store.packing import SEQUENCE, Packed
from tensortrace.support import internal_errors
from tensortrace.support.patching import Patches, hide_frame, require

Note: TypeAlias = Callable[[Recorder, CallPoint, Sequence[Any], Any], None]
"""Takes the arguments and the result of one copy."""


def install_copies(patches: Patches, recorder: Recorder) -> None:
    functions = private_names.find("torch.nn.parallel._functions")
    for name, note in (("Scatter", _note_scatter), ("Gather", _note_gather), ("Broadcast", _note_broadcast)):
        copy = require(functions, name)
        patches.set(copy, "apply", _recorded(recorder, getattr_static(copy, "apply"), note))


def _recorded(recorder: Recorder, method: Any, note: Note) -> Any:
    @transparent
    def copy_and_note(cls: type, *args: Any) -> Any:
        apply = method.__get__(None, cls)
        is_recorded = not is_dynamo_compiling() and recorder.is_listening()
        if not (call := stand_in_for(recorder, sys._getframe(1)) if is_recorded else None):
            return apply(*args)
        try:
            # A rehearsal copies in Python. With the recorder off, its records are those of a real GPU.
            result = mode_stack.call_without(recorder.mode, call, apply, args, None)
        except BaseException as error:
            hide_frame(error)
            hide_frame(error)
            if note is _note_gather and isinstance(error, RuntimeError):
                with internal_errors.contained(), recorder.paused():
                    place = recorder.mode.locate(sys._getframe(1))
                    recorder.note_failure(error, "comm.gather", place, recorder.pack(args[2:], place), ())
            raise
        with internal_errors.contained(), recorder.paused():
            note(recorder, recorder.mode.locate(sys._getframe(1)), args, result)
            recorder.fold_if_due(recorder.next_id())
        return result

    return classmethod(copy_and_note)


def _note_scatter(
    recorder: Recorder, place: CallPoint, args: Sequence[Any], pieces: Sequence[Tensor]
) -> None:
    devices, sizes, dim, whole = args
    source = recorder.version_of(whole, place)
    metas = tuple((source[2][0], *metadata.read(piece)[1:]) for piece in pieces)
    name, parts = ("chunk", len(devices)) if sizes is None else ("split", (SEQUENCE, *sizes))
    cut = recorder.write(name, place.number, (source, parts, dim), pieces, outputs=metas)
    for number, piece in enumerate(pieces):
        if metadata.read(piece) != metas[number]:
            recorder.write("to", place.number, ((cut, number, metas[number]), piece.device), (piece,))


def _note_gather(recorder: Recorder, place: CallPoint, args: Sequence[Any], joined: Tensor) -> None:
    device, moved = metadata.read(joined)[0], list[Packed]()
    for piece in recorder.pack_many(args[2:], place):
        meta = (device, *piece[2][1:])
        if meta != piece[2]:
            # The result stands in for the moved piece, which is gone, so that the record has its gradient.
            values = (piece, torch.device(device))
            piece = recorder.write("to", place.number, values, (joined,), outputs=(meta,)), 0, meta
        moved.append(piece)
    name = "cat" if moved[0][2][2] else "stack"
    recorder.write(name, place.number, ((SEQUENCE, *moved), args[1]), (joined,))


def _note_broadcast(
    recorder: Recorder, place: CallPoint, args: Sequence[Any], copies: Sequence[Tensor]
) -> None:
    sources = recorder.pack_many(args[1:], place)
    for number, copy in enumerate(copies):
        if copy is not args[1 + (position := number % len(sources))]:
            recorder.write("to", place.number, (sources[position], copy.device), (copy,))


def install_errors(patches: Patches, recorder: Recorder) -> None:
    """A replica's error is turned into text, and the main thread raises a new one with no cause."""
    wrapper = require(private_names.find("torch._utils"), "ExceptionWrapper")
    wrap, reraise = wrapper.__init__, require(wrapper, "reraise")
    errors: dict[int, BaseException] = {}
    """They wait only until the other replicas have ended. To examine one sooner would race with those."""

    def wrap_and_keep(self: Any, *args: Any, **kwargs: Any) -> None:
        with internal_errors.contained():
            if (error := sys.exception()) and str(kwargs.get("where")).startswith("in replica"):
                tracebacks.tidy(error)
                errors[id(self)] = error
        wrap(self, *args, **kwargs)

    def examine_and_reraise(self: Any) -> None:
        failure = None
        with internal_errors.contained():
            try:
                if id(self) in errors and recorder.is_listening():
                    failure = examine.examine(recorder, errors[id(self)])
            finally:
                errors.clear()
        try:
            reraise(self)
        except BaseException as error:
            hide_frame(error)
            if failure:
                recorder.failures.append(Failed(marks_of(error), None, examined=failure, is_replicas=True))
            raise

    patches.on_undo(errors.clear)
    patches.set(wrapper, "__init__", wrap_and_keep)
    patches.set(wrapper, "reraise", examine_and_reraise)
