"""The state of a recording, and the general way to add an operation to it."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from itertools import compress, count
from operator import not_
from types import FrameType
from typing import Any, NamedTuple
from weakref import getweakrefcount

import torch
from numpy import ndarray
from torch import Tensor
from torch.compiler import is_compiling
from torch.nn import Parameter

from tensortrace.capture.mode import mode_stack
from tensortrace.capture.recorder import functorch, metadata, op_flags
from tensortrace.capture.recorder.arguments import (
    KEPT,
    LONGEST_SIZES,
    SEQUENCES,
    describe,
    pack_other,
    pack_slice,
)
from tensortrace.capture.recorder.error_text import summary_of
from tensortrace.capture.recorder.tensor_table import TensorTable
from tensortrace.capture.recorder.value_ranges import ABOUT_VALUES, MovedRanges, Offence, offence_in
from tensortrace.capture.recorder.wrapper_subclasses import tensors_inside
from tensortrace.capture.source.call_tree import CallPoint, CallTree
from tensortrace.capture.source.sites import site_of
from tensortrace.lineage.events import FINAL_CHECKS, Alert, Failure
from tensortrace.lineage.evidence import Limit
from tensortrace.lineage.operators.families import SPLITS
from tensortrace.lineage.records import Batch, Site
from tensortrace.lineage.store.packing import SEQUENCE, SITE, Packed, Record, pack_version
from tensortrace.lineage.store.store import Epoch, Operations, Store
from tensortrace.lineage.value_limits import limits_of

_SMALLEST_PLACE_LIMIT = 40_000
_TENSORS_PER_RECORD = 5
_OPERATIONS_PER_LOOK = 50
_MOST_EARLIER_ALERTS = 200
_NOWHERE = Site()
_PREEXISTING = {"role": "preexisting"}


class Failed(NamedTuple):
    """An operation that raised. The exception is known by its marks, since keeping it would keep frames."""

    marks: tuple[int, str, str]
    op: int | None
    batch: Batch | None = None
    examined: Failure | None = None
    """For an error that a worker process raised: what was found there."""
    refused: tuple[Limit, Offence] | None = None
    """For a value out of range. The operand may not outlive the call."""
    is_replicas: bool = False
    """It was examined in a thread of DataParallel, whose traceback lacks the frames that called the model."""


class BackwardCall(NamedTuple):
    """It makes no tensor, so it becomes an operation only if a later one fails."""

    id: int
    name: str
    place: CallPoint
    roots: Packed
    keeps_graph: bool


def marks_of(error: BaseException) -> tuple[int, str, str]:
    # Any other argument would be shown by its own repr, which is the user's code.
    return id(error), type(error).__name__, next((text for text in error.args[:1] if type(text) is str), "")


class Recorder:
    __slots__ = ("__dict__", "__weakref__", "fold_at", "needs_checks")  # For the compiled handler.

    def __init__(self, limit: int, first_id: int = 0) -> None:
        self.tensors = TensorTable()
        self.store = Store(limit, first_id, self.tensors.sweep_idle)
        self.places = CallTree(partial(self.count_against_limit, _TENSORS_PER_RECORD))
        self.user_packages: frozenset[str] = frozenset()
        self.failures: deque[Failed] = deque(maxlen=16)
        self.backward_calls: deque[BackwardCall] = deque(maxlen=16)
        self.moved_ranges = MovedRanges()
        self.alerts: dict[object, Alert] = {}
        self.earlier_alerts: dict[object, Alert] = {}
        """Those of earlier cells, which the program can still withdraw."""
        self.look_at_alerts: Callable[[dict[object, Alert], int], bool] | None = None
        """Called soon after an alert, and again while it returns true."""
        self.before_folding: dict[object, Callable[[], None]] = {}
        self.mode: Any = None
        self.ids = count(first_id)
        self.next_id = self.ids.__next__
        self.fold_at = first_id + self.store.epoch_length
        """The id at which the next slice of folding runs, or else the epoch ends."""
        self._rest_of_epoch = 0
        self.nonfinite_checkers: set[object] = set()
        self.needs_checks = False
        """Sends the running operation past the hot path, to the silent checks."""
        self._entries = self.tensors.plain
        self._place_limit = _SMALLEST_PLACE_LIMIT
        self.is_folding = False

    def is_listening(self) -> bool:
        """For patches: whether the function mode would record a call made here and now."""
        return (
            self.mode.enabled
            and mode_stack.is_active(self.mode)
            and not torch._C._is_tracing()
            and not is_compiling()
        )

    def paused(self) -> AbstractContextManager[Any]:
        """Outside the handler, our own reads of tensors would come back to it and to the user's modes."""
        return mode_stack.only_below(self.mode)

    def operations(self, records: Mapping[int, Record] | None = None) -> Operations:
        sites = partial(_numbered_site, self.places.by_number, self.user_packages)
        return Operations(self.store.records if records is None else records, sites)

    def site(self, place: CallPoint) -> Site:
        return site_of(place, self.user_packages)

    def pack(self, values: Iterable[Any], place: CallPoint) -> Packed:
        return tuple([self.pack_one(value, place) for value in values])

    def pack_one(self, value: Any, place: CallPoint) -> Any:
        if (entry := self._entries.get(id(value))) is not None and entry() is value:
            return entry.version
        kind = type(value)
        if kind in KEPT:
            return value
        if kind in SEQUENCES and len(value) <= LONGEST_SIZES:
            return self.pack_sequence(value, place)
        if metadata.is_tensor(value):
            return self.version_of(value, place)
        if issubclass(kind, (tuple, list)) and value and metadata.is_tensor(value[0]):
            self.mode.watchers.long_list_used(place, value)
            return self.pack_sequence(value, place)
        return pack_other(value)

    def pack_sequence(self, items: Sequence[Any], place: CallPoint) -> Packed:
        if len(items) >= _TENSORS_PER_RECORD:
            self.count_against_limit(len(items))
            if type(items[0]) is Tensor:
                return (SEQUENCE, *self.pack_many(items, place))
        packed: list[Any] = [SEQUENCE]
        for item in items:
            if type(item) is int:
                packed.append(item)
            elif (entry := self._entries.get(id(item))) is not None and entry() is item:
                packed.append(entry.version)
            else:
                packed.append(self.pack_one(item, place))
        return tuple(packed)

    def pack_many(self, items: Sequence[Any], place: CallPoint) -> list[Any]:
        """For what is mostly tensors."""
        packed = self.tensors.versions(items)
        if not all(packed):
            is_usual = not (self.tensors.unwrapped or functorch.is_running())
            for row in compress(count(), map(not_, packed)):
                if is_usual and type(item := items[row]) is Tensor and not getweakrefcount(item):
                    packed[row] = self._adopt("existing", item, place, self.tensors.put_idle)
                else:
                    packed[row] = self.pack_one(items[row], place)
        return packed

    def pack_data(self, values: Iterable[Any], place: CallPoint, indexing: bool = False) -> Packed:
        return tuple([self.pack_datum(value, place, indexing) for value in values])

    def pack_datum(self, value: Any, place: CallPoint, indexing: bool) -> Any:
        """For calls whose lists are data and not sizes. In a subscript, a tuple is structure."""
        kind = type(value)
        if kind in KEPT:
            return value
        if kind is tuple and indexing:
            packed: list[Any] = [SEQUENCE]
            for item in value:
                packed.append(
                    pack_slice(item) if type(item) is slice else self.pack_datum(item, place, False)
                )
            return tuple(packed)
        if kind is ndarray or kind is list or kind is tuple:
            return describe(value)
        return pack_slice(value) if kind is slice else self.pack_one(value, place)

    def version_of(self, tensor: Tensor, place: CallPoint) -> Packed:
        """A tensor's version. One that was made unseen is adopted here, at its first use."""
        version = self.tensors.version(tensor)
        if version is None:
            if source := functorch.source_of(self.tensors, tensor):
                op_id = self.add("torch.func", place, (source,), (), [tensor], role="opaque")
                version = (op_id, 0, metadata.read(tensor))
            elif contents := tuple(filter(None, map(self.tensors.version, tensors_inside(tensor)))):
                op_id = self.add(type(tensor).__name__, place, contents, (), [tensor], role="opaque")
                version = (op_id, 0, metadata.read(tensor))
            else:
                is_parameter = issubclass(type(tensor), Parameter)
                version = self._adopt(
                    "Parameter" if is_parameter else "existing", tensor, place, self.tensors.put
                )
            # If it is the first empty one, the running operator was not looking out for any.
            self.needs_checks |= metadata.is_empty(version[2])
            if functorch.is_wrapped(tensor):
                self.tensors.watch(tensor)
        if id(tensor) in self.tensors.watched:
            self.needs_checks = True
        return version

    def _adopt(
        self, name: str, tensor: Tensor, place: CallPoint, put: Callable[[Tensor, Packed], None]
    ) -> Packed:
        outputs, graph = metadata.outputs_of(tensor), metadata.place_in_graph((tensor,))
        put(tensor, version := (next(self.ids), 0, outputs[0]))
        self.store.records[version[0]] = (name, place.number, outputs, (), _PREEXISTING, graph)
        return version

    def note_contents(self, wrapper: Tensor, place: CallPoint) -> None:
        """Lead the unseen tensors inside a wrapper subclass back to the operation that made the wrapper."""
        unseen = [tensor for tensor in tensors_inside(wrapper) if self.tensors.version(tensor) is None]
        if unseen and (version := self.tensors.version(wrapper)):
            self.add(type(wrapper).__name__, place, (version,), (), unseen, role="opaque")

    def add(
        self,
        name: str,
        place: CallPoint,
        args: Packed,
        kwargs: Packed,
        results: Sequence[Tensor],
        **details: Any,
    ) -> int:
        """``kwargs`` is pairs of a name and a packed value. ``details`` are further fields of the Op."""
        keywords, values = zip(*kwargs, strict=True) if kwargs else ((), ())
        return self.write(name, place.number, (*args, *values), results, keywords, details or None)

    def write(
        self,
        name: str,
        site: int,
        values: Sequence[Any],
        results: Sequence[Tensor],
        keywords: tuple[str, ...] = (),
        details: dict[str, Any] | None = None,
        outputs: Packed | None = None,
    ) -> int:
        """Store a record, and give each result its new version. The keywords' values come last.

        ``outputs`` is the results' metadata where that is known, or where the results are gone.
        """
        op_id = next(self.ids)
        if len(results) == 1:
            outputs = outputs or metadata.outputs_of(results[0])
            self.tensors.put(results[0], (op_id, 0, outputs[0]))
        elif results or outputs is None:
            outputs = outputs or tuple(map(metadata.read, results))
            self.tensors.put_all(results, op_id, outputs)
            self.fold_at -= len(outputs) // _TENSORS_PER_RECORD
        graph = metadata.place_in_graph(results[:1] if name in SPLITS else results) if results else None
        # Last, so that the store can tell an unfinished operation.
        self.store.records[op_id] = (name, site, outputs, keywords, details, graph, *values)
        return op_id

    def observe(
        self, name: str, frame: FrameType, args: Iterable[Any], results: Sequence[Any], **details: Any
    ) -> int:
        """Record a call that the function mode does not see. ``details`` are further fields of the Op."""
        place = self.places.locate(frame)
        with self.paused():
            tensors = list(filter(metadata.is_tensor, results))
            op_id = self.add(name, place, self.pack(args, place), (), tensors, **details)
            self.fold_if_due(op_id)
        return op_id

    def observe_creation(self, name: str, frame: FrameType, data: tuple[Any, ...], result: Any) -> None:
        """The same for a constructor, whose lists are data."""
        if type(result) is Tensor:
            with self.paused():
                self.mode.note_result(op_flags.constructor(name), self.mode.locate(frame), data, None, result)
        elif metadata.is_tensor(result):
            place = self.mode.locate(frame)
            with self.paused():
                self.fold_if_due(self.add(name, place, self.pack_data(data, place), (), [result]))

    def note_failure(
        self,
        error: BaseException,
        name: str,
        place: CallPoint,
        args: Packed,
        kwargs: Packed,
        given: Sequence[Tensor] = (),
    ) -> int:
        op_id = self.add(name, place, args, kwargs, (), error=summary_of(error))
        marks = marks_of(error)
        refused = self._refused(op_id, given) if ABOUT_VALUES.search(marks[2]) else None
        self.failures.append(Failed(marks, op_id, refused=refused))
        self.fold_if_due(op_id)
        return op_id

    def _refused(self, op_id: int, given: Sequence[Tensor]) -> tuple[Limit, Offence] | None:
        tensors = {self.tensors.version(tensor): tensor for tensor in given}
        for limit in limits_of(self.operations()[op_id]):
            if offence := offence_in(tensors.get(pack_version(limit.tensor)), limit):
                return limit, offence
        return None

    def note_backward(self, name: str, place: CallPoint, args: Any, kwargs: Mapping[str, Any]) -> None:
        keeps = kwargs.get("retain_graph")
        keeps_graph = (kwargs.get("create_graph") if keeps is None else keeps) is True
        roots = self.pack(args[:1], place)
        self.backward_calls.append(BackwardCall(self.next_id(), name, place, roots, keeps_graph))

    def show_samples_on(self, op_id: int, batch: Batch, key: str) -> None:
        """Give an operation inside collate its batch, so that the viewer lists the samples there."""
        if op := self.operations().get(op_id):
            self.store.records[op_id] = replace(op, batch=batch, key=key)

    def note_alert(self, key: object, alert: Alert, times: int = 1) -> None:
        is_new = key not in self.alerts
        self.alerts.setdefault(key, replace(alert, count=0)).count += times
        if self.look_at_alerts:
            is_urgent = is_new and alert.check in FINAL_CHECKS
            self._come_back_at(alert.op if is_urgent else self.next_id() + _OPERATIONS_PER_LOOK)

    def withdraw_alert(self, key: object) -> None:
        """The program has gone on to show that it was no fault."""
        for alerts in (self.alerts, self.earlier_alerts):
            if alert := alerts.pop(key, None):
                alert.count = 0

    def end_alerts(self) -> None:
        """A fault that recurs from now on gets an alert of its own, about the new operations."""
        self.earlier_alerts = dict(list((self.earlier_alerts | self.alerts).items())[-_MOST_EARLIER_ALERTS:])
        self.alerts.clear()

    def _come_back_at(self, op_id: int) -> None:
        """The hot path tests ``fold_at`` anyway, so this costs it nothing."""
        if op_id < self.fold_at:
            self.fold_at, self._rest_of_epoch = op_id, self._rest_of_epoch + self.fold_at - op_id

    def count_against_limit(self, tensors: int) -> None:
        """Count a record that lists many tensors as several, so that the limit bounds memory."""
        self.fold_at -= tensors // _TENSORS_PER_RECORD

    def fold_if_due(self, op_id: int) -> None:
        if op_id < self.fold_at or self.is_folding:
            return
        self.is_folding = True
        try:
            self.fold_at, self._rest_of_epoch = self.fold_at + self._rest_of_epoch, 0
            if op_id >= self.fold_at:
                self._end_epoch()
            wait = self.store.fold_some()
            if wait is not None:
                self._come_back_at(op_id + wait)
            if self.look_at_alerts and self.alerts and self.look_at_alerts(self.alerts, op_id):
                self._come_back_at(op_id + _OPERATIONS_PER_LOOK)
            if wait is None and len(self.places.by_number) > self._place_limit:
                records = list(self.store.records.values())
                self.places.keep_only({record[SITE] for record in records if type(record) is tuple})
                self._place_limit = max(_SMALLEST_PLACE_LIMIT, 2 * len(self.places.by_number))
        finally:
            self.is_folding = False

    def _end_epoch(self) -> None:
        self.fold_at += self.store.epoch_length  # An error below must not recur at every operation.
        self.tensors.end_epoch(self._note_survivors)
        for action in list(self.before_folding.values()):
            action()

    def _note_survivors(self, survivors: list[Packed], used: list[Packed]) -> None:
        """The epoch ends only now, since other threads have made tensors while these were counted."""
        end = self.next_id()
        self.fold_at = end + self.store.epoch_length
        unfinished = self.store.unfinished() if self.places.is_threaded else None
        self.store.end_epoch(Epoch(end, survivors, used), unfinished)


def _numbered_site(places: Mapping[int, CallPoint], user_packages: frozenset[str], number: int) -> Site:
    place = places.get(number)
    return _NOWHERE if place is None else place.site or site_of(place, user_packages)
