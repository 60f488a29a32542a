"""What building a layer with other sizes would do, and what has to hold for that to be right."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import NamedTuple

from tensortrace.diagnose.engine import naming, size_history
from tensortrace.diagnose.engine.assumptions import NO_WEIGHTS_LOADED, never_refers_to, no_layer_unused
from tensortrace.diagnose.engine.callers import (
    builds_layer,
    is_built_by_library,
    is_forwarded,
    is_in_constructor,
    passed_through,
)
from tensortrace.diagnose.engine.candidates import Side
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import NewArguments, Reshaping, Resize
from tensortrace.diagnose.engine.later_readers import later_reader
from tensortrace.diagnose.engine.operands import with_operands
from tensortrace.diagnose.engine.origins import own_origin
from tensortrace.diagnose.engine.proposals import Assumption, shown_by
from tensortrace.diagnose.engine.replay import with_shape
from tensortrace.diagnose.engine.trail import Trail
from tensortrace.diagnose.engine.trials import would_fit
from tensortrace.diagnose.shape import layer_edits
from tensortrace.lineage.axes.size_reads import within_program
from tensortrace.lineage.axes.window import is_one_call
from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.axes import integers
from tensortrace.lineage.operators.description import Call, Family, Role
from tensortrace.lineage.operators.results import Misfit, results_of
from tensortrace.lineage.operators.table import call_of
from tensortrace.lineage.records import Location, Op, Shape

_RESIZING = ("Resize", "resize", "CenterCrop", "RandomCrop", "RandomResizedCrop", "crop", "interpolate")
_COMPUTING = families.LAYERS | families.JOINS | families.POOLS | families.UNARY | families.RESHAPES
_USUAL_SIDES = (28, 32, 48, 64, 96, 128, 150, 224, 227, 256, 299, 512)
_MOST_LAYERS = 12
_NEARBY = 200
_GATES = {"LSTM": 4, "GRU": 3, "RNN": 1}


class Layer(NamedTuple):
    built: Op
    takes: int
    gives: int

    @property
    def stack(self) -> tuple[Location, ...]:
        return within_program(self.built.site.lines)


def layer_of(built: Op) -> Layer | None:
    """By the first weight that its constructor makes."""
    kind, shape = naming.maker_name(built), [size or 0 for size in built.outputs[0].shape]
    if "Norm" in kind and shape:
        return Layer(built, shape[0], shape[0])
    if len(shape) < 2 or not builds_layer(built):
        return None
    if "Transpose" in kind or kind == "Embedding":
        return Layer(built, shape[0], shape[1])
    return Layer(built, shape[1], shape[0] // _GATES.get(kind.removesuffix("Cell"), 1))


def _built_after(context: Context, layer: Layer) -> list[Layer]:
    """In the same model, in order. People build layers in the order in which they call them."""
    found, last = [], layer
    for op in sorted(context.recent(frozenset({"empty"})), key=lambda op: op.id):
        is_further_weight = (len(op.outputs[0].shape) < 2 or _is_recurrent(op)) and is_one_call(
            op, last.built
        )
        if op.id > layer.built.id and not is_further_weight and (each := layer_of(op)):
            if _model_line(each) != _model_line(layer):
                break
            found.append(last := each)
    return found


def _is_recurrent(built: Op) -> bool:
    return naming.maker_name(built).removesuffix("Cell") in _GATES


def _model_line(layer: Layer) -> object:
    """The line that built the outermost module around a layer, or else the function that built the layer."""
    stack = layer.stack
    inside = [n for n, line in enumerate(stack) if line.function.endswith("__init__")]
    return stack[inside[-1] + 1 :] if inside else [(line.file, line.function) for line in stack[-1:]]


def are_built_together(context: Context, before: Layer, layer: Layer) -> bool:
    """Whether both belong to one model, and the width of the first is simply what its line was told."""
    if before.built.site.location == layer.built.site.location:
        return context.can_tell(lambda program: layer_edits.gives_what_it_is_told(program, before.built))
    return _model_line(before) == _model_line(layer)


def meant_width(context: Context, giver: Op, taker: Op) -> int | None:
    """Of the two widths that these layers dispute, the one that a third layer both takes and gives."""
    before, layer = (layer_of(op) if builds_layer(op) else None for op in (giver, taker))
    if not before or not layer:
        return None
    made = (
        op
        for op in context.recent(frozenset({"empty"}))
        if len(op.outputs[0].shape) > 1 and not _is_recurrent(op)
    )
    others = (layer_of(op) for op in made if op.id not in (giver.id, taker.id))
    widths = {
        each.takes
        for each in others
        if each and each.takes == each.gives and _model_line(each) == _model_line(layer)
    }
    disputed = widths & {before.gives, layer.takes}
    return disputed.pop() if len(disputed) == 1 else None


def is_own_layer(context: Context, data: Trail) -> bool:
    """Whether a size began at a layer whose sizes the user's line spells out."""
    built = own_origin(context, data)
    return built is not None and builds_layer(built) and not is_built_by_library(built)


