"""The function mode, with the handler that is the reference for the compiled one."""

from __future__ import annotations

from functools import partial
from sys import _getframe
from types import FrameType
from typing import Any

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling
from torch.overrides import TorchFunctionMode

from tensortrace.capture.handler import compiled, direct_calls
from tensortrace.capture.handler.writes import Writes
from tensortrace.capture.mode import composites, dispatcher, mode_stack, originals, tensor_likes
from tensortrace.capture.mode.debuggers import STAND_IN_NAME
from tensortrace.capture.mode.dynamo_skip import uncompiled
from tensortrace.capture.mode.private_names import is_tracing
from tensortrace.capture.recorder import functorch, metadata, op_flags
from tensortrace.capture.recorder.arguments import KEPT, LONGEST_SIZES, SEQUENCES
from tensortrace.capture.recorder.op_flags import QUERY, OpFlags
from tensortrace.capture.recorder.recorder import Recorder
from tensortrace.capture.source.call_tree import CallNode, CallPoint
from tensortrace.capture.watchers.tracker import SilentChecks, WatchedCall
from tensortrace.capture.watchers.training import TrainingWatchers
from tensortrace.lineage.store.packing import OUTPUTS
from tensortrace.support import internal_errors
from tensortrace.support.handler_choice import takes_direct_calls
from tensortrace.support.internal_errors import OWN_FOLDER

_PLAIN_TYPES = frozenset({Tensor, torch.nn.Parameter})
_NO_TENSORS = frozenset({type(None), float, int, bool, str})


