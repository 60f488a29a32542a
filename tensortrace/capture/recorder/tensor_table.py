"""The table from living tensors to their current versions. It never keeps one alive."""

from __future__ import annotations

import gc
import weakref
from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter, countOf
from typing import Any

import torch
from torch import Tensor

from tensortrace.capture.mode.private_names import DisableTorchFunction
from tensortrace.capture.recorder import metadata
from tensortrace.capture.recorder.training_threads import TrainingThreads
from tensortrace.lineage.store.packing import Packed
from tensortrace.support.garbage import collector_paused

# Before that, a tensor that only a graph holds can be freed under a reference that was got from a weak one.
_REFERENCES_HOLD = torch.__version__ >= "2.10"
_CAN_FIX_REFERENCES = hasattr(Tensor, "_fix_weakref")
_newest_reference, _version_of = attrgetter("__weakref__"), attrgetter("version")


class Entry(weakref.ref[Tensor]):
    """It has no callback, so freeing a tensor costs nothing. Dead entries are swept in bulk."""

    __slots__ = ("version",)
    version: Packed


class InnerEntry(Entry):
    """For a tensor inside a wrapper of ``torch.func``. The version is the wrapper's."""

    __slots__ = ()


class TensorTable:
    def __init__(self) -> None:
        self.plain: dict[int, Entry] = {}
        """The tensors that this epoch has made or used."""
        self.watched: dict[int, Entry] = {}
        """Those that a silent check follows. Kept apart, they miss the hot path."""
        self.unwrapped: dict[int, Entry] = {}
        self.idle: dict[int, Entry] = {}
        """Those of earlier epochs. The end of an epoch does not look at them, however many they are."""
        self._used: list[Packed] = []
        """The idle ones that this epoch has used."""
        self._made_idle: list[Packed] = []
        self.training_threads = TrainingThreads()

    def version(self, tensor: Tensor) -> Packed | None:
        key = id(tensor)
        if (entry := self.plain.get(key)) is None or entry() is not tensor:
            if (entry := self.watched.get(key)) is not None and entry() is tensor:
                return entry.version
            if (entry := self.idle.get(key)) is None or entry() is not tensor:
                return None
            self._used.append(entry.version)
            self.plain[key] = entry
        return entry.version

    def versions(self, items: Sequence[Any]) -> list[Any]:
        """None for any that needs a closer look. Idle ones stay idle: a long list is seldom used twice."""
        is_watched = self.watched and not self.watched.keys().isdisjoint(map(id, items))
        if is_watched or countOf(map(type, items), Tensor) != len(items):
            return [None] * len(items)
        # An object leads to its newest weak reference, which reads less memory than the tables do.
        entries = list(map(_newest_reference, items))
        if countOf(map(type, entries), Entry) == len(entries):
            versions = list(map(_version_of, entries))
        else:
            versions = [entry.version if type(entry) is Entry else None for entry in entries]
        if self.idle:
            self._used += filter(None, versions)
        return versions

    def put(self, tensor: Tensor, version: Packed) -> None:
        entry = Entry(tensor)
        entry.version = version
        self.plain[id(tensor)] = entry

    def put_all(self, tensors: Sequence[Tensor], op_id: int, metas: Packed) -> None:
        plain = self.plain
        for number, tensor in enumerate(tensors):
            entry = Entry(tensor)
            entry.version = (op_id, number, metas[number])
            plain[id(tensor)] = entry

    def put_idle(self, tensor: Tensor, version: Packed) -> None:
        """For one that is new to us and will not soon be used again."""
        entry = Entry(tensor)
        entry.version = version
        self.idle[id(tensor)] = entry
        self._made_idle.append(version)

    def put_back(self, tensor: Tensor, version: Packed) -> None:
        """For a version from before a stop, whose history the store has to go on keeping."""
        self._used.append(version)
        self.put(tensor, version)

    def inherit(self, other: TensorTable) -> None:
        self.plain.update(other.plain)
        self.watched.update(other.watched)
        self.idle.update(other.idle)

    def watch(self, tensor: Tensor) -> None:
        if self.version(tensor) and (entry := self.plain.pop(id(tensor), None)) and entry() is tensor:
            self.watched[id(tensor)] = entry

    def end_epoch(self, note: Callable[[list[Packed], list[Packed]], None]) -> None:
        """Tell ``note`` the versions that the epoch leaves alive, and the idle ones that it has used."""
        plain, used, made = self.plain.copy(), len(self._used), len(self._made_idle)
        living = {key: entry for key, entry in plain.items() if entry() is not None}
        versions = [*map(_version_of, living.values()), *self._made_idle[:made]]
        for table in (self.watched, self.unwrapped):
            gone = {}
            for key, entry in table.copy().items():
                if entry() is not None and (table is self.unwrapped or key not in living):
                    versions.append(entry.version)
                else:
                    gone[key] = entry
            _discard(table, gone)
        note(versions, self._used[:used])  # First, so that an interrupt loses none.
        self.idle.update(living)
        _discard(self.plain, plain)
        del self._used[:used], self._made_idle[:made]

    def sweep_idle(self, size: int) -> Iterator[list[Packed]]:
        """Drop the dead, and give the versions of the living in parts. Between parts it holds no entry."""
        keys = list(self.idle)
        for start in range(0, len(keys), size):
            yield self._sweep(keys[start : start + size])
        yield self._used.copy()

    def _sweep(self, keys: list[int]) -> list[Packed]:
        versions = []
        for key in keys:
            if (entry := self.idle.get(key)) is not None and entry() is not None:
                versions.append(entry.version)
            else:
                self.idle.pop(key, None)
        return versions

    def clear(self) -> None:
        for table in (self.plain, self.watched, self.unwrapped, self.idle):
            table.clear()

    def size(self) -> int:
        """It counts some that have died."""
        return len(self.plain) + len(self.watched) + len(self.idle)

    def can_list(self) -> bool:
        return _REFERENCES_HOLD or not self.training_threads.has_others()

    def living(self) -> list[tuple[Tensor, Packed]]:
        """There are none while another thread could free them."""
        if not self.can_list():
            return []
        recent, idle = [*self.watched.copy().items(), *self.plain.copy().items()], self.idle.copy()
        with collector_paused():  # The new pairs would set off several full collections.
            newer = {key: (held, entry.version) for key, entry in recent if (held := entry()) is not None}
            for key in newer:
                idle.pop(key, None)
            older = [(held, entry.version) for entry in idle.values() if (held := entry()) is not None]
        return [*older, *newer.values()]

    def find(self, version: Packed) -> Tensor | None:
        return next((tensor for tensor, its in self.living() if its == version), None)


