"""Shrinks a run of old operations to those that the origins of surviving tensors need."""

from __future__ import annotations

import heapq
from collections.abc import Generator, Iterable, Mapping
from functools import lru_cache
from typing import Any, TypeAlias, TypeVar

from tensortrace.lineage.operators.inheritance import traits_of
from tensortrace.lineage.operators.traits import Property
from tensortrace.lineage.records import Op, Route
from tensortrace.lineage.store.packed_walk import keeps_layout, skip_unchanged
from tensortrace.lineage.store.packing import (
    DETAILS,
    GRAPH,
    NAME,
    NO_SITE,
    OUTPUTS,
    Packed,
    Record,
    inputs_of,
    pack_version,
    unpack_version,
)
from tensortrace.lineage.store.trait_steps import MANY_TENSORS, Properties, TraitSteps

T = TypeVar("T")
Job: TypeAlias = Generator[None, None, T]
"""Work that yields after each slice of it, so that the program can run in between."""
End: TypeAlias = tuple[Packed, Property, int]
"""A trait at its origin, or at the batch that brought it, and the steps from there."""

WORK_PER_SLICE = 2_500
_RUN = 32


class Folding:
    """Works out what to keep of the operations from ``start`` on. It changes no record."""

    def __init__(self, records: Mapping[int, Record], start: int) -> None:
        self._records, self._start = records, start
        self._steps = TraitSteps()
        self._ends: dict[tuple[int, int, Properties], tuple[tuple[End, ...], int]] = {}
        """For traits that a walk has passed: where it ended, and the steps that it had taken before."""
        self._wanted: dict[int, dict[int, Properties]] = {}
        self._queue: list[int] = []
        self._kept: dict[int, Record] = {}
        self._factory_calls: dict[Packed, Packed] = {}

    def keep(self, survivors: Iterable[Packed], pinned: Iterable[int]) -> Job[dict[int, Record]]:
        kept = self._kept = {op_id: self._records[op_id] for op_id in pinned if op_id in self._records}
        for version in (*survivors, *(version for record in kept.values() for version in inputs_of(record))):
            self._want(version, _properties_of(version[2]))
            if self._is_slice_over():
                yield
        # Newest first, so that everything wanted of an operation is known when its turn comes.
        while self._queue:
            op_id = -heapq.heappop(self._queue)
            kept[op_id] = yield from self._shrink(op_id, op_id in kept)
        return kept

    def _is_slice_over(self) -> bool:
        self._steps.work += 1
        if self._steps.work < WORK_PER_SLICE:
            return False
        self._steps.work = 0
        return True

    def _want(self, version: Packed, properties: Properties) -> None:
        op_id = version[0]
        if op_id < self._start or (record := self._records.get(op_id)) is None:
            return
        if (wanted := self._wanted.get(op_id)) is not None:
            before = wanted.get(version[1], properties)
            wanted[version[1]] = before if before is properties else tuple(dict.fromkeys(before + properties))
        elif type(record) is tuple and not list(inputs_of(record)):
            # One line's calls are mostly equal when they take no tensor, so they share a record.
            self._kept[op_id] = record if record[DETAILS] else self._factory_calls.setdefault(record, record)
            self._steps.work += 1
        else:
            self._wanted[op_id] = {version[1]: properties}
            heapq.heappush(self._queue, -op_id)

    def _shrink(self, op_id: int, is_pinned: bool) -> Job[Record]:
        record, wanted = self._records[op_id], self._wanted.pop(op_id)
        metas = (
            tuple(pack_version(v)[2] for v in record.outputs) if isinstance(record, Op) else record[OUTPUTS]
        )
        # A gap in place of an unbind would be far larger than the unbind.
        if is_split := len(metas) > MANY_TENSORS and len(list(inputs_of(record))) <= 1:
            # Pieces that are alike take the same from their one source.
            alike = {(metas[n], properties): n for n, properties in wanted.items() if n < len(metas)}
            wanted = {n: properties for (_, properties), n in alike.items()}
        ends: dict[tuple[int, Property], End] = {}
        for output, properties in () if is_pinned or is_split else wanted.items():
            if output < len(metas):
                found = yield from self._ends_of((op_id, output, metas[output]), properties)
                ends.update({(output, name): end for name, end in zip(properties, found, strict=True)})
        lengths = [end[2] for end in ends.values()]
        if not lengths or min(lengths) == 0 or max(lengths) == 1:
            for output, properties in wanted.items():
                for source, names, _ in self._steps.branches(op_id, record, output, properties):
                    self._want(source, names)
                if self._is_slice_over():
                    yield
            return record
        sources: dict[Packed, int] = {}
        routes = []
        for trait, (version, name, _) in ends.items():
            self._want(version, (name,))
            routes.append(
                (*trait, sources.setdefault(version, len(sources)), name if type(name) is int else None)
            )
        self._steps.work += len(routes)
        details = _gap_details if len(metas) <= MANY_TENSORS else _gap_details.__wrapped__
        graph = None if isinstance(record, Op) else record[GRAPH]
        return ("...", NO_SITE, metas, (), details(max(lengths), tuple(routes)), graph, *sources)

    def _ends_of(self, version: Packed, properties: Properties) -> Job[tuple[End, ...]]:
        """Traits are followed together for as long as they come from the same tensor."""
        records, steps, floor = self._records, 0, version[0] + 1
        passed: list[tuple[Any, int]] = []
        while True:
            if self._is_slice_over():
                yield
            if known := self._ends.get(key := (version[0], version[1], properties)):
                ends = _further(known[0], steps - known[1])
                break
            # A long walk notes only where it enters a run of ids. Every walk along that chain passes there.
            if version[0] < floor or len(passed) < _RUN:
                passed.append((key, steps))
                floor = version[0] - version[0] % _RUN
            record: Any = records.get(version[0])
            role, length = "operator", 1
            if type(record) is not tuple or record[DETAILS]:
                role, length = _role_and_length(record)
            elif keeps_layout(record[NAME]):
                earlier, skipped = skip_unchanged(records, version, floor)
                if skipped:
                    self._steps.work += skipped // 4
                    version, steps = earlier, steps + skipped
                    continue
            branches = []
            if record is not None and role != "collate":
                branches = self._steps.branches(version[0], record, version[1], properties)
            if len(branches) == 1 and len(branches[0][1]) == len(properties):
                (version, properties, _), steps = branches[0], steps + length
                continue
            parted = [(version, name, steps) for name in properties]
            for source, names, positions in branches:
                found = yield from self._ends_of(source, names)
                for position, end in zip(positions, _further(found, steps + length), strict=True):
                    parted[position] = end
            ends = tuple(parted)
            break
        for key, before in passed:
            self._ends[key] = (ends, before)
        return ends


def _further(ends: tuple[End, ...], steps: int) -> tuple[End, ...]:
    return tuple([(version, name, length + steps) for version, name, length in ends])


def _role_and_length(record: Any) -> tuple[str, int]:
    """The length is how many operations a record stands for."""
    if isinstance(record, Op):
        return record.role, record.skipped or 1
    details = record and record[DETAILS]
    return (details.get("role", "operator"), details.get("skipped", 1)) if details else ("operator", 1)


@lru_cache(maxsize=4096)
def _properties_of(meta: Packed) -> Properties:
    return tuple(trait.property for trait in traits_of(unpack_version((0, 0, meta))))


@lru_cache(maxsize=1024)
def _gap_details(skipped: int, routes: tuple[Packed, ...]) -> dict[str, Any]:
    """Shared by the gaps behind tensors that were made alike, such as those of a replay buffer."""
    return {"role": "gap", "skipped": skipped, "routes": tuple(Route(*route) for route in routes)}