def has_twins(context: Context, built: Op) -> bool:
    """Whether its line built further layers with the same sizes. A recurrent one has several such weights."""
    alike = (op for op in context.same_code(built) if op.outputs[0].shape == built.outputs[0].shape)
    return builds_layer(built) and len(built.outputs[0].shape) > 1 and not _is_recurrent(built) and any(alike)


def could_give(context: Context, data: Trail, size: int) -> bool:
    """Whether the user's own layer, at which a trail begins, could as well be built to give another size."""
    if not is_own_layer(context, data):
        return False
    effect = giving(data, size)
    return _is_recurrent(data.hops[-1].op) or (bool(effect.shapes) and would_fit(context, [effect]))


def next_layer(context: Context, layer: Layer) -> Layer | None:
    return next(iter(_built_after(context, layer)), None)


def next_takes(context: Context, layer: Layer) -> int | None:
    following = next_layer(context, layer)
    return following.takes if following else None


class Swap(NamedTuple):
    """A layer, or a block that begins with it, gives the size that reaches it. Its two may be swapped."""

    depth: int
    """How many calls out from the layer's own line the block is built."""
    last: Layer
    is_so: bool | None
    """By the size that the layer after the block takes."""


def _built_within(calls: tuple[Location, ...], layers: Sequence[Layer]) -> list[Layer]:
    return list(takewhile(lambda each: each.stack[-len(calls) :] == calls, layers))


def swaps(context: Context, layer: Layer, size: int) -> list[Swap]:
    found, after = [], _built_after(context, layer)
    # A model that joins tensors may give the next layer more, and a second head takes what this one takes.
    is_unclear = any(
        op.name in families.JOINS and op.site.module_type for op in context.window.ancestors.values()
    ) or context.can_tell(lambda _: later_reader(context, context.call.input) is not None)
    for depth in range(is_forwarded(layer.built), len(layer.stack)):
        inside = _built_within(layer.stack[depth:], after) if depth else []
        last, following = [layer, *inside][-1], after[len(inside) :]
        if last.gives == size and (following or not depth or len(layer.stack) - depth > 2):
            # A layer with the same two sizes may stand beside it, and not after it.
            is_beside = bool(following) and sorted(following[0][1:]) == sorted(layer[1:])
            takes = following[0].takes if following and not is_beside else 0
            is_so = {layer.takes: True, size: None if is_unclear else False}.get(takes)
            # A layer that goes both ways gives twice its second size.
            found.append(Swap(depth, last, None if "bidirectional" in last.built.site.expression else is_so))
    return found


def has_worked_before(context: Context, layer: Layer) -> bool:
    """Whether its line built an earlier layer with two different sizes, which shows the line to be right."""
    earlier = (layer_of(op) for op in context.same_code(layer.built) if op.id < layer.built.id)
    return any(each and each.takes != each.gives for each in earlier)


def layer_after_norm(context: Context, giver: Op | None, norm: Layer) -> Layer | None:
    """The one that follows, if the three were built in a row. Some models build all their norms last."""
    before = layer_of(giver) if giver and builds_layer(giver) else None
    is_in_a_row = before is None or (next_layer(context, before) or before).stack == norm.stack
    return next_layer(context, norm) if is_in_a_row else None


def taking(context: Context, side: Side) -> Resize:
    """The failing layer is built for the size that reaches it."""
    axis, size = (
        side.axis,
        side.wanted // (context.call.get("groups", 1) if "transpose" not in context.call.name else 1),
    )
    weights = context.call.in_role(Role.WEIGHT) if context.call.is_a(Family.NORM) else [side.tensor]
    return Resize({each: _with_size(each.shape, axis, size) for each in weights})


def giving(trail: Trail, size: int) -> Resize:
    """The layer at which a trail begins is built to give another size."""
    op = next((op for op, _ in reversed(trail.hops) if op.name in families.LAYERS), None)
    weights = call_of(op).in_role(Role.WEIGHT) if op and op.name not in families.RECURRENT else []
    axis = int(op is not None and ("transpose" in op.name or op.name == "embedding"))
    return Resize({each: _with_size(each.shape, min(axis, len(each.shape) - 1), size) for each in weights})


def _with_size(shape: Shape, axis: int, size: int) -> Shape:
    return (*shape[:axis], size, *shape[axis + 1 :])


def for_any_resizing(context: Context, size: int) -> list[Assumption]:
    """``size`` is what the layer has now."""
    passed_on = shown_by(not _is_left_unused(context, size), "it is given the tensor that is meant")
    return [no_layer_unused(context), passed_on]


