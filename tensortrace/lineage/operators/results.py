"""The shapes that a call would give, for asking what a recorded run would have done after an edit."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import zip_longest

from tensortrace.lineage.operators.axes import einsum_labels, index_items, indexed_axes, integers, is_mask
from tensortrace.lineage.operators.catalogue.layers import per_axis
from tensortrace.lineage.operators.catalogue.layout import asked_shape, joined_axis, permutation
from tensortrace.lineage.operators.catalogue.products import equation_of, factors_of
from tensortrace.lineage.operators.description import Call, Family, Role
from tensortrace.lineage.operators.table import UNKNOWN_FORM, find_clash
from tensortrace.lineage.records import Argument, Op, OtherArgument, Shape, Slice, Version

Sizes = list[int]
Rule = Callable[[Call], list[Sizes]]
_SIDES_BY_MODE = {"linear": (1,), "bilinear": (2,), "bicubic": (2,), "trilinear": (3,)}


class Misfit(Exception):
    """The call would raise."""


def results_of(call: Call, recorded: Op) -> list[Shape] | None:
    """None if that is not known. ``recorded`` is what the same code did with the operands that it had."""
    if find_clash(call):
        raise Misfit
    rule = _BY_NAME.get(call.name) or next((rule for kind, rule in _BY_FAMILY if call.is_a(kind)), None)
    try:
        _require_dimensions(call)
        shapes = rule(call) if rule else _as_its_operands(call, recorded)
    except UNKNOWN_FORM:
        return None
    if len(shapes) == 1 and rule not in (_split, _unbound):
        shapes *= max(len(recorded.outputs), 1)  # max gives its values and their indices alike.
    return [tuple(shape) for shape in shapes]


def _sizes(tensor: Version) -> Sizes:
    return integers(tensor.shape)


def _require(condition: object) -> None:
    if not condition:
        raise Misfit


def _require_dimensions(call: Call) -> None:
    ndim = max(len(call.tensors[0].shape) + (call.name in ("unsqueeze", "stack")), 1) if call.tensors else 1
    if call.is_a(Family.JOIN, Family.BROADCASTING) and call.name != "stack":
        ndim = max(ndim, *(len(tensor.shape) for tensor in call.tensors))
    for parameter in ("dim", "dim0", "dim1", "start_dim", "end_dim"):
        _require(all(-ndim <= number < ndim for number in integers(call.get(parameter, ()))))


def _as_its_operands(call: Call, recorded: Op) -> list[Sizes]:
    """An operator with no rule keeps any shape if it kept one, and was told no size."""
    given = {tensor.shape for tensor in recorded.inputs if tensor.shape}
    is_told_sizes = any(
        type(value) in (int, tuple) and name not in ("dim", "diagonal", "_stacklevel", "memory_format")
        for name, value in call.arguments.items()
    )
    if is_told_sizes or len(given) != 1 or any(result.shape not in given for result in recorded.outputs):
        raise ValueError("no rule")
    if call.is_a(Family.FILTER) or not (recorded.outputs or "dim" in call.arguments):
        raise ValueError("no rule")
    # Operands that no longer agree may be broadcast, or refused, or one may pick from the other.
    (shape,) = {tensor.shape for tensor in call.tensors if tensor.shape} or {()}
    return [integers(shape)]


def _broadcast_shapes(*shapes: Sequence[int]) -> Sizes:
    columns = zip_longest(*(reversed(shape) for shape in shapes), fillvalue=1)
    sizes = [set(column) - {1} or {1} for column in columns]
    _require(all(len(each) == 1 for each in sizes))
    return [each.pop() for each in reversed(sizes)]


def _broadcast(call: Call) -> list[Sizes]:
    return [_broadcast_shapes(*map(_sizes, call.tensors))]


def _unchanged(call: Call) -> list[Sizes]:
    return [_sizes(call.input)]


def _compared(call: Call) -> list[Sizes]:
    """Along one dimension, as by a cosine."""
    (shape,), along = _broadcast(call), call.get("dim", -1)
    return [_without(shape, [along], call.get("keepdim"))]


def _without(shape: Sizes, numbers: Sequence[int], keeps: object = False) -> Sizes:
    gone = {number % max(len(shape), 1) for number in numbers}
    return [1 if n in gone else size for n, size in enumerate(shape) if keeps or n not in gone]


def _with(shape: Sizes, number: int, *sizes: int) -> Sizes:
    """Other sizes in place of one."""
    number %= len(shape)
    return [*shape[:number], *sizes, *shape[number + 1 :]]


def _inserted(shape: Sizes, number: int, size: int) -> Sizes:
    number %= len(shape) + 1
    return [*shape[:number], size, *shape[number:]]


def _reduced(call: Call) -> list[Sizes]:
    if len(call.tensors) > 1:
        return _broadcast(call)
    shape = _sizes(call.input)
    return [_without(shape, integers(call.get("dim", ())) or range(len(shape)), call.get("keepdim"))]


def _loss(call: Call) -> list[Sizes]:
    if call.get("reduction", "mean") not in ("none", 0):
        return [[]]
    return (
        [_without(_sizes(call.input), [min(1, len(call.input.shape) - 1)])]
        if call.is_a(Family.CLASS_LOSS)
        else _broadcast(call)
    )


def _viewed(call: Call) -> list[Sizes]:
    asked, count = asked_shape(call), math.prod(_sizes(call.input))
    fixed = math.prod(size for size in asked if size != -1)
    return [[count // fixed if size == -1 else size for size in asked]]


def _flattened(call: Call) -> list[Sizes]:
    shape = _sizes(call.input) or [1]
    first, last = call.get("start_dim", 0) % len(shape), call.get("end_dim", -1) % len(shape)
    _require(first <= last)
    return [[*shape[:first], math.prod(shape[first : last + 1]), *shape[last + 1 :]]]


def _unflattened(call: Call) -> list[Sizes]:
    shape, sizes = _sizes(call.input), integers(call.sizes)
    rest, left = divmod(shape[call.dim], abs(math.prod(sizes)))
    _require(not left)
    return [_with(shape, call.dim, *(rest if size == -1 else size for size in sizes))]


def _squeezed(call: Call) -> list[Sizes]:
    shape = _sizes(call.input)
    asked = integers(call.get("dim", tuple(range(len(shape)))))
    return [_without(shape, [n for n in asked if shape and shape[n] == 1])]


def _expanded(call: Call) -> list[Sizes]:
    asked, shape = asked_shape(call), _sizes(call.input)
    return [[shape[n - len(asked)] if size == -1 else size for n, size in enumerate(asked)]]


def _repeated(call: Call) -> list[Sizes]:
    counts, shape = integers(call.repeats), _sizes(call.input)
    _require(len(counts) >= len(shape))
    return [[a * b for a, b in zip_longest(counts[::-1], shape[::-1], fillvalue=1)][::-1]]


def _interleaved(call: Call) -> list[Sizes]:
    shape, (count,) = _sizes(call.input), integers(call.repeats)
    return [_with(shape, call.dim, shape[call.dim] * count)]


def _joined(call: Call) -> list[Sizes]:
    parts = [_sizes(part) for part in call.tensors if part.shape != (0,)]
    along = joined_axis(call, len(parts[0]))
    return [_with(parts[0], along, sum(part[along] for part in parts))]


def _split(call: Call) -> list[Sizes]:
    shape, along = _sizes(call.input), call.dim
    each = -(-shape[along] // call.chunks) if call.name == "chunk" else list(call.arguments.values())[1]
    pieces = (
        [min(each, left) for left in range(shape[along], 0, -each)] if type(each) is int else integers(each)
    )
    _require(sum(pieces) == shape[along])
    return [_with(shape, along, piece) for piece in pieces]


def _unbound(call: Call) -> list[Sizes]:
    shape = _sizes(call.input)
    return [_without(shape, [call.dim]) for _ in range(shape[call.dim])]


def _selected(call: Call) -> list[Sizes]:
    shape = _sizes(call.input)
    _require(not isinstance(call.index, int) or -shape[call.dim] <= call.index < shape[call.dim])
    return [_without(shape, [call.dim])]


def _is_one_position(item: Argument) -> bool:
    """A NumPy integer is recorded with no value, and so is any number in a saved trace that may be data."""
    if isinstance(item, OtherArgument):
        return item.type == "int" or (item.type == "numpy scalar" and "int" in item.text)
    return isinstance(item, int)


def _indexed(call: Call) -> list[Sizes]:
    data, items = call.input, index_items(call.input, call.index)
    slices = {number: item for item, number in items if isinstance(item, Slice)}
    plain = (item for item, _ in items if not _is_one_position(item))
    if not all(isinstance(item, Slice | Version | None) and not is_mask(item) for item in plain):
        raise ValueError("the size depends on values")
    shape = []
    for tensor, number in indexed_axes(data, call.index):
        size = _sizes(tensor)[number] if tensor else 1
        cut = slices.get(number) if tensor is data else None
        shape.append(len(range(size)[cut.start : cut.stop : cut.step]) if cut else size)
    return [shape]


def _assigned(call: Call) -> list[Sizes]:
    if isinstance(call.value, Version):
        (place,), value = _indexed(call), _sizes(call.value)
        pairs = zip_longest(place[::-1], value[::-1], fillvalue=1)
        _require(all(given in (1, room) for room, given in pairs))
    return _unchanged(call)


def _multiplied(call: Call) -> list[Sizes]:
    first, second = map(_sizes, factors_of(call))
    _require(first and second)
    shape = [*_broadcast_shapes(first[:-2], second[:-2]), *first[-2:-1], *second[1:][-1:]]
    if "beta" in call.arguments:  # The product is added to the input.
        _require(_broadcast_shapes(shape, _sizes(call.input)) == shape)
    return [shape]


def _bilinear(call: Call) -> list[Sizes]:
    rows = _sizes(call.input1)[:-1]
    _require(rows == _sizes(call.input2)[:-1])
    return [[*rows, _sizes(call.weight)[0]]]


def _summed(call: Call) -> list[Sizes]:
    inputs, output = einsum_labels(equation_of(call), call.tensors)
    sizes = dict.fromkeys(output, 1)
    for tensor, labels in zip(call.tensors, inputs, strict=True):
        sizes |= {label: size for label, size in zip(labels, _sizes(tensor), strict=True) if size != 1}
    return [[sizes[label] for label in output]]


def _attended(call: Call) -> list[Sizes]:
    query, key, value = map(_sizes, (call.query, call.key, call.value))
    if call.get("enable_gqa"):  # Several heads of queries share one of keys.
        key[-3] = value[-3] = 1
    return [[*_broadcast_shapes(query[:-2], key[:-2], value[:-2]), query[-2], value[-1]]]


def _slid(call: Call, window: Sizes, stride: Sizes) -> Sizes:
    """The sides of the maps after a convolution or a pool."""
    count, sides = len(window), _sizes(call.input)[-len(window) :]
    if call.get("padding") == "same":
        return sides
    padding = [0] * count if call.get("padding") == "valid" else per_axis(call, "padding", 0, count)
    dilation, extra = per_axis(call, "dilation", 1, count), per_axis(call, "output_padding", 0, count)
    reach = [dilation[n] * (window[n] - 1) + 1 - 2 * padding[n] for n in range(count)]
    if "transpose" in call.name:
        return [(sides[n] - 1) * stride[n] + reach[n] + extra[n] for n in range(count)]
    if call.get("ceil_mode"):
        raise ValueError("no rule")
    _require(all(sides[n] >= reach[n] for n in range(count)))
    return [(sides[n] - reach[n]) // stride[n] + 1 for n in range(count)]


def _convolved(call: Call) -> list[Sizes]:
    made, given, *window = _sizes(call.weight)
    channels = given * call.groups if "transpose" in call.name else made
    sides = _slid(call, window, per_axis(call, "stride", 1, len(window)))
    return [[*_sizes(call.input)[: -len(window) - 1], channels, *sides]]


def _pooled(call: Call) -> list[Sizes]:
    count = int(call.name.partition("pool")[2][0])
    if "adaptive" in call.name:
        sides = per_axis(call, "output_size", 1, count)
    else:
        window = per_axis(call, "kernel_size", 1, count)
        sides = _slid(call, window, per_axis(call, "stride", 1, count) if call.get("stride") else window)
    return [[*_sizes(call.input)[:-count], *sides]]


def _padded(call: Call) -> list[Sizes]:
    shape, amounts = _sizes(call.input), integers(call.pad)
    untouched = len(shape) - len(amounts) // 2
    _require(untouched >= 0 if call.get("mode", "constant") == "constant" else untouched in (1, 2))
    for n, amount in enumerate(amounts):
        shape[-1 - n // 2] += amount
    return [shape]


def _interpolated(call: Call) -> list[Sizes]:
    """A record does not keep a scale factor's value, so only a size can be followed."""
    shape = _sizes(call.input)
    count = len(shape) - 2
    _require(count in _SIDES_BY_MODE.get(call.get("mode"), (1, 2, 3)))
    sides = integers(call.size) * (count if isinstance(call.size, int) else 1)
    _require(len(sides) == count)
    return [[*shape[:2], *sides]]


