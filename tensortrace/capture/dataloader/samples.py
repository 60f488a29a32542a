"""Describes the samples of one batch, and finds the tensors of a batch."""

from __future__ import annotations

from collections import UserDict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice, repeat
from operator import attrgetter, countOf, itemgetter
from types import ModuleType
from typing import Any, TypeAlias

import numpy
from torch import Tensor
from torch.nn import Module
from torch.utils.data import Dataset

from tensortrace.capture.dataloader.survey import MOST_LEAVES_PER_SAMPLE, Entries, Versions
from tensortrace.capture.recorder import metadata
from tensortrace.capture.recorder.arguments import describe
from tensortrace.lineage.store.packing import Packed

POSITIONS = tuple(f"[{number}]" for number in range(MOST_LEAVES_PER_SAMPLE))
"""The keys of a tuple's items."""
_DEEPEST = 6
_VISITS_PER_LEAF = 16
_SCALARS = {
    kind: (kind.__name__, ("cpu", dtype, ()))
    for kind, dtype in ((float, "float64"), (int, "int64"), (bool, "bool"))
}
_ARRAYS = (numpy.ndarray, numpy.number)
_LIST_DTYPES = {"float": "float64", "int": "int64"}

VersionsOf: TypeAlias = Callable[[str, Sequence[Tensor]], Sequence[Packed]]
"""It is given a key and the tensors under it."""
_first, _last, _meta_of = itemgetter(0), itemgetter(-1), itemgetter(2)
_form_of = attrgetter("dtype", "shape")


def survey_columns(
    samples: Sequence[Any], versions_of: VersionsOf
) -> tuple[dict[str, Entries], list[Versions]]:
    alike: dict[str, Sequence[Any]] = {}
    columns: dict[str, Entries] = {}
    versions: list[Versions] = []
    if _find_alike(samples, "", _DEEPEST, alike) and len(alike) <= MOST_LEAVES_PER_SAMPLE:
        for key, values in alike.items():
            columns[key], its_versions = _of_one_type(key, range(len(samples)), values, versions_of)
            versions.append(its_versions)
        return columns, versions
    by_row: dict[str, dict[int, Any]] = {}
    for row, sample in enumerate(samples):
        for key, value in leaves(sample, MOST_LEAVES_PER_SAMPLE):
            by_row.setdefault(key, {})[row] = value
    for key, held in by_row.items():
        columns[key], its_versions = _of_any(key, tuple(held), list(held.values()), versions_of)
        versions.append(its_versions)
    return columns, versions


def _find_alike(values: Sequence[Any], key: str, depth: int, columns: dict[str, Sequence[Any]]) -> bool:
    """Whether all are the same plain containers. It adds what ``leaves`` would find in each, by key."""
    if not (values and depth) or countOf(map(type, values), kind := type(values[0])) != len(values):
        return False
    if kind is Tensor or kind in _SCALARS or _is_array(kind):
        columns[key] = values
        return True
    if kind is str:
        return True
    if kind is list and all(values):
        ends = {*map(type, map(_first, values)), *map(type, map(_last, values))}
        if ends <= _SCALARS.keys():
            columns[key] = values
        if ends <= _SCALARS.keys() or ends == {str}:
            return True
    if not (kind is dict or kind is list or _is_plain_tuple(kind)):
        return False
    if (width := len(values[0])) > MOST_LEAVES_PER_SAMPLE or countOf(map(len, values), width) != len(values):
        return False
    subscripts: Iterable[str] = [f".{name}" for name in getattr(kind, "_fields", ())] or POSITIONS
    if kind is dict:
        names = list(chain.from_iterable(values))
        if countOf(map(type, names), str) != len(names) or names != names[:width] * len(values):
            return False
        subscripts, values = [f'["{name}"]' for name in names[:width]], list(map(dict.values, values))
    for column, subscript in zip(zip(*values, strict=False), subscripts, strict=False):
        if not _find_alike(column, key + subscript, depth - 1, columns):
            return False
    return True


def _is_plain_tuple(kind: type) -> bool:
    """Named or not. Reading it runs none of the user's methods."""
    return issubclass(kind, tuple) and kind.__iter__ is tuple.__iter__ and kind.__len__ is tuple.__len__


