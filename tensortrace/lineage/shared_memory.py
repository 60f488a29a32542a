"""The writes that reach a tensor through its base or another view, of which its own history shows nothing."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from contextlib import suppress
from functools import cache, cached_property
from typing import Any, Literal, NamedTuple

import numpy

from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.table import UNKNOWN_FORM, call_of
from tensortrace.lineage.records import Op, Slice, Version
from tensortrace.lineage.store.packing import (
    KEYWORDS,
    NAME,
    SEQUENCE,
    SLICE,
    VALUES,
    Packed,
    Record,
    unpack_argument,
    unpack_version,
    versions_among,
)
from tensortrace.lineage.store.store import Operations

_MOST_WRITES = 200
_MOST_VIEWS = 32
_MOST_ELEMENTS = 2**27
_SAME_ELEMENTS = families.names("data detach detach_ requires_grad_ share_memory_ Parameter as_subclass")
_SAME_ORDER = families.RESHAPES | families.names("squeeze unsqueeze")
_PARTIAL = families.names(
    "setitem masked_fill masked_scatter scatter scatter_add scatter_reduce index_fill index_copy index_add "
    "index_put index_reduce put fill_diagonal"
)

Reach = Literal["none", "some", "all", "unknown", "unread"]
"""How many of a tensor's elements a write changed. An ``unread`` one stands for too many older ones."""


class Write(NamedTuple):
    op: Op
    result: Version
    """The tensor that it wrote to, afterwards."""
    reach: Reach


class _Place(NamedTuple):
    """Where a tensor's elements lie."""

    owner: Packed
    """The first version of the tensor whose memory it uses."""
    views: tuple[Packed, ...] | None
    """The views that lead from that to it. None if they are too many."""


class SharedMemory:
    """For one finding: it reads all the records once, at the first question."""

    def __init__(self, ops: Operations) -> None:
        self._ops = ops
        self._owners: dict[Packed, Packed] = {}
        self._places: dict[Packed, _Place] = {}
        self._found: dict[tuple[int, int, float, float], list[Write]] = {}

    def writes(self, tensor: Packed, *, after: float = 0, before: float = math.inf) -> list[Write]:
        """Those between two operations that may have changed the tensor, newest first.

        They end at one that changed all of it, whose own inputs lead to what was there before.
        """
        if not self._written or not (ids := self._written.get(self._owner(tensor))):
            return []
        after = max(after, tensor[0])
        if (key := (tensor[0], tensor[1], after, before)) not in self._found:
            between = ids[bisect_right(ids, (after, math.inf)) : bisect_left(ids, (before, 0))]
            self._found[key] = self._reaching(tensor, between) if between else []
        return self._found[key]

    def _reaching(self, tensor: Packed, between: list[tuple[int, int]]) -> list[Write]:
        found, region = list[Write](), _Region(self._ops, self._place(tensor))
        for count, (op_id, output) in enumerate(reversed(between[-_MOST_WRITES - 1 :])):
            if (op := self._ops.get(op_id)) and output < len(op.outputs):
                target = self._place(op.outputs[output])
                reach = region.reach_of(op, target) if count < _MOST_WRITES else "unread"
                found += [] if reach == "none" else [Write(op, op.outputs[output], reach)]
                if reach == "all":
                    break
        return found

    @cached_property
    def _written(self) -> dict[Packed, list[tuple[int, int]]]:
        """By owner: each write's id, and the number of its result."""
        written, owners = defaultdict(list), self._owners
        for op_id, record in list(self._ops.records.items()):
            if type(record) is tuple and (record[KEYWORDS] or _writes(record[NAME])):
                for output, target in enumerate(_targets(record)):
                    owner = owners[op_id, output] = owners.get(target[:2]) or self._owner(target)
                    written[owner].append((op_id, output))
        return {owner: sorted(ids) for owner, ids in written.items()}

    def _owner(self, tensor: Packed) -> Packed:
        passed = []
        while (owner := self._owners.get(key := tensor[:2])) is None:
            passed.append(key)
            if (source := _shared_with(self._ops, tensor)) is None:
                owner = key
                break
            tensor = source
        for key in passed:
            self._owners[key] = owner
        return owner

    def _place(self, tensor: Packed) -> _Place:
        passed = []
        while (place := self._places.get(tensor[:2])) is None:
            if (source := _shared_with(self._ops, tensor)) is None:
                place = self._places[tensor[:2]] = _Place(tensor, ())
                break
            passed.append(tensor)
            tensor = source
        for each in reversed(passed):
            if place.views is not None and _is_laid_out_anew(self._ops.records.get(each[0])):
                place = _Place(place.owner, (*place.views, each) if len(place.views) < _MOST_VIEWS else None)
            self._places[each[:2]] = place
        return place


_writes = cache(families.writes_in_place)


def _keyword(record: Packed, name: str) -> Any:
    keywords = record[KEYWORDS]
    return record[keywords.index(name) - len(keywords)] if name in keywords else None


def _targets(record: Packed) -> list[Packed]:
    keywords = record[KEYWORDS]
    if _writes(record[NAME]) or ("inplace" in keywords and _keyword(record, "inplace") is True):
        first = record[VALUES : VALUES + 1]
        is_tensor = first and type(first[0]) is tuple and type(first[0][0]) is int
        return list(first if is_tensor else versions_among(first))
    return list(versions_among([_keyword(record, "out")])) if "out" in keywords else []


