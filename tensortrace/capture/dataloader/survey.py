"""What is known of a batch's samples, in a form that is cheap to build and to send."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice, zip_longest
from typing import Any, TypeAlias

from tensortrace.lineage.records import Batch, Column, Meta, Sample, Site
from tensortrace.lineage.store.packing import Packed, unpack_meta, unpack_version

MOST_LEAVES_PER_SAMPLE = 64
_MOST_TALLIED = 64

Kind: TypeAlias = tuple[str, Packed]
"""The name of an entry's class, and its metadata."""
Versions: TypeAlias = Sequence[Packed | None]
"""Those of a column's entries that are tensors. It may stop short of the last row."""
Counts: TypeAlias = dict[str, dict[Kind, int]]


@dataclass(slots=True, eq=False)
class Entries:
    """What the samples hold under one key. Batches that are alike share it, so it is never changed."""

    rows: Sequence[int]
    kinds: list[Kind]
    counts: Mapping[Kind, int]

    @staticmethod
    @lru_cache(maxsize=256)
    def alike(rows: Sequence[int], kind: Kind) -> Entries:
        return Entries(rows, [kind] * len(rows), {kind: len(rows)})

    @staticmethod
    def unlike(rows: Sequence[int], kinds: list[Kind]) -> Entries:
        return Entries(rows, kinds, Counter(kinds))


@dataclass(slots=True)
class Form:
    """What a batch can have in common with the one before it."""

    dataset: str
    owners: list[str]
    """The class of the underlying dataset of each sample."""
    columns: dict[str, Entries]
    sites: dict[str, Site | None]
    iterable: bool


@dataclass(slots=True)
class Survey:
    form: Form
    positions: Sequence[int | str | None]
    versions: Sequence[Versions]
    """For each column."""
    worker: int | None = None


class Tally:
    """How many samples of a pass over a loader were of each kind, by key."""

    def __init__(self) -> None:
        self._form: Form | None = None
        self._repeats = 0
        self._before: Counts = {}
        """Up to the first of the latest batches that have one form."""

    def batch_from(self, survey: Survey, number: int) -> Batch:
        if (form := survey.form) is not self._form:
            if self._form:
                self._before = _most_common(_with(self._before, self._form, self._repeats))
            self._form, self._repeats = form, 0
        self._repeats += 1
        survey.positions = positions = tuple(survey.positions)
        columns = _Columns(survey, self._before, self._repeats)
        return Batch(number, form.dataset, positions, columns, survey.worker, form.iterable)


def _with(before: Counts, form: Form, repeats: int) -> Counts:
    after = before.copy()
    for key, entries in form.columns.items():
        counts = after[key] = after.get(key, {}).copy()
        for kind, count in entries.counts.items():
            counts[kind] = counts.get(kind, 0) + count * repeats
    return after


def _most_common(tallies: Counts) -> Counts:
    """Within the limits on keys and on kinds."""
    return {
        key: counts if len(counts) <= _MOST_TALLIED else dict(Counter(counts).most_common(_MOST_TALLIED // 2))
        for key, counts in islice(tallies.items(), MOST_LEAVES_PER_SAMPLE)
    }


class _Columns(Sequence[Column]):
    """Few batches are ever looked at, so their columns are made when they are first read."""

    def __init__(self, survey: Survey, before: Counts, repeats: int) -> None:
        self._survey, self._before, self._repeats = survey, before, repeats

    @cached_property
    def _all(self) -> tuple[Column, ...]:
        form = self._survey.form
        seen = _with(self._before, form, self._repeats)
        return tuple(
            Column(key, self._samples(entries, versions), form.sites.get(key), _by_meta(seen[key]))
            for (key, entries), versions in zip(form.columns.items(), self._survey.versions, strict=True)
        )

    def _samples(self, entries: Entries, versions: Versions) -> tuple[Sample, ...]:
        owners, positions = self._survey.form.owners, self._survey.positions
        rows: Any = zip_longest(entries.rows, entries.kinds, versions)
        return tuple(
            Sample(owners[row], positions[row], name, unpack_meta(meta), version and unpack_version(version))
            for row, (name, meta), version in rows
        )

    def __getitem__(self, index: Any) -> Any:
        return self._all[index]

    def __iter__(self) -> Iterator[Column]:
        return iter(self._all)

    def __len__(self) -> int:
        return len(self._survey.versions)

    def __eq__(self, other: object) -> bool:
        return self._all == other

    def __hash__(self) -> int:
        return hash(self._all)


def _by_meta(seen: dict[Kind, int]) -> tuple[tuple[Meta, int], ...]:
    counts = Counter[Meta]()
    for (_, meta), count in seen.items():
        counts[unpack_meta(meta)] += count
    return tuple(counts.items())