class RecordingMode(TorchFunctionMode):
    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        self.checks = SilentChecks(recorder)
        self.watchers = TrainingWatchers(recorder)
        self.enabled = False
        self.known_flags: dict[Any, OpFlags] = {}
        self.compiled: Any = None
        """The compiled handler, while it records."""
        self.intercepting: Any = None
        """The same, if it may take direct calls."""
        self._writes = Writes(recorder)
        self._places = recorder.places
        self._entries = recorder.tensors.plain
        self._records = recorder.store.records

    def enable(self, enabled: bool) -> None:
        """A mode that is off knows no flags, which spares the hot path a test."""
        self.enabled, self.known_flags = enabled, op_flags.known if enabled else {}
        for name in ("__torch_function__", "locate", "note_result"):
            vars(self).pop(name, None)
        if self.compiled:
            self.compiled.release()
        self.compiled = handler = compiled.handler_for(self) if enabled else None
        dispatcher.compiled = handler
        if handler:
            # PyTorch looks the handler up on the instance.
            vars(self).update(
                __torch_function__=handler, locate=handler.locate, note_result=handler.note_result
            )
        self.intercepting = handler if takes_direct_calls() else None
        if self.intercepting:
            for function in list(op_flags.known):
                direct_calls.intercept(handler, function)

    def locate(self, frame: FrameType) -> CallPoint:
        return self._places.locate(frame)

    @uncompiled
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if is_dynamo_compiling():
            return func(*args, **(kwargs or {}))
        place: Any = None
        try:
            try:
                flags: Any = self.known_flags[func]
            except (KeyError, TypeError):
                flags = None  # An interrupt during a call in here would show this error as its context.
            if flags is None:
                if _getframe(1).f_code not in dispatcher.CODES:
                    func = originals.builtin_behind(func)
                flags = self._flags_for(func)
            if flags is not QUERY and not (
                flags.may_do_nothing and kwargs and _is_idle_dropout(args, kwargs)
            ):
                frame = _getframe(1)
                context: Any = frame.f_trace
                if type(context) is not CallNode or (place := context.places.get(frame.f_lasti)) is None:
                    place = self._places.locate(frame)
                del frame
                if types and (overrides := tensor_likes.overrides_of(types)):
                    func = tensor_likes.Overridden(
                        self, func, types, overrides, place.call, kwargs is not None
                    )
                    flags = op_flags.OVERRIDDEN
                elif flags.needs_preparing or (kwargs and _needs_preparing(kwargs)):
                    func, kwargs = self._prepare(flags, place, func, args, kwargs)
        except Exception as error:
            internal_errors.report(error)

        try:
            if place is None:
                return func(*args, **kwargs) if kwargs else func(*args)
            if flags.never_warns and not (types or kwargs):
                result = func(*args)
            else:
                stand_in = place.call
                result = stand_in(func, args, kwargs)
        except BaseException as error:
            self.note_failure(error, func, args, kwargs, _getframe(1))
            raise

        try:
            if not is_tracing():  # Reading a size would add to TorchScript's graph.
                self.note_result(flags, place, args, kwargs, result)
        except Exception as error:
            internal_errors.report(error)
        return result

    def note_result(self, flags: OpFlags, place: CallPoint, args: Any, kwargs: Any, result: Any) -> None:
        if flags.may_write and args and not kwargs and self._writes.note(flags, place, args, result):
            return
        kind = type(result)
        if kind is float and result == result and flags.is_watched and not _needs_gradient(args[0]):
            return
        entries, recorder, outputs = self._entries, self.recorder, None
        if is_plain := flags.is_plain and kind in _PLAIN_TYPES:
            if flags.may_do_nothing and args and result is args[0] and not _drops_in_place(kwargs):
                return
            results = [result]
        elif flags.is_watched:
            self.watchers.after(flags.name, place, args, result)
            return
        elif flags.splits_evenly and kind is tuple and result and _are_even(args, kwargs):
            is_plain, results, outputs = True, list(result), metadata.of_even_pieces(result)
        elif (
            (kind in _NO_TENSORS and not flags.changes_first)
            or (flags.only_adopts and (entry := entries.get(id(result))) and entry() is result)
            or not (results := self._results_of(flags, args, result))
        ):
            return

        values: list[Any] = []
        for value in (*args, *kwargs.values()) if kwargs else args:
            if type(value) in KEPT:
                values.append(value)
            elif (entry := entries.get(id(value))) is not None and entry() is value:
                values.append(entry.version)
            elif flags.takes_data:
                values.append(recorder.pack_datum(value, place, flags.indexes))
            elif type(value) in SEQUENCES and len(value) <= LONGEST_SIZES:
                values.append(recorder.pack_sequence(value, place))
            else:
                values.append(recorder.pack_one(value, place))
        keywords = tuple(kwargs) if kwargs else ()
        if flags.writes and len(results) == 1 and type(view := results[0]) is Tensor:
            base = view._base
            if base is not None and (version := recorder.tensors.version(base)) is not None:
                keywords += ("base",)
                values.append(version)
                results.append(base)
                is_plain &= type(base) in _PLAIN_TYPES

        op_id = recorder.write(flags.name, place.number, values, results, keywords, None, outputs)
        for tensor in () if is_plain else results:
            if type(tensor) not in _PLAIN_TYPES:
                recorder.note_contents(tensor, place)
        if flags.moves or flags.is_checked or recorder.needs_checks:
            meta = self._records[op_id][OUTPUTS][0]  # type: ignore[index]
            if flags.moves and meta[0] != "cpu" and "int" in meta[1] and args:
                recorder.moved_ranges.note(op_id, place.number, args[0])
            if recorder.needs_checks:
                functorch.follow(recorder.tensors, results)
            if recorder.needs_checks or self.checks.may_concern(flags, place, values, meta):
                self.checks.after(WatchedCall(op_id, flags, place, args, kwargs, results))
        if op_id >= recorder.fold_at:
            recorder.fold_if_due(op_id)

    def note_failure(self, error: BaseException, func: Any, args: Any, kwargs: Any, frame: FrameType) -> None:
        _unlink_our_frames(error)
        if not (isinstance(error, Exception) and self.enabled) or type(func) is tensor_likes.Overridden:
            return
        with internal_errors.contained():
            if not is_tracing():
                self._record_failure(error, func, self._places.locate(frame), args, kwargs or {})

    def _flags_for(self, func: Any) -> OpFlags:
        if not self.enabled:
            mode_stack.leave_this_thread(self)
            return QUERY
        flags = op_flags.flags_for(func)
        if handler := self.intercepting:
            direct_calls.intercept(handler, func)
        return flags

    def _prepare(
        self, flags: OpFlags, place: CallPoint, func: Any, args: Any, kwargs: Any
    ) -> tuple[Any, Any]:
        if flags.looks_inside:
            return composites.opened(func, (*args, *(kwargs or {}).values()), self), kwargs
        if flags.runs_backward and not is_tracing():
            self.recorder.note_backward(flags.name, place, args, kwargs or {})
            if flags.is_watched:
                self.watchers.before_backward(place, args)
        elif not is_tracing():
            # Arguments are packed after the call, by when a tensor that is new to us may have changed shape.
            changing = (*args[:2], kwargs.get("out")) if kwargs else args[:2]
            self.recorder.pack(changing, place)
        return func, composites.with_stack_level_raised(kwargs) if kwargs else kwargs

    def _record_failure(self, error: Exception, func: Any, place: CallPoint, args: Any, kwargs: Any) -> None:
        recorder, flags = self.recorder, op_flags.flags_for(func)
        pack = partial(recorder.pack_data, indexing=flags.indexes) if flags.takes_data else recorder.pack
        packed, named = pack(args, place), tuple(zip(kwargs, pack(kwargs.values(), place), strict=True))
        tensors = [tensor for value in (*args, *kwargs.values()) for tensor in _operands_in(value)]
        recorder.note_failure(error, op_flags.name_of(func), place, packed, named, tensors)

    def _results_of(self, flags: OpFlags, args: Any, result: Any) -> list[Tensor]:
        """The tensors to which a call gives a new version."""
        if flags.may_do_nothing and args and result is args[0]:
            return []
        results = _tensors_in(args[0] if flags.changes_first and args else result)
        if flags.only_adopts:
            return [tensor for tensor in results if self.recorder.tensors.version(tensor) is None]
        return results


