"""What to say of a layer that takes another width than it gets, and the edits that would mend it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from tensortrace.diagnose.engine import naming, size_history
from tensortrace.diagnose.engine.assumptions import no_layer_unused
from tensortrace.diagnose.engine.callers import (
    builds_layer,
)
from tensortrace.diagnose.engine.candidates import Candidate, Side, candidate_at
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import Resize
from tensortrace.diagnose.engine.later_readers import later_reader
from tensortrace.diagnose.engine.origins import (
    own_origin,
)
from tensortrace.diagnose.engine.proposals import Assumption, Proposal, meant, shown_by
from tensortrace.diagnose.shape import layer_edits, layer_sizes, written_sizes
from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.description import Family
from tensortrace.lineage.operators.table import call_of
from tensortrace.lineage.records import (
    Op,
)
from tensortrace.syntax.files import NoEdit

AS_MEANT = "the layers before it are as meant"
_PARAMETERS = {
    "linear": "in_features",
    "batch_norm": "num_features",
    "layer_norm": "normalized_shape",
    "group_norm": "num_channels",
}


def layer_and_input(context: Context, side: Side) -> tuple[Op, Side] | None:
    """The line that built the failing layer, if this side is its width, and the data that met it."""
    op = own_origin(context, side.trail)
    if (
        op is None
        or side.other is None
        or not context.is_weight(side.tensor)
        or context.is_weight(side.other.tensor)
    ):
        return None
    if context.call.is_a(Family.RECURRENT, Family.CELL) and side.other.tensor != context.call.input:
        return None  # It met the state, which has the layer's other size.
    if not (
        context.call.is_a(Family.LAYER)
        or context.call.name in ("check", "multi_head_attention_forward")
        or context.call.is_a(Family.MATRIX_PRODUCT)
    ):
        return None
    return op, Side(context.trail(*side.other), side.value, side.trail.start)


def built_for(
    context: Context, side: Side, op: Op, assumes: Sequence[Assumption], reading: str, ending: str = "."
) -> Candidate:
    call = context.call
    name = "in_channels" if call.is_a(Family.CONVOLUTION) else _PARAMETERS.get(call.name, "")
    name = "input_size" if "input_size" in context.failure.layer else name
    size = side.clash.wanted if side.clash and side.clash.wanted else side.value
    setting = f"{name}={side.wanted}" if name and builds_layer(op) else f"the size {side.wanted}"
    text, line = f"This weight was built for size {size}{naming.within(op)}", op.site.location
    if builds_layer(op):
        text = f"This {naming.maker_name(op)} was built for size {size}"
        text = written_sizes.account(context, side.trail, "was built for") if size == side.value else text
        line = written_sizes.written_at(context, side.trail)
    assert side.other is not None
    data = context.trail(*side.other)
    how, parts = size_history.made_by(data)
    factors = [part.size or 0 for part in parts] if how == "product" else [side.wanted]
    is_doubled = data.origin is not None and data.origin.name in families.RECURRENT and bool(parts)
    factors = [side.wanted // 2, 2] if is_doubled else factors
    assumes = [*assumes, *layer_sizes.for_any_resizing(context, size)]
    if how == "product":
        assumes += layer_sizes.for_flattened_maps(context, op, size, factors, data, reading)
    found = candidate_at(side.trail, op, text, f"build it with {setting} in place of {size}{ending}")
    found = found.placed_at(line)
    return _or_swapped(
        context,
        side,
        found,
        Proposal(
            layer_sizes.taking(context, side),
            (layer_edits.built_for(context, op, size, factors, data),),
            tuple(assumes),
            reading,
        ),
    )


def _or_swapped(context: Context, side: Side, found: Candidate, resizing: Proposal) -> Candidate:
    """A layer that gives the very size that reaches it may have its two sizes in each other's places."""
    op = found.op
    layer = op and layer_sizes.layer_of(op)
    if not op or not layer or context.call.is_a(Family.NORM):
        return replace(found, proposals=(resizing,))
    swaps = layer_sizes.swaps(context, layer, side.wanted)
    swaps = [each for each in swaps if each.is_so] or [each for each in swaps if each.is_so is None]
    # A line that builds several layers is put right where it is called for this one.
    writers = [layer_edits.sizes_swapped(context, op, each.last.built, each.depth) for each in swaps]
    ways = sorted(zip(swaps, writers, strict=True), key=lambda way: not context.can_write(way[1]))
    if not ways:
        # The next layer of a block follows the block's arguments, in whichever order they were given.
        is_open = layer.gives == side.wanted and found.location != op.site.location
        kept = shown_by(not is_open, f"it is meant to give {side.wanted}")
        return replace(found, proposals=(replace(resizing, assumes=(kept, *resizing.assumes)),))
    swap, writer = ways[0]
    first, second, *rest = side.tensor.shape
    is_plain = context.op.name != "check"
    shape = (second, first, *rest) if is_plain else (first, side.wanted)
    shapes = {side.tensor: shape}
    if is_plain and (bias := context.call.get("bias")):
        shapes[bias] = (layer.takes,)
    reading = f"it is meant to take {side.wanted} and give {layer.takes}"
    # A block's line and the call of the block would both mend this layer, and differ for the block's others.
    is_placed = len(ways) == 1 or (swap.depth and layer_sizes.has_worked_before(context, layer))
    assumes = (
        shown_by(swap.is_so, reading),
        shown_by(is_placed, "the slip is on this line"),
        no_layer_unused(context),
    )
    swapping = Proposal(Resize(shapes), (writer,), assumes, reading)
    if not swap.is_so:
        kept = meant(f"it is meant to give {side.wanted}")
        resizing = replace(resizing, assumes=(kept, *resizing.assumes))
        if layer_sizes.next_layer(context, swap.last) or not context.can_write(writer):
            return replace(found, proposals=(resizing, swapping))
        # A model seldom ends in as many outputs as its last layer has inputs.
        return replace(found, fix="swap its two sizes.", proposals=(swapping, resizing))
    line = layer.stack[swap.depth]
    text = f"This takes {layer.takes} and gives {side.wanted}, and its neighbours are built for the reverse"
    found = replace(found, text=text, location=line, fix="swap its two sizes.", proposals=(swapping,))
    others = [] if is_placed else [layer.stack[each.depth] for each, _ in ways[1:]]
    return found.or_else(*(replace(found, location=each, proposals=()) for each in others))


