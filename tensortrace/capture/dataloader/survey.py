"""What is known of a batch's samples, in a form that is cheap to build and to send."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import Any, TypeAlias

from tensortrace.lineage.records import Batch, Column, Meta, Sample, Site
from tensortrace.lineage.store.packing import Packed, unpack_meta, unpack_version

MOST_LEAVES_PER_SAMPLE = 64
_MOST_TALLIED = 64

Kind: TypeAlias = tuple[str, Packed]
"""The name of an entry's class, and its metadata."""


@dataclass(slots=True)
class Entries:
    """What the samples hold under one key."""

    rows: Sequence[int]
    kinds: list[Kind]
    distinct: Collection[Kind]
    versions: Sequence[Packed | None]
    """Those of the entries that are tensors. It may stop short of the last row."""
    site: Site | None = None

    @staticmethod
    def alike(rows: Sequence[int], kind: Kind, versions: Sequence[Packed] = ()) -> Entries:
        return Entries(rows, [kind] * len(rows), (kind,), versions)

    @staticmethod
    def unlike(rows: Sequence[int], kinds: list[Kind], versions: Sequence[Packed | None] = ()) -> Entries:
        return Entries(rows, kinds, tuple(dict.fromkeys(kinds)), versions)


@dataclass(slots=True)
class Survey:
    dataset: str
    owners: list[str]
    """The class of the underlying dataset of each sample."""
    positions: list[int | str | None]
    columns: dict[str, Entries]
    iterable: bool
    worker: int | None = None


class Tally:
    """How many samples of a pass over a loader were of each kind, by key."""

    def __init__(self) -> None:
        self._counts: dict[str, Counter[Kind]] = {}

    def batch_from(self, survey: Survey, number: int) -> Batch:
        seen = []
        for key, entries in survey.columns.items():
            if (counts := self._counts.get(key)) is None:
                counts = Counter()
                if len(self._counts) <= MOST_LEAVES_PER_SAMPLE:
                    self._counts[key] = counts
            if len(entries.distinct) == 1:
                counts[entries.kinds[0]] += len(entries.kinds)
            else:
                counts.update(entries.kinds)
            if len(counts) > _MOST_TALLIED:
                counts = self._counts[key] = Counter(dict(counts.most_common(_MOST_TALLIED // 2)))
            seen.append(dict.copy(counts))
        columns = _Columns(survey, seen)
        return Batch(number, survey.dataset, tuple(survey.positions), columns, survey.worker, survey.iterable)


class _Columns(Sequence[Column]):
    """Few batches are ever looked at, so their columns are made when they are first read."""

    def __init__(self, survey: Survey, seen: list[dict[Kind, int]]) -> None:
        self._survey, self._seen = survey, seen

    @cached_property
    def _all(self) -> tuple[Column, ...]:
        return tuple(
            Column(key, self._samples(entries), entries.site, _by_meta(seen))
            for (key, entries), seen in zip(self._survey.columns.items(), self._seen, strict=True)
        )

    def _samples(self, entries: Entries) -> tuple[Sample, ...]:
        owners, positions = self._survey.owners, self._survey.positions
        rows: Any = zip_longest(entries.rows, entries.kinds, entries.versions)
        return tuple(
            Sample(owners[row], positions[row], name, unpack_meta(meta), version and unpack_version(version))
            for row, (name, meta), version in rows
        )

    def __getitem__(self, index: Any) -> Any:
        return self._all[index]

    def __iter__(self) -> Iterator[Column]:
        return iter(self._all)

    def __len__(self) -> int:
        return len(self._seen)

    def __eq__(self, other: object) -> bool:
        return self._all == other

    def __hash__(self) -> int:
        return hash(self._all)


def _by_meta(seen: dict[Kind, int]) -> tuple[tuple[Meta, int], ...]:
    counts = Counter[Meta]()
    for (_, meta), count in seen.items():
        counts[unpack_meta(meta)] += count
    return tuple(counts.items())
