"""Operators that rearrange elements: transposes, reshapes, joins and splits."""

from __future__ import annotations

import math
from collections import Counter

from tensortrace.lineage.operators.axes import (
    integers,
    reshape_groups,
)
from tensortrace.lineage.operators.description import Call, Clash, Family, Role, describe
from tensortrace.lineage.operators.rules import (
    element_count,
    equal,
    expands_to,
    first_of,
    has_ndim,
    has_ndim_from,
    in_same_places,
    same_shape,
    sized,
)
from tensortrace.lineage.operators.traits import NEW, Axis, Derivation, Trait, axis_of, taken_from
from tensortrace.lineage.records import Version


def permutation(call: Call, ndim: int) -> list[int]:
    """For each axis of a transposed result, the input axis that it shows."""
    order = list(range(ndim))
    if call.name in ("t", "T", "H"):
        return order[::-1]
    if call.name == "permute":
        return [axis % ndim for axis in integers(call.dims)]
    if call.name == "movedim":
        sources, targets = (
            [axis % ndim for axis in integers(axes)] for axes in (call.source, call.destination)
        )
        order = [axis for axis in order if axis not in sources]
        for target, source in sorted(zip(targets, sources, strict=True)):
            order.insert(target, source)
        return order
    first, second = call.get("dim0", -2), call.get("dim1", -1)
    order[first], order[second] = order[second], order[first]
    return order


def _transposed(call: Call, result: Version, dimension: int) -> Derivation:
    return taken_from(call.input, permutation(call, len(result.shape))[dimension], result, dimension)


describe("T H mT mH adjoint transpose movedim", Family.TRANSPOSE, axes=_transposed)
describe("t", Family.TRANSPOSE, axes=_transposed, demands=lambda call: has_ndim(call.input, 0, 1, 2))
describe(
    "permute",
    Family.TRANSPOSE,
    axes=_transposed,
    demands=lambda call: has_ndim(call.input, len(integers(call.dims))),
)


def _reshaped(call: Call, result: Version, dimension: int) -> Derivation:
    source = call.input
    before, after = next(
        group for group in reshape_groups(source.shape, result.shape) if dimension in group[1]
    )
    if not before:
        return NEW
    if len(before) == 1:
        return taken_from(source, before[0], result, dimension)
    axes = tuple(Axis(source, number) for number in before)
    return Derivation("product" if len(after) == 1 else "resized", axes)


def _with_new_axis(source: Version, added: int, result: Version, dimension: int) -> Derivation:
    added %= len(result.shape)
    return (
        NEW if dimension == added else taken_from(source, dimension - (dimension > added), result, dimension)
    )


def asked_shape(call: Call) -> list[int]:
    """The shape that a view, a reshape or an expansion was asked for."""
    if like := call.get("other"):
        return [size or 0 for size in like.shape]
    asked = call.get("size", call.get("shape"))
    if type(asked) is tuple and [len(each.shape) for each in call.op.outputs] == [len(asked)]:
        # A NumPy integer is recorded without its value, which the result shows.
        pairs = zip(asked, call.op.outputs[0].shape, strict=True)
        asked = tuple(size if isinstance(size, int) else made for size, made in pairs)
    return integers(asked)


def _same_count(call: Call) -> Clash | None:
    """The dimension to follow is the last one that the new shape does not mention."""
    tensor, asked = call.input, asked_shape(call)
    count, fixed = element_count(tensor), math.prod(size for size in asked if size != -1)
    if not tensor.shape or not fixed or (count % fixed == 0 if -1 in asked else count == fixed):
        return None
    axes = [Trait(tensor, n) for n in range(len(tensor.shape))]
    unmentioned = [axis for axis in axes if axis.value not in asked and axis.value != 1] or axes
    demand = f"{'a multiple of ' if -1 in asked else ''}{fixed} elements for the shape {tuple(asked)}"
    got = " x ".join(map(str, tensor.shape)) + (f" = {count}" if len(axes) > 1 else "")
    return Clash(unmentioned[-1], None, None, demand, got, "count")