def built_alike(context: Context, side: Side, op: Op) -> Candidate:
    text = (
        f"This line built a {naming.maker_name(op)} for size {side.value}{naming.within(op)}, "
        f"and also the one before it, which gives {side.wanted}"
    )
    found = candidate_at(side.trail, op, text, "build each layer for the width that the one before it gives.")
    assumes = layer_sizes.for_any_resizing(context, side.value)
    return found.proposing(
        layer_sizes.taking(context, side), layer_edits.width_handed_on(op), assumes=assumes, reading=AS_MEANT
    )


def neighbours_agree(context: Context, side: Side, op: Op, data: Side) -> Iterator[Assumption]:
    """What the layers on either side say about the one that failed."""
    layer, source = layer_sizes.layer_of(op), data.trail.origin
    if layer and context.call.is_a(Family.NORM):
        # It hands on the width that it is given, so the next layer has a say.
        following = layer_sizes.layer_after_norm(context, source, layer)
        answer = following and {side.wanted: True, side.value: False}.get(following.takes)
        if answer and following and following.gives == side.value:
            answer = None  # It may be meant to stand after that layer.
        before = layer_sizes.layer_of(source) if source and builds_layer(source) else None
        if answer and before and before.takes == side.value and _lacks_a_norm(context):
            answer = None  # It may be meant to stand ahead of the layer before it.
        yield Assumption(AS_MEANT, lambda _: answer)
    elif source and (before := layer_sizes.layer_of(source) if builds_layer(source) else None):
        kind = naming.maker_name(source)
        if layer:
            if layer_sizes.could_give(context, data.trail, side.value):
                width = layer_sizes.meant_width(context, source, op)
                # A third layer's width says which of the two to suspect, and proves neither right.
                yield Assumption(AS_MEANT, lambda _: False if width == side.value else None)
            yield shown_by(layer_sizes.are_built_together(context, before, layer), AS_MEANT)
        yield shown_by(
            kind != "Embedding" or before.takes != side.value, "the Embedding's sizes are in order"
        )
        is_one_way = kind in ("LSTM", "GRU", "RNN") and side.value == 2 * side.wanted
        yield shown_by(not is_one_way, f"the {kind} is meant to go one way")
        with suppress(NoEdit):
            is_shared = (
                later_reader(context, data.tensor)
                and layer
                and layer_sizes.next_takes(context, layer) == side.value
            )
            yield shown_by(not is_shared, AS_MEANT)


def _lacks_a_norm(context: Context) -> bool:
    """Whether the layer that gave the data took it from another layer, with no norm between the two."""
    layers = (op for op in context.window.ancestors.values() if op.name in families.LAYERS)
    before = [call_of(op).is_a(Family.NORM) for op in islice(layers, 2)]
    return before == [False, False]
