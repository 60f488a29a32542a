"""Operators that read or write at given positions."""

from __future__ import annotations

from tensortrace.lineage.operators.axes import (
    axes_taken,
    index_items,
    indexed_axes,
    is_mask,
)
from tensortrace.lineage.operators.description import Call, Clash, Family, Role, describe
from tensortrace.lineage.operators.rules import (
    all_broadcast,
    equal,
    first_of,
    has_ndim,
    has_ndim_from,
    in_same_places,
    same_ndim,
    same_shape,
)
from tensortrace.lineage.operators.traits import NEW, Derivation, axis_of, taken_from
from tensortrace.lineage.records import Slice, Version

_INDEX = {"index": Role.INDEX, "indices": Role.INDEX}


def _indexed(call: Call, result: Version, dimension: int) -> Derivation:
    tensor, number = indexed_axes(call.input, call.index)[dimension]
    return NEW if tensor is None else taken_from(tensor, number, result, dimension)


def _subscript_fits(call: Call) -> Clash | None:
    data = call.input
    items = index_items(data, call.index)
    if clash := has_ndim_from(data, sum(axes_taken(item) for item, _ in items)):
        return clash
    for item, axis in items:
        if isinstance(item, Version) and is_mask(item):
            if clash := first_of(equal(data, axis + n, item, n) for n in range(len(item.shape))):
                return clash
        elif type(item) is int and not -(data.shape[axis] or 0) <= item < (data.shape[axis] or 0):
            return Clash(axis_of(data, axis), None, None, f"an entry {item}", topic="entry")
    return all_broadcast(item for item, _ in items if isinstance(item, Version) and not is_mask(item))


def _value_fits(call: Call) -> Clash | None:
    data, value = call.input, call.value
    if (clash := _subscript_fits(call)) or not isinstance(value, Version):
        return clash
    whole = {axis for item, axis in index_items(data, call.index) if item == Slice(None, None, None)}
    axes = indexed_axes(data, call.index)
    # Leading dimensions beyond those of the place are dropped, if they have size 1.
    if set(value.shape[: max(len(value.shape) - len(axes), 0)]) - {1}:
        return has_ndim(value, len(axes))
    places = zip(axes[::-1], range(-1, -len(value.shape) - 1, -1), strict=False)
    return first_of(
        equal(tensor, number, value, n)
        for (tensor, number), n in places
        if tensor and value.shape[n] != 1 and (tensor is not data or number in whole)
    )


describe("getitem", Family.INDEXING, roles={"index": Role.SUBSCRIPT}, axes=_indexed, demands=_subscript_fits)
describe("setitem", Family.INDEXING, roles={"index": Role.SUBSCRIPT}, demands=_value_fits)
describe("index_put", Family.INDEXING, roles={"indices": Role.SUBSCRIPT})
describe("take index_fill", Family.INDEXING, roles=_INDEX)
describe("masked_scatter", roles={"mask": Role.MASK})
describe("repeat_interleave", roles={"repeats": Role.COUNTS}, axes=in_same_places)


def _selected(call: Call, result: Version, dimension: int) -> Derivation:
    if dimension == call.dim % len(result.shape):
        return taken_from(call.index, 0, result, dimension)
    return in_same_places(call, result, dimension)


def _like_the_index(call: Call, result: Version, dimension: int) -> Derivation:
    return taken_from(call.in_role(Role.INDEX)[0], dimension, result, dimension)


def _no_larger(index: Version, data: Version, but: int | None) -> Clash | None:
    larger = (n for n in range(len(data.shape)) if n != but and (index.shape[n] or 0) > (data.shape[n] or 0))
    return has_ndim(index, len(data.shape)) or first_of(equal(data, n, index, n) for n in larger)


def _index_fits(call: Call) -> Clash | None:
    data, index, source = call.input, call.index, call.get("src")
    if not data.shape or not index.shape or 0 in index.shape:
        return None
    clash = _no_larger(index, data, call.dim % len(data.shape))
    return clash or (_no_larger(index, source, None) if isinstance(source, Version) else None)


def _rows_fit(call: Call) -> Clash | None:
    along = call.dim % len(call.input.shape)
    clash = has_ndim(call.index, 0, 1) or same_shape(call.input, call.source, along)
    return clash or equal(call.index, 0, call.source, along)


def _grid_fits(call: Call) -> Clash | None:
    data, grid = call.input, call.grid
    clash = has_ndim(data, 5, 4) or same_ndim(data, grid) or equal(data, 0, grid, 0)
    coordinates = len(data.shape) - 2
    if clash or grid.shape[-1] == coordinates:
        return clash
    return Clash(axis_of(grid, -1), None, coordinates, f"a grid with {coordinates} coordinates last")


def _one_more_axis(call: Call, result: Version, dimension: int) -> Derivation:
    return taken_from(call.input, dimension, result, dimension) if dimension < len(result.shape) - 1 else NEW


describe(
    "index_select",
    Family.INDEXING,
    roles=_INDEX,
    axes=_selected,
    demands=lambda call: has_ndim(call.index, 0, 1),
)
describe("gather", Family.INDEXING, roles=_INDEX, axes=_like_the_index, demands=_index_fits)
describe("take_along_dim", Family.INDEXING, roles=_INDEX, axes=_like_the_index)
describe(
    "scatter scatter_add scatter_reduce",
    Family.INDEXING,
    roles=_INDEX,
    axes=in_same_places,
    demands=_index_fits,
)
describe("index_add index_copy", Family.INDEXING, roles=_INDEX, axes=in_same_places, demands=_rows_fit)
describe("grid_sample", demands=_grid_fits)
describe("one_hot", Family.OWN_DTYPE, roles={"input": Role.INDEX}, axes=_one_more_axis)
