"""The operators behind torch.nn's layers."""

from __future__ import annotations

from tensortrace.lineage.operators.axes import (
    integers,
)
from tensortrace.lineage.operators.description import Call, Clash, Family, Role, describe
from tensortrace.lineage.operators.rules import (
    element_count,
    equal,
    first_of,
    has_ndim,
    has_ndim_from,
    in_same_places,
    same_shape,
    sized,
)
from tensortrace.lineage.operators.traits import NEW, Derivation, axis_of, taken_from
from tensortrace.lineage.records import Version

_WEIGHTS = dict.fromkeys(("weight", "bias"), Role.WEIGHT)
_STATISTICS = _WEIGHTS | dict.fromkeys(("running_mean", "running_var"), Role.WEIGHT)
_LOOKUP = {"input": Role.INDEX, "indices": Role.INDEX, "offsets": Role.INDEX, "weight": Role.WEIGHT}


def _projected(call: Call, result: Version, dimension: int) -> Derivation:
    if dimension < len(result.shape) - 1:
        return taken_from(call.input, dimension, result, dimension)
    return taken_from(call.weight, 0, result, dimension)


def _looked_up(call: Call, result: Version, dimension: int) -> Derivation:
    if dimension < len(result.shape) - 1:
        return taken_from(call.in_role(Role.INDEX)[0], dimension, result, dimension)
    return taken_from(call.weight, 1, result, dimension)


def _one_bias_each(call: Call) -> Clash | None:
    bias = call.get("bias")
    return equal(call.weight, 0, bias, -1) if bias and element_count(bias) > 1 else None


def _widths_agree(call: Call) -> Clash | None:
    return has_ndim_from(call.input, 1) or equal(call.input, -1, call.weight, -1) or _one_bias_each(call)


def _one_weight_each(call: Call) -> Clash | None:
    weights = call.get("per_sample_weights")
    return same_shape(call.in_role(Role.INDEX)[0], weights) if weights else None


def _both_widths_agree(call: Call) -> Clash | None:
    widths = equal(call.input1, -1, call.weight, 1) or equal(call.input2, -1, call.weight, 2)
    return widths or same_shape(call.input1, call.input2, but=len(call.input1.shape) - 1)


describe("linear", Family.LAYER, roles=_WEIGHTS, axes=_projected, demands=_widths_agree)
describe("bilinear", Family.LAYER, roles=_WEIGHTS, axes=_projected, demands=_both_widths_agree)
describe("embedding", Family.LAYER, roles=_LOOKUP, axes=_looked_up)
describe("embedding_bag", Family.LAYER, roles=_LOOKUP, demands=_one_weight_each)
describe(
    "prelu",
    Family.LAYER,
    roles=_WEIGHTS,
    demands=lambda call: equal(call.input, 1, call.weight, 0) if element_count(call.weight) > 1 else None,
)


def _convolved(call: Call, result: Version, dimension: int) -> Derivation:
    if dimension == len(result.shape) - len(call.weight.shape) + 1:
        return taken_from(call.weight, int("transpose" in call.name), result, dimension)
    return taken_from(call.input, dimension, result, dimension)


def per_axis(call: Call, parameter: str, default: int, count: int) -> list[int]:
    return (integers(call.get(parameter, default)) * count)[:count]


def _window_fits(call: Call, window: list[int]) -> Clash | None:
    count = len(window)
    padding, dilation = per_axis(call, "padding", 0, count), per_axis(call, "dilation", 1, count)
    for n in range(-count, 0):
        least = dilation[n] * (window[n] - 1) + 1 - 2 * padding[n]
        if (call.input.shape[n] or 0) < least:
            demand = f"at least size {least} for its kernel, or it gives size 0"
            return Clash(axis_of(call.input, n), None, None, demand, topic="kernel")
    return None


def _channels_agree(call: Call) -> Clash | None:
    data, weight, is_transposed = call.input, call.weight, "transpose" in call.name
    spatial = len(weight.shape) - 2
    if clash := has_ndim(data, spatial + 1, spatial + 2):
        return clash
    channels = len(data.shape) - spatial - 1
    side = axis_of(weight, 0 if is_transposed else 1)
    wanted = int(side.value or 0) * (1 if is_transposed else call.groups)
    if data.shape[channels] != wanted:
        if channels == 0 and wanted == 1:
            return has_ndim(data, spatial + 2)  # A batch without its channel axis reads as one sample.
        return Clash(axis_of(data, channels), side, wanted)
    return None if is_transposed else _one_bias_each(call) or _window_fits(call, list(weight.shape[2:]))