def _recurred(call: Call) -> list[Sizes]:
    (first, second, _), width = _sizes(call.input), call.params[1].shape[1]
    states, directions = call.in_role(Role.STATE), 1 + bool(call.bidirectional)
    layers, batch = call.num_layers * directions, first if call.batch_first else second
    return [[first, second, width * directions], *([layers, batch, _sizes(each)[-1]] for each in states)]


def _padded_sequences(call: Call) -> list[Sizes]:
    longest, rest = max(_sizes(part)[0] for part in call.tensors), _sizes(call.tensors[0])[1:]
    return [[len(call.tensors), longest, *rest] if call.batch_first else [longest, len(call.tensors), *rest]]


def _rules(names: str, rule: Rule) -> dict[str, Rule]:
    return dict.fromkeys(names.split(), rule)


_BY_NAME: dict[str, Rule] = {
    **_rules("view reshape view_as reshape_as", _viewed),
    **_rules("flatten ravel", _flattened),
    **_rules("expand broadcast_to expand_as", _expanded),
    **_rules("split split_with_sizes chunk", _split),
    **_rules("cosine_similarity pairwise_distance", _compared),
    **_rules(
        "zeros ones full empty rand randn new_zeros new_ones new_full", lambda call: [integers(call.size)]
    ),
    **_rules(
        "copy scatter scatter_add scatter_reduce prelu collate flip roll cumsum cumprod sort argsort",
        _unchanged,
    ),
    **_rules("item backward allclose", lambda call: []),
    "arange": lambda call: (
        [integers(call.end)] if len(call.op.args) == 1 else _as_its_operands(call, call.op)
    ),
    "unflatten": _unflattened,
    "squeeze": _squeezed,
    "unsqueeze": lambda call: [_inserted(_sizes(call.input), call.dim, 1)],
    "repeat": _repeated,
    "repeat_interleave": _interleaved,
    "cat": _joined,
    "stack": lambda call: [_inserted(_sizes(call.tensors[0]), call.dim, len(call.tensors))],
    "select": _selected,
    "unbind": _unbound,
    "getitem": _indexed,
    "setitem": _assigned,
    "gather": lambda call: [_sizes(call.index)],
    "topk": lambda call: [_with(_sizes(call.input), call.dim, call.k)],
    "multinomial": lambda call: [_with(_sizes(call.input), -1, call.num_samples)],
    "einsum": _summed,
    "linear": lambda call: [[*_sizes(call.input)[:-1], *_sizes(call.weight)[:-1]]],
    "bilinear": _bilinear,
    "embedding": lambda call: [[*_sizes(call.in_role(Role.INDEX)[0]), _sizes(call.weight)[1]]],
    "interpolate": _interpolated,
    "grid_sample": lambda call: [[*_sizes(call.input)[:2], *_sizes(call.grid)[1:-1]]],
    "scaled_dot_product_attention": _attended,
    "pad": _padded,
    "pad_sequence": _padded_sequences,
}
_BY_FAMILY: list[tuple[Family, Rule]] = [
    (Family.POINTWISE_LOSS, _loss),
    (Family.SAME_SHAPE_LOSS, _loss),
    (Family.CLASS_LOSS, _loss),
    (Family.BROADCASTING, _broadcast),
    (Family.UNARY, _unchanged),
    (Family.CAST, _unchanged),
    (Family.MOVE, _unchanged),
    (Family.NORM, _unchanged),
    (Family.REDUCTION, _reduced),
    (Family.MATRIX_PRODUCT, _multiplied),
    (Family.CONVOLUTION, _convolved),
    (Family.POOL, _pooled),
    (Family.RECURRENT, _recurred),
    (Family.CELL, lambda call: [_sizes(call.in_role(Role.STATE)[0])]),
    (
        Family.TRANSPOSE,
        lambda call: [[_sizes(call.input)[n] for n in permutation(call, len(call.input.shape))]],
    ),
]