class StoppedTensorTable:
    """Knows tensors again after a stop, with no weak reference to them: one would break swap_tensors."""

    def __init__(self, tensors: TensorTable) -> None:
        # Collections in between would take several times as long as the work itself.
        with collector_paused(), DisableTorchFunction():
            self._marks = {id(tensor): (version, *_marks(tensor)) for tensor, version in tensors.living()}

    def version(self, tensor: Tensor) -> Packed | None:
        if id(tensor) not in self._marks:
            return None
        version, address, storage = self._marks[id(tensor)]
        with DisableTorchFunction():
            its_address, its_storage = _marks(tensor)
        # Both addresses are soon reused, but a storage that is still alive cannot have been.
        same = address == its_address and storage is its_storage and version[2] == metadata.read(tensor)
        return version if same else None

    def find(self, version: Packed) -> Tensor | None:
        return next((tensor for tensor, its in self.living() if its == version), None)

    def living(self) -> list[tuple[Tensor, Packed]]:
        candidates = [o for o in gc.get_objects() if id(o) in self._marks and metadata.is_tensor(o)]
        return [(tensor, version) for tensor in candidates if (version := self.version(tensor))]


def _discard(table: dict[int, Entry], entries: dict[int, Entry]) -> None:
    """Another thread may have put a newer entry there. It could do so after any call, so there is none."""
    for key, entry in entries.items():
        if key in table and table[key] is entry:
            del table[key]


def _marks(tensor: Tensor) -> tuple[int, Any]:
    # Older releases hand a Python object over to C++, and have to be told when it is taken back.
    if _CAN_FIX_REFERENCES:
        tensor._fix_weakref()  # type: ignore[attr-defined]
    try:
        return tensor._cdata, weakref.ref(tensor.untyped_storage())
    except (RuntimeError, NotImplementedError):  # Sparse and wrapped tensors have no storage.
        return tensor._cdata, None
