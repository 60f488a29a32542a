"""Sums up the records by the place that made them, so that a loop of any length is looked at once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, field
from types import CodeType
from typing import Any, NamedTuple

from tensortrace.capture.recorder.recorder import Recorder
from tensortrace.capture.source.call_tree import CallPoint
from tensortrace.capture.source.code_info import CodeInfo
from tensortrace.capture.source.module_paths import CALL_CODE, Label
from tensortrace.capture.source.sites import is_plumbing
from tensortrace.capture.source.user_code import is_user_code
from tensortrace.lineage.axes.names import AxisNames
from tensortrace.lineage.axes.reader import MOST_NAMED, names_among
from tensortrace.lineage.shapes import Value
from tensortrace.lineage.store.packing import (
    DETAILS,
    KEYWORDS,
    NAME,
    OUTPUTS,
    SITE,
    VALUES,
    Packed,
    unpack_meta,
    unpack_version,
    versions_among,
)

BY_KEYWORD = -1


class Output(NamedTuple):
    operation: Operation
    number: int

    @property
    def value(self) -> Value:
        operation = self.operation
        return operation.flow.value(operation.outputs[self.number], operation.made[self.number])


@dataclass
class Input:
    metas: set[Packed] = field(default_factory=set)
    sources: set[Output | Packed] = field(default_factory=set)
    """Where it was made, or its metadata if that was not seen."""
    latest: Packed = ()


class Operation:
    """Every run of one operator at one place."""

    def __init__(self, flow: Flow, place: RanPlace, name: str, role: str, first: int) -> None:
        self.flow, self.place, self.name, self.role = flow, place, name, role
        self.first = self.last = first
        self.made: dict[int, Packed] = {}
        """The latest version of each output."""
        self.error = ""
        self.outputs: dict[int, set[Packed]] = defaultdict(set)
        self.users: dict[int, set[Operation]] = defaultdict(set)
        self.inputs: dict[tuple[int, int], Input] = defaultdict(Input)
        """By the argument's position, and then by the tensor's among those of the call."""
        self.weights: set[str] = set()
        self.ran_without_weights = False

    @property
    def results(self) -> list[Output]:
        return [Output(self, number) for number in self.outputs]


class RanPlace:
    """One expression of one function, reached through one stack."""

    def __init__(self, point: CallPoint, parent: RanPlace | None, is_users: bool) -> None:
        self.function: CodeInfo = point.context.function
        self.label: Label | None = point.context.label
        self.instruction, self.parent, self.is_users = point.instruction, parent, is_users
        self.children: dict[object, RanPlace] = {}
        self.operations: dict[object, Operation] = {}
        self.last = -1
        """The id of the latest operation here or below. ``Flow.update`` keeps it."""

    @property
    def code(self) -> CodeType:
        return self.function.code

    @property
    def is_module_call(self) -> bool:
        return self.code is CALL_CODE and self.label is not None

    def outward(self) -> Iterator[RanPlace]:
        place: RanPlace | None = self
        while place:
            yield place
            place = place.parent

    def inward(self) -> list[RanPlace]:
        found = [self]
        for place in found:
            found += place.children.values()
        return found

    def all_operations(self) -> list[Operation]:
        """Here and below, in the order of their first runs."""
        found = [operation for place in self.inward() for operation in place.operations.values()]
        return sorted(found, key=lambda operation: operation.first)


class Flow:
    """``weights`` names tensor versions, which then count as no operation's input. ``skipped`` holds ids."""

    def __init__(
        self,
        recorder: Recorder,
        ids: range,
        weights: Mapping[tuple[int, int], str] | None = None,
        skipped: Container[int] = (),
    ) -> None:
        self.recorder, self._ids, self._weights = recorder, ids, weights or {}
        self._first, self._skipped = ids.start, skipped
        self.places: list[RanPlace] = []
        self.held: set[Output] = set()
        """The outputs that the program still holds."""
        self._roots: dict[object, RanPlace] = {}
        self._by_number: dict[int, RanPlace | None] = {}
        self._spans: dict[int, list[object]] = {}
        self._axis_names: AxisNames | None = None

    def update(self, living: list[Packed]) -> Flow:
        """Take in the records that are new since the last time."""
        records = self.recorder.store.records.copy()
        touched = set()
        for op_id in sorted(op_id for op_id in records if op_id in self._ids):
            self._ids = range(op_id + 1, self._ids.stop)
            if operation := self._operation(op_id, records[op_id]):
                self._add(operation, op_id, records[op_id], records)
                touched.add(operation)
                self._axis_names = None
        for operation in sorted(touched, key=lambda operation: operation.last, reverse=True):
            for place in operation.place.outward():
                if place.last >= operation.last:
                    break
                place.last = operation.last
        makers = ((self._operation(version[0], records.get(version[0])), version[1]) for version in living)
        self.held = {Output(operation, number) for operation, number in makers if operation}
        return self

    def runs(self) -> Iterator[tuple[int, Operation, bool]]:
        """The id of each record that was taken in, its operation, and whether it used one of the weights."""
        records: Mapping[int, Any] = self.recorder.store.records.copy()
        for op_id in sorted(op_id for op_id in records if self._first <= op_id < self._ids.start):
            if operation := self._operation(op_id, records[op_id]):
                used = versions_among(records[op_id][VALUES:])
                yield op_id, operation, any(version[:2] in self._weights for version in used)

    def value(self, metas: set[Packed], latest: Packed, name: str = "") -> Value:
        if self._axis_names is None:
            ids = sorted(operation.last for place in self.places for operation in place.operations.values())
            ops = self.recorder.operations()
            self._axis_names = names_among(ops, filter(None, map(ops.get, ids[-MOST_NAMED:])))
        return Value(frozenset(map(unpack_meta, metas)), name, self._axis_names.of(unpack_version(latest)))

    def place_of(self, point: CallPoint) -> RanPlace | None:
        unknown: list[CallPoint] = []
        outer: CallPoint | None = point
        while outer and outer.number not in self._by_number:
            unknown.append(outer)
            outer = outer.context.parent
        place = self._by_number[outer.number] if outer else None
        for inner in reversed(unknown):
            if not is_plumbing(inner.context.code):
                place = self._child(place, inner)
            self._by_number[inner.number] = place
        return place

    def _child(self, parent: RanPlace | None, point: CallPoint) -> RanPlace:
        code, siblings = point.context.code, parent.children if parent else self._roots
        if id(code) not in self._spans:
            self._spans[id(code)] = list(code.co_positions())
        # By span: one call has two instructions, before and after Python specialises it.
        key = (id(code), self._spans[id(code)][max(point.instruction, 0) // 2], point.context.label)
        if key not in siblings:
            module = point.context.function.module_name
            is_users = is_user_code(code.co_filename, module, self.recorder.user_packages)
            siblings[key] = RanPlace(point, parent, is_users)
            self.places.append(siblings[key])
        return siblings[key]

    def _operation(self, op_id: int, record: Any) -> Operation | None:
        if type(record) is not tuple or op_id in self._skipped:
            return None
        if (place := self._by_number.get(record[SITE])) is None:
            point = self.recorder.places.by_number.get(record[SITE])
            if point is None or (place := self.place_of(point)) is None:
                return None
        details = record[DETAILS]
        role = details.get("role", "operator") if details else "operator"
        if role in ("preexisting", "gap"):
            return None
        key = (record[NAME], details.get("key")) if role == "collate" else record[NAME]
        if key not in place.operations:
            place.operations[key] = Operation(self, place, record[NAME], role, op_id)
        return place.operations[key]

    def _add(self, operation: Operation, op_id: int, record: Any, records: Mapping[int, Any]) -> None:
        operation.last = op_id
        operation.error = ((record[DETAILS] or {}).get("error") or "").partition(":")[0]
        # A write through a view also lists the view's base.
        for number, meta in enumerate(record[OUTPUTS][: 1 if "base" in record[KEYWORDS] else None]):
            operation.outputs[number].add(meta)
            operation.made[number] = op_id, number, meta
        positional, count = len(record) - VALUES - len(record[KEYWORDS]), 0
        has_weights = False
        for position, argument in enumerate(record[VALUES:]):
            if type(argument) is not tuple:
                continue
            is_alone = type(argument[0]) is int
            for version in (argument,) if is_alone else versions_among((argument,)):
                count += 1
                if weight := self._weights.get(version[:2]):
                    operation.weights.add(weight)
                    has_weights = True
                    continue
                used = operation.inputs[position if is_alone and position < positional else BY_KEYWORD, count]
                used.metas.add(version[2])
                used.latest = version
                if maker := self._operation(version[0], records.get(version[0])):
                    used.sources.add(Output(maker, version[1]))
                    maker.users[version[1]].add(operation)
                else:
                    used.sources.add(version[2])
        operation.ran_without_weights |= not has_weights