def _factors_fit(call: Call) -> Clash | None:
    sizes = integers(call.sizes)
    return None if -1 in sizes else sized(call.input, call.dim, math.prod(sizes))


def _expandable(call: Call) -> Clash | None:
    data, sizes = call.input, asked_shape(call)
    if len(sizes) < len(data.shape):
        return has_ndim(data, len(sizes))
    wrong = (n for n in range(-len(data.shape), 0) if sizes[n] != -1 and data.shape[n] not in (1, sizes[n]))
    return first_of(Clash(axis_of(data, n), None, sizes[n], f"size 1 or {sizes[n]}") for n in wrong)


describe("flatten ravel squeeze atleast_1d atleast_2d atleast_3d", Family.RESHAPE, axes=_reshaped)
describe("view reshape view_as reshape_as", Family.RESHAPE, axes=_reshaped, demands=_same_count)
describe("unflatten", Family.RESHAPE, axes=_reshaped, demands=_factors_fit)
describe("unsqueeze", Family.RESHAPE, axes=lambda call, *rest: _with_new_axis(call.input, call.dim, *rest))
describe("expand broadcast_to", demands=_expandable)
describe("expand_as", demands=lambda call: expands_to(call.input, call.other))
describe("interpolate pad", axes=in_same_places)


def joined_axis(call: Call, ndim: int) -> int:
    along: int = {"hstack": min(ndim - 1, 1), "cat": call.get("dim", 0)}.get(call.name, 0)
    return range(ndim)[along]


def _joined(call: Call, result: Version, dimension: int) -> Derivation:
    parts = [part for part in call.tensors if len(part.shape) == len(result.shape)]
    if dimension != joined_axis(call, len(result.shape)):
        return taken_from(parts[0], dimension, result, dimension)
    filled = [part for part in parts if part.shape[dimension]] or parts[:1]
    if len(filled) == 1:
        return taken_from(filled[0], dimension, result, dimension)
    return Derivation("sum", tuple(Axis(part, dimension) for part in filled))


def _alike(call: Call) -> Clash | None:
    """The commonest kind of part comes first, and a rarer one second."""
    parts = [part for part in call.tensors if part.shape != (0,) or call.name == "stack"]
    if call.name in ("hstack", "vstack") and min(len(part.shape) for part in parts) < 2:
        flat = call.name == "vstack" and all(len(part.shape) == 1 for part in parts)
        return first_of(equal(parts[0], 0, part, 0) for part in parts) if flat else None
    if call.name == "cat" and (clash := has_ndim_from(parts[0], 1)):
        return clash
    along = None if call.name == "stack" else joined_axis(call, max(len(part.shape) for part in parts))
    outlines = [tuple(size for n, size in enumerate(part.shape) if n != along) for part in parts]
    usual = parts[outlines.index(Counter(outlines).most_common(1)[0][0])]
    return first_of(same_shape(usual, part, along) for part in parts)


def _padded(call: Call, result: Version, dimension: int) -> Derivation:
    return NEW if dimension < 2 else taken_from(call.tensors[0], dimension - 1, result, dimension)


describe("cat hstack vstack", Family.JOIN, axes=_joined, demands=_alike)
describe(
    "stack",
    Family.JOIN,
    axes=lambda call, *rest: _with_new_axis(call.tensors[0], call.dim, *rest),
    demands=_alike,
)
describe("pad_sequence", axes=_padded, demands=_alike)
describe("split split_with_sizes chunk narrow", Family.SPLIT, axes=in_same_places)
describe("tensor_split", Family.SPLIT, axes=in_same_places, on_host=("tensor_indices_or_sections",))
describe(
    "_pack_padded_sequence",
    roles={"lengths": Role.LENGTHS},
    demands=lambda call: (
        has_ndim(call.lengths, 1) or equal(call.input, int(not call.batch_first), call.lengths, 0)
    ),
    on_host=("lengths",),
)