@cache
def _may_be_view(name: str) -> bool:
    return name in _SAME_ELEMENTS or families.is_in_place(name) or families.family(name) in families.VIEWS


def _shared_with(ops: Operations, tensor: Packed) -> Packed | None:
    """The operand whose memory a result may use."""
    record = ops.records.get(tensor[0])
    if type(record) is not tuple:
        return None
    if tensor[1] and (base := _keyword(record, "base")):
        return base  # type: ignore[no-any-return]
    if targets := _targets(record):
        return targets[min(tensor[1], len(targets) - 1)]
    name = record[NAME]
    converts = name in families.CASTS or name in families.MOVES
    if not (converts or _may_be_view(name) or name in families.REPLACEMENTS):
        return None
    if not (given := list(versions_among(record[VALUES:]))):
        return None
    if name in families.REPLACEMENTS:
        return given[1 - tensor[1]] if len(given) > 1 else None
    if name == "getitem":  # A list, an array or a tensor as an index makes a copy.
        return given[0] if _is_plain_index(record[VALUES + 1]) else None
    is_copy = converts and (given[0][2] != tensor[2] or _keyword(record, "copy"))
    return None if is_copy else given[0]


def _is_laid_out_anew(record: Any) -> bool:
    keeps = _SAME_ELEMENTS, families.REPLACEMENTS, families.CASTS, families.MOVES
    return type(record) is not tuple or not (any(record[NAME] in each for each in keeps) or _targets(record))


def _is_plain_index(index: Any) -> bool:
    items = index[1:] if type(index) is tuple and index[0] == SEQUENCE else (index,)
    given = (unpack_argument(item) for item in items if type(item) is tuple and item[0] != SLICE)
    return not any(getattr(item, "shape", True) for item in given)


class _Region:
    """A tensor's elements, as marks in an array that is laid out like their owner."""

    def __init__(self, ops: Operations, place: _Place) -> None:
        self._ops, self._place = ops, place
        self._marks: Any = None
        shape = place.owner[2][2]
        if shape is not None and None not in shape and math.prod(shape) <= _MOST_ELEMENTS:
            marks = numpy.zeros(shape, bool)
            if (view := self._viewed(marks, place)) is not None:
                view[...] = True
                self._marks, self._count = marks, numpy.count_nonzero(marks)

    def reach_of(self, write: Op, target: _Place) -> Reach:
        is_partial = families.family(write.name) in _PARTIAL
        if self._marks is None or (view := self._viewed(self._marks, target)) is None:
            return "all" if self._place.views == () == target.views and not is_partial else "unknown"
        if write.name == "setitem":
            with suppress(*UNKNOWN_FORM):
                view, is_partial = _indexed(view, write), False
        if not (count := numpy.count_nonzero(view)) or not numpy.may_share_memory(view, self._marks):
            return "none"
        if is_partial:  # Which elements of the view it chose is not recorded.
            return "some" if count == view.size else "unknown"
        return "all" if count == self._count else "some"

    def _viewed(self, array: Any, place: _Place) -> Any:
        """None if one of the views cannot be repeated. NumPy makes a copy where PyTorch does."""
        with suppress(*UNKNOWN_FORM):
            for view in map(unpack_version, place.views or ()):
                if (array := _step(array, self._ops[view.op], view)).shape != view.shape:
                    return None
            return None if place.views is None else array
        return None


def _indexed(array: Any, op: Op) -> Any:
    items = tuple(map(_index, op.args[1] if type(op.args[1]) is tuple else op.args[1:2]))
    return array[items if ... in items else (*items, ...)]


def _step(array: Any, op: Op, result: Version) -> Any:
    name = families.family(op.name)
    if name == "getitem":
        return _indexed(array, op)
    if name in _SAME_ORDER:
        return array.reshape(result.shape)
    if name == "contiguous":
        return numpy.ascontiguousarray(array)
    if name in ("t", "T"):
        return array.T
    if name in ("transpose", "swapaxes", "swapdims"):
        return array.swapaxes(*op.args[1:])
    if name == "permute":
        return array.transpose(*op.args[1:])
    if name not in families.SPLITS | {"unbind", "select", "narrow"}:
        raise ValueError(name)
    call = call_of(op)
    dim = call.get("dim", 0) % array.ndim
    if name in ("unbind", "select"):
        return array[(*[slice(None)] * dim, _index(call.get("index", result.output)), ...)]
    start = sum(piece.shape[dim] or 0 for piece in op.outputs[: result.output])
    start = _index(call.get("start")) % array.shape[dim] if name == "narrow" else start
    return array[(*[slice(None)] * dim, slice(start, start + (result.shape[dim] or 0)))]


def _index(item: Any) -> Any:
    if item is None or type(item) is int:
        return item
    if type(item) is Slice:
        return slice(item.start, item.stop, item.step)
    if getattr(item, "type", "") == "ellipsis":
        return ...
    raise ValueError(item)


def is_given_nan(record: Record) -> bool:
    return type(record) is tuple and any(type(value) is float and value != value for value in record)