def _poolable(call: Call) -> Clash | None:
    spatial = int(call.name.partition("pool")[2][0])
    clash = has_ndim(call.input, spatial + 1, spatial + 2)
    if clash or call.get("ceil_mode") or not call.get("kernel_size"):
        return clash
    return _window_fits(call, per_axis(call, "kernel_size", 1, spatial))


describe(
    "conv1d conv2d conv3d conv_transpose1d conv_transpose2d conv_transpose3d",
    Family.LAYER,
    Family.CONVOLUTION,
    roles=_WEIGHTS,
    axes=_convolved,
    demands=_channels_agree,
)
describe(
    " ".join(
        f"{kind}_pool{n}d{indices}"
        for kind in ("max", "avg", "lp", "adaptive_max", "adaptive_avg")
        for n in (1, 2, 3)
        for indices in ("", "_with_indices")[: 1 + ("max" in kind)]
    ),
    Family.POOL,
    axes=in_same_places,
    demands=_poolable,
)


def _last_sizes_agree(call: Call) -> Clash | None:
    data, sizes = call.input, integers(call.normalized_shape)
    weight = call.get("weight")
    if clash := has_ndim_from(data, len(sizes)):
        return clash
    axes = range(-1, -len(sizes) - 1, -1)
    return first_of(equal(data, n, weight, n) if weight else sized(data, n, sizes[n]) for n in axes)


def _statistics_agree(call: Call) -> Clash | None:
    data = call.input
    if not element_count(data):
        return None
    if clash := has_ndim_from(data, 2) or first_of(equal(data, 1, t, 0) for t in call.in_role(Role.WEIGHT)):
        return clash
    if call.name == "batch_norm" and call.training and element_count(data) == data.shape[1]:
        return Clash(
            axis_of(data, 0), None, None, "more than one sample in training mode", topic="one sample"
        )
    return None


describe(
    "layer_norm rms_norm",
    Family.LAYER,
    Family.NORM,
    roles=_WEIGHTS,
    axes=in_same_places,
    demands=_last_sizes_agree,
)
describe(
    "group_norm", Family.LAYER, Family.NORM, roles=_WEIGHTS, axes=in_same_places, demands=_statistics_agree
)
describe(
    "batch_norm instance_norm",
    Family.LAYER,
    Family.NORM,
    roles=_STATISTICS,
    axes=in_same_places,
    demands=_statistics_agree,
)


def _recurrent(call: Call, result: Version, dimension: int) -> Derivation:
    if dimension == len(result.shape) - 1:
        return taken_from(call.params[1], 1, result, dimension)
    if result.output == 0:
        return taken_from(call.input, dimension, result, dimension)
    if dimension == 0 or call.get("batch_sizes"):
        return NEW
    return taken_from(call.input, 0 if call.batch_first else 1, result, dimension)


def _sequence_fits(call: Call) -> Clash | None:
    data, (given, own) = call.input, call.params[:2]
    if clash := has_ndim(data, 3) or equal(data, -1, given, -1):
        return None if call.get("batch_sizes") else clash
    for number, state in enumerate(call.in_role(Role.STATE)):
        clash = has_ndim(state, 3) or sized(state, 0, call.num_layers * (1 + call.bidirectional))
        clash = clash or equal(state, 1, data, 0 if call.batch_first else 1)
        # With a projection, an LSTM's cell state is wider than its output.
        if clash := clash or (sized(state, 2, own.shape[0] // 4) if number else equal(state, 2, own, 1)):
            return clash
    return None


def _state_agrees(call: Call) -> Clash | None:
    state = call.in_role(Role.STATE)
    return (
        equal(call.input, -1, call.w_ih, -1)
        or first_of(equal(call.input, 0, part, 0) for part in state)
        or first_of(equal(part, -1, call.w_hh, -1) for part in state)
    )


describe(
    "lstm gru rnn_tanh rnn_relu",
    Family.LAYER,
    Family.RECURRENT,
    roles={"hx": Role.STATE, "params": Role.WEIGHT, "batch_sizes": Role.LENGTHS},
    axes=_recurrent,
    demands=_sequence_fits,
    on_host=("batch_sizes",),
)
describe(
    "lstm_cell gru_cell rnn_tanh_cell rnn_relu_cell",
    Family.LAYER,
    Family.CELL,
    roles={"hx": Role.STATE} | dict.fromkeys(("w_ih", "w_hh", "b_ih", "b_hh"), Role.WEIGHT),
    demands=_state_agrees,
)
describe(
    "load_state_dict",
    roles={"input": Role.WEIGHT},
    demands=lambda call: same_shape(call.input, call.tensors[1]),
)
describe("check", roles={"weight": Role.WEIGHT})