def for_flattened_maps(
    context: Context, built: Op, size: int, factors: Sequence[int], data: Trail, words: str
) -> list[Assumption]:
    """The layer after a flatten may be right, and the pictures or a step on their way wrong."""
    channels, *sides = factors
    halved = [channels * math.prod(round_(side / 2) for side in sides) for round_ in (math.floor, math.ceil)]
    lacks_a_step = size in (*halved, channels, math.prod(factors) * 2 ** len(sides))
    slid = [call_of(link.hops[-1].op) for link in size_history.changes(context, data) if link.origin]
    slid = [call for call in slid if call.is_a(Family.CONVOLUTION, Family.POOL)]
    is_other_window = (
        lacks_a_step or has_other_window(context) or not _is_accounted_for(context, size, factors, slid)
    )
    assumes = [shown_by(not is_other_window, "each convolution and pool is as meant")]
    # Saved weights may suit other pictures. They cannot suit two layers that do not fit each other.
    assumes += [] if _is_built_after_loading(context, built) else [NO_WEIGHTS_LOADED]
    side, (other_channels, left) = math.isqrt(size // channels), divmod(size, math.prod(sides))
    if not left and other_channels > 1 and channels * side**2 != size:
        made = (
            context.trail(*size_history.made_by(data).sources[0])
            if size_history.made_by(data).how == "product"
            else None
        )
        assumes.append(
            shown_by(
                not (made and could_give(context, made, other_channels)), f"{channels} channels are meant"
            )
        )
    if len(sides) == 2 and sides[0] == sides[1]:
        # A size that only overlooks what the convolutions cut off was worked out for these pictures.
        given = size_history.size_at_origin(size_history.changes(context, data)[-1])
        if channels * side**2 != size or given == side * math.prod(map(_stride, slid)):
            return assumes
    return [never_refers_to(words, *_RESIZING), *assumes]


def _is_accounted_for(context: Context, size: int, factors: Sequence[int], slid: Sequence[Call]) -> bool:
    """Whether a known mistake gives the layer's size: in the pictures' size, the channels or the padding."""
    channels, *sides = factors
    if not slid or size == math.prod(sides):
        return True
    first, stride = slid[-1], math.prod(map(_stride, slid))
    given = first.input.shape[-len(sides) :]
    if size == channels * math.prod((each or 0) // stride for each in given):
        return True
    return any(size == channels * _places_left(slid, (side,) * len(sides)) for side in _USUAL_SIDES)


def _places_left(slid: Sequence[Call], sides: Shape) -> int:
    """In each map, after these windows have slid over a picture with other sides. The last comes first."""
    with suppress(Misfit):
        for call in reversed(slid):
            given = with_shape(call.input, (*call.input.shape[: -len(sides)], *sides))
            shapes = results_of(with_operands(call, {call.input: given}), call.op) or [(0,)]
            sides = shapes[0][-len(sides) :]
        return math.prod(side or 0 for side in sides)
    return 0


def _stride(call: Call) -> int:
    return max(integers(call.get("stride") or call.get("kernel_size", 1)), default=1)


def has_other_window(context: Context) -> bool:
    return any(would_fit(context, [each]) for each in _other_windows(context))


def _other_windows(context: Context) -> Iterator[Reshaping]:
    """Each convolution and pool on the way, with a setting that another of its kind has."""
    calls = [
        call_of(op)
        for op in context.window.ancestors.values()
        if op.name in families.CONVOLUTIONS | families.POOLS
    ]
    for call in calls[:_MOST_LAYERS]:
        others = [other for other in calls if other.name == call.name]
        for name in ("padding", "stride"):
            for value in {other.get(name) for other in others} - {call.get(name), None}:
                yield NewArguments(call.op, {name: value})
        if call.is_a(Family.CONVOLUTION):
            for window in {other.weight.shape[2:] for other in others} - {call.weight.shape[2:]}:
                yield Resize({call.weight: (*call.weight.shape[:2], *window)})


def _is_built_after_loading(context: Context, built: Op) -> bool:
    """A new head, put on a model once the program's only checkpoint is in it, has no saved size to keep."""
    copies = context.recent(frozenset({"copy_"}), built)
    if is_in_constructor(built) or not any(passed_through(op, "load_state_dict") for op in copies):
        return False
    return (
        context.program.is_whole
        and len(context.program.calls("load_state_dict", "load_from_checkpoint")) == 1
    )


def _is_left_unused(context: Context, size: int) -> bool:
    """Whether the model computed something of the layer's size, and passed on something else."""
    own = (
        op
        for op in context.window.ops.values()
        if op.outputs and op.site.module_type and op.name in _COMPUTING
    )
    made = (
        op.outputs[0]
        for op in own
        if op.id > context.op.id - _NEARBY and not context.is_inside_failing_call(op)
    )
    return any(size in tensor.shape[1:] and not context.window.readers(tensor) for tensor in made)