def _is_idle_dropout(args: Any, kwargs: dict[str, Any]) -> bool:
    """Outside training it hands back its argument, so it is not worth locating."""
    return kwargs.get("training") is False and type(args[0]) is Tensor and not args[0].is_nested


def _drops_in_place(kwargs: dict[str, Any] | None) -> bool:
    return bool(kwargs and kwargs.get("inplace") and kwargs.get("training") is not False)


def _needs_gradient(tensor: Any) -> bool:
    """A subclass's own property is not asked."""
    return type(tensor) is not Tensor or tensor.requires_grad


def _are_even(args: Any, kwargs: dict[str, Any] | None) -> bool:
    """Whether a split's pieces are plain tensors, alike but for the last."""
    sizes = (*args[1:], *kwargs.values()) if kwargs else args[1:]
    is_plain = bool(args) and type(args[0]) in _PLAIN_TYPES and not args[0].is_nested
    return is_plain and all(type(size) is int for size in sizes)


def _needs_preparing(kwargs: dict[str, Any]) -> bool:
    """It changes the tensor given as ``out``, or is a softmax that is about to warn."""
    return kwargs.get("out") is not None or ("_stacklevel" in kwargs and kwargs.get("dim") is None)


def _tensors_in(value: Any) -> list[Tensor]:
    kind = type(value)
    if kind is Tensor or metadata.is_tensor(value):
        return [value]
    if not issubclass(kind, (tuple, list)) or not value or type(value[0]) in (int, float, bool, list):
        return []
    tensors = []
    for item in value:
        if type(item) is Tensor:
            tensors.append(item)
        else:
            tensors += _tensors_in(item)
    return tensors


def _operands_in(value: Any) -> list[Tensor]:
    """A subscript is a tuple that may begin with a number."""
    return list(filter(metadata.is_tensor, value if type(value) is tuple else (value,)))


def _unlink_our_frames(error: BaseException) -> None:
    trace = error.__traceback__
    while trace is not None and (
        trace.tb_frame.f_code.co_name == STAND_IN_NAME
        or trace.tb_frame.f_code.co_filename.startswith(OWN_FOLDER)
    ):
        trace = trace.tb_next
    BaseException.with_traceback(error, trace)
