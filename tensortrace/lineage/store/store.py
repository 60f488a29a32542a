"""The bounded store. Recent operations are kept whole, and older ones only as far as origins need them."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, filterfalse
from operator import methodcaller
from typing import Any, NamedTuple, TypeAlias

from tensortrace.lineage.records import Op, Site
from tensortrace.lineage.store.folding import WORK_PER_SLICE, Folding, Job
from tensortrace.lineage.store.packing import NAME, Packed, Record, inputs_of, unpack

_FEWEST_EPOCHS = 4
_LONGEST_EPOCH = 25_000
_SLICES_PER_EPOCH = 100
_LONGEST_BACKLOG = 5
_SMALLEST_SWEEP = 2_000
_LARGEST_COMPACTED = 200_000

IdleTensors: TypeAlias = Callable[[int], Iterator[list[Packed]]]
"""The versions of the tensors that no epoch lists, in parts of a given size."""


class Epoch(NamedTuple):
    end: int
    survivors: list[Packed]
    """The tensors that outlived it, less those that stayed idle."""
    used: list[Packed]
    """Older ones that it used, and that may have died since."""


class Store:
    """The limit is spent in epochs, and the oldest is folded, a slice at a time, when a new one begins."""

    def __init__(self, limit: int, first_id: int, idle_tensors: IdleTensors) -> None:
        self.limit = limit
        self.records: dict[int, Record] = {}
        self._idle_tensors = idle_tensors
        self._start = first_id
        self._epochs: deque[Epoch] = deque()
        self._unfinished: set[int] | None = None
        self._job: Job[None] | None = None
        self._archived: list[int] = []
        self._until_sweep = _SMALLEST_SWEEP
        self._compacted_at = first_id
        self._pins: dict[object, frozenset[int]] = {}

    @property
    def epoch_length(self) -> int:
        return min(self.limit // _FEWEST_EPOCHS, _LONGEST_EPOCH)

    def last_id(self) -> int:
        """In one call, so that no other thread adds a record halfway."""
        newest_first: Iterator[Iterator[int]] = map(reversed, [self.records])
        return next(chain.from_iterable(newest_first), 0)

    def is_folded(self, op_id: int) -> bool:
        return op_id < self._start

    def pin(self, owner: object, op_ids: Iterable[int]) -> None:
        """Keep these operations whole, and their inputs' origins, until the owner's pin is released."""
        self._pins[owner] = frozenset(op_ids)

    def release(self, owner: object) -> None:
        self._pins.pop(owner, None)

    def unfinished(self) -> set[int]:
        """The ids about to be folded that have no record, perhaps because their thread is still waiting."""
        due = self._backlog()
        end = self._epochs[due].end if due >= 0 else self._start
        return {op_id for op_id in range(self._start, end) if op_id not in self.records}

    def end_epoch(self, epoch: Epoch, unfinished: set[int] | None = None) -> None:
        """Later operations can only use the tensors that are alive now, so only those need a past."""
        self._unfinished = unfinished
        self._epochs.append(epoch)

    def fold_some(self) -> int | None:
        """Do a slice of the folding that is due. If more is, say how many operations may run before it."""
        while self._job or self._backlog() > 0:
            # A job that an interrupt ends starts again, so each of its steps leaves the store sound.
            job, self._job = self._job or self._fold_due_epochs(), None
            if next(job, job) is job:
                break
            self._job = job
            if self._backlog() <= _LONGEST_BACKLOG:  # Beyond that, the limit on memory comes first.
                return (self.epoch_length // _SLICES_PER_EPOCH) >> 2 * max(self._backlog() - 1, 0)
        return None

    def _backlog(self) -> int:
        """How many epochs are due to be folded."""
        return len(self._epochs) + 1 - max(_FEWEST_EPOCHS, self.limit // _LONGEST_EPOCH)

    def _pinned(self) -> frozenset[int]:
        return frozenset().union(*list(self._pins.values()))

    def _fold_due_epochs(self) -> Job[None]:
        while self._backlog() > 0:
            (end, survivors, used), unfinished = self._epochs[0], self._unfinished
            if unfinished is not None:  # Several threads are recording.
                survivors = survivors + (yield from self._used_later())
            yield from self._fold(end, survivors, unfinished or set())
            if self._until_sweep < 0:
                yield from self._sweep(survivors + used)
            self._compact()

    def _compact(self) -> None:
        """A dict that loses as many keys as it gains regrows now and then, to several times its size."""
        records, spare = self.records, dict[int, Record]()
        if len(records) <= min(_LARGEST_COMPACTED, 2 * (self._start - self._compacted_at)):
            self._compacted_at = self._start
            # All in one call, so that neither another thread nor an interrupt meets the empty dict.
            steps: list[Any] = [partial(spare.update, records), records.clear, partial(records.update, spare)]
            list(map(methodcaller("__call__"), steps))

    def _used_later(self) -> Job[list[Packed]]:
        """Another thread can be halfway through an operation while the living are counted."""
        (start, *_), *later = self._epochs
        used = set[Packed]()
        for epoch in later:
            used.update(version for version in chain(epoch.survivors, epoch.used) if version[0] < start)
        for part in _parts(range(start, later[-1].end)):
            for record in filter(None, map(self.records.get, part)):
                used.update(version for version in inputs_of(record) if version[0] < start)
            if len(part) == WORK_PER_SLICE:
                yield
        return list(used)

    def _fold(self, end: int, survivors: list[Packed], unfinished: set[int]) -> Job[None]:
        records, start = self.records, self._start
        made = [version for version in survivors if start <= version[0] < end]
        kept = yield from Folding(records, start).keep(made, [n for n in self._pinned() if start <= n < end])
        # Again, since a finding may have been made meanwhile.
        kept.update({n: records[n] for n in self._pinned() if start <= n < end and n in records})
        records.update(kept)
        for op_id in filterfalse((kept.keys() | unfinished).__contains__, range(start, end)):
            records.pop(op_id, None)
        self._archived += kept
        self._until_sweep -= max(len(kept), len(made))
        self._start = end
        self._epochs.popleft()

    def _sweep(self, survivors: list[Packed]) -> Job[None]:
        """Drop what earlier folds kept for tensors that have died since."""
        records, needed, reached = self.records, list[int](), set[int]()
        for versions in self._idle_tensors(WORK_PER_SLICE):
            needed += [version[0] for version in versions]
            if len(needed) >= WORK_PER_SLICE:
                yield
        # After the idle ones: a tensor that died meanwhile may have been used first.
        for versions in (survivors, *(part for _, *parts in self._epochs for part in parts)):
            needed += [version[0] for version in versions]
            if len(needed) >= WORK_PER_SLICE:
                yield
        roots, work = len(needed), 0
        needed += self._pinned()
        while needed:
            op_id = needed.pop()
            if op_id < self._start and op_id not in reached and op_id in records:
                reached.add(op_id)
                needed += [version[0] for version in inputs_of(records[op_id])]
            if (work := work + 1) % (2 * WORK_PER_SLICE) == 0:
                yield
        archived: list[int] = []
        for part in _parts(self._archived):
            pinned = self._pinned()
            for op_id in part:
                if op_id in reached or op_id in pinned:
                    archived.append(op_id)
                else:
                    records.pop(op_id, None)
            if len(part) == WORK_PER_SLICE:
                yield
        self._archived = archived
        self._until_sweep = max(_SMALLEST_SWEEP, max(len(archived), roots) // 3)


def _parts(ids: Sequence[int]) -> Iterator[Sequence[int]]:
    return (ids[start : start + WORK_PER_SLICE] for start in range(0, len(ids), WORK_PER_SLICE))


class Operations(Mapping[int, Op]):
    """Records as Ops, unpacked on lookup."""

    def __init__(self, records: Mapping[int, Record], site_of: Callable[[int], Site]) -> None:
        self.records, self._site_of = records, site_of
        self._ids_by_name: Mapping[str, list[int]] = {}
        self._indexed_before = 0

    def __getitem__(self, op_id: int) -> Op:
        record = self.records[op_id]
        return record if isinstance(record, Op) else unpack(op_id, record, self._site_of(record[1]))

    def __contains__(self, op_id: object) -> bool:
        return op_id in self.records

    def __iter__(self) -> Iterator[int]:
        return iter(list(self.records))

    def __len__(self) -> int:
        return len(self.records)

    def named(self, names: frozenset[str], before: int) -> Iterator[Op]:
        """The operations with one of these names, newest first. Only those are unpacked."""
        if before > self._indexed_before:  # One diagnosis asks several times.
            self._ids_by_name, self._indexed_before = _ids_by_name(dict(self.records)), before
        matches = [op_id for name in names for op_id in self._ids_by_name.get(name, ()) if op_id < before]
        # A fold may have dropped one since, or made a gap of it.
        return (op for op in map(self.get, sorted(matches, reverse=True)) if op and op.name in names)


def _ids_by_name(records: Mapping[int, Any]) -> Mapping[str, list[int]]:
    ids = defaultdict(list)
    for op_id, record in records.items():
        ids[record[NAME] if type(record) is tuple else record.name].append(op_id)
    return ids


def operations_named(ops: Mapping[int, Op], names: frozenset[str], before: int) -> Iterator[Op]:
    if isinstance(ops, Operations):
        return ops.named(names, before)
    return (ops[op_id] for op_id in sorted(ops, reverse=True) if op_id < before and ops[op_id].name in names)