def _of_one_type(
    key: str, rows: Sequence[int], values: Sequence[Any], versions_of: VersionsOf
) -> tuple[Entries, Versions]:
    if (kind := type(values[0])) is Tensor:
        versions = versions_of(key, values)
        if countOf(map(_meta_of, versions), meta := versions[0][2]) == len(rows):
            return Entries.alike(rows, ("Tensor", meta)), versions
        return Entries.unlike(rows, list(zip(repeat("Tensor"), map(_meta_of, versions)))), versions
    if kind in _SCALARS:
        return Entries.alike(rows, _SCALARS[kind]), ()
    is_alike = issubclass(kind, numpy.number) or (
        kind is numpy.ndarray and countOf(map(_form_of, values), _form_of(values[0])) == len(rows)
    )
    if is_alike:
        return Entries.alike(rows, _kind_of(describe(values[0]))), ()
    return Entries.unlike(rows, list(map(_kind_of, map(describe, values)))), ()


def _of_any(
    key: str, rows: Sequence[int], values: Sequence[Any], versions_of: VersionsOf
) -> tuple[Entries, Versions]:
    if countOf(map(type, values), kind := type(values[0])) == len(values) and (
        kind is Tensor or not issubclass(kind, Tensor)
    ):
        return _of_one_type(key, rows, values, versions_of)
    versions = [versions_of(key, [value])[0] if metadata.is_tensor(value) else None for value in values]
    kinds = [
        ("Tensor", version[2]) if version else _SCALARS.get(type(value)) or _kind_of(describe(value))
        for value, version in zip(values, versions, strict=True)
    ]
    return Entries.unlike(rows, kinds), versions


@lru_cache(maxsize=1024)
def _kind_of(described: Packed) -> tuple[str, Packed]:
    _, name, element, shape = described
    return name, ("cpu", _LIST_DTYPES.get(element, element.removeprefix("numpy.")), shape)


def leaves(value: Any, limit: int) -> list[tuple[str, Any]]:
    """The tensors, arrays, numbers and lists of numbers in a sample or a batch, each with its subscript."""
    found: list[tuple[str, Any]] = []
    _collect(value, "", found, limit, _DEEPEST, iter(range(_VISITS_PER_LEAF * limit, 0, -1)))
    return found


def _collect(
    value: Any, key: str, found: list[tuple[str, Any]], limit: int, depth: int, visits: Iterator[int]
) -> None:
    """``visits`` counts down, since a sample may refer to any amount of other data."""
    kind = type(value)
    if kind is Tensor or kind in _SCALARS:
        found.append((key, value))
        return
    if kind is str or not depth:
        return
    # Only built-in containers are read, so that none of the user's methods runs.
    if issubclass(kind, UserDict):
        value, kind = vars(value).get("data", {}), dict
    if issubclass(kind, dict):
        items: Any = (
            (f'["{k}"]' if type(k) is str else f"[{k}]", v)
            for k, v in dict.items(value)
            if type(k) in (str, int)
        )
    elif issubclass(kind, tuple):
        names = getattr(kind, "_fields", None)
        items = ((f".{names[n]}" if names else f"[{n}]", v) for n, v in enumerate(tuple.__iter__(value)))
    elif kind is list and value and type(value[0]) is str and type(value[-1]) is str:
        return
    elif kind is list and not (value and type(value[0]) in _SCALARS and type(value[-1]) in _SCALARS):
        items = ((f"[{n}]", v) for n, v in enumerate(value))
    elif kind is list or metadata.is_tensor(value) or _is_array(kind):
        found.append((key, value))
        return
    elif kind.__dictoffset__ and not issubclass(kind, Module | Dataset | type | ModuleType):
        # A dataclass, or a batch class of the user's.
        attributes = object.__getattribute__(value, "__dict__")
        items = ((f".{name}", v) for name, v in attributes.items() if type(name) is str and name[:1] != "_")
    else:
        return
    # One large container must leave visits for those after it.
    for subscript, item in islice(items, _VISITS_PER_LEAF * limit // 4):
        if len(found) >= limit or not next(visits, 0):
            return
        _collect(item, key + subscript, found, limit, depth - 1, visits)


def _is_array(kind: type) -> bool:
    return issubclass(kind, _ARRAYS)
