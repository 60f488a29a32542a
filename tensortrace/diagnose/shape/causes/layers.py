"""A layer that was built for other data than it gets."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from tensortrace.diagnose.engine import naming, size_history
from tensortrace.diagnose.engine.assumptions import no_layer_unused
from tensortrace.diagnose.engine.callers import (
    builds_layer,
    is_built_by_library,
    is_in_pipeline,
    is_optimizer_step,
    passed_through,
)
from tensortrace.diagnose.engine.candidates import Candidate, Level, Side, candidate_at, doubted
from tensortrace.diagnose.engine.causes import cause
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import Resize
from tensortrace.diagnose.engine.later_readers import later_reader
from tensortrace.diagnose.engine.leads.twin_layers import calling_twin
from tensortrace.diagnose.engine.origins import (
    at_failing_line,
    own_origin,
)
from tensortrace.diagnose.engine.proposals import Assumption, Proposal, meant, shown_by
from tensortrace.diagnose.shape import edits, layer_edits, layer_sizes, written_sizes
from tensortrace.diagnose.shape.edits import AS_RGB
from tensortrace.diagnose.shape.origins import (
    telling_trail,
)
from tensortrace.lineage.axes.meanings import Meaning
from tensortrace.lineage.findings import Clue
from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.description import Family
from tensortrace.lineage.records import (
    Op,
)
from tensortrace.support.words import counted
from tensortrace.syntax.files import NoEdit

_AS_MEANT = "the layers before it are as meant"
_PARAMETERS = {
    "linear": "in_features",
    "batch_norm": "num_features",
    "layer_norm": "normalized_shape",
    "group_norm": "num_channels",
}


def _layer_and_input(context: Context, side: Side) -> tuple[Op, Side] | None:
    """The line that built the failing layer, if this side is its width, and the data that met it."""
    op = own_origin(context, side.trail)
    if (
        op is None
        or side.other is None
        or not context.is_weight(side.tensor)
        or context.is_weight(side.other.tensor)
    ):
        return None
    if context.call.is_a(Family.RECURRENT) and side.other.tensor != context.call.input:
        return None  # It met the state, which has the layer's other size.
    if not (
        context.call.is_a(Family.LAYER)
        or context.call.name in ("check", "multi_head_attention_forward")
        or context.call.is_a(Family.MATRIX_PRODUCT)
    ):
        return None
    return op, Side(context.trail(*side.other), side.value, side.trail.start)


def _built_for(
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


def _is_joined_by_model(data: Side) -> bool:
    """Columns that were joined to the data beforehand may be ids or labels, which must not go in."""
    return data.trail.origin is not None and bool(data.trail.origin.site.module_type)


def _built_alike(context: Context, side: Side, op: Op) -> Candidate:
    text = (
        f"This line built a {naming.maker_name(op)} for size {side.value}{naming.within(op)}, "
        f"and also the one before it, which gives {side.wanted}"
    )
    found = candidate_at(side.trail, op, text, "build each layer for the width that the one before it gives.")
    assumes = layer_sizes.for_any_resizing(context, side.value)
    return found.proposing(
        layer_sizes.taking(context, side), layer_edits.width_handed_on(op), assumes=assumes, reading=_AS_MEANT
    )


@cause("shape/layer-widths-differ", Level.LIKELY, "size")
def layer_widths_differ(context: Context, side: Side) -> Candidate | None:
    """A layer was built for another width than the layer before it gives.

        gru = nn.GRU(3, 8, bidirectional=True)
        head = nn.Linear(8, 2)

    Build it for the width that reaches it.
    """
    if not (found := _layer_and_input(context, side)):
        return None
    op, data = found
    how, parts = size_history.made_by(data.trail)
    # A layer that was built for some of the parts of a cat shows that the parts are features.
    is_partly_counted = (
        bool(layer_edits.joined_beyond(data.trail, side.value)) and len(data.tensor.shape) == 2
    )
    is_joined = how == "sum" and any(context.meaning(part) is Meaning.FEATURES for part in parts)
    source = telling_trail(context, data.trail).origin
    is_layers_width = source is not None and (
        builds_layer(source) or passed_through(source, "from_pretrained")
    )
    is_width = context.meaning(data.trail.start) is Meaning.FEATURES and (is_joined or is_layers_width)
    if not (is_width or (is_partly_counted and _is_joined_by_model(data))):
        return None
    if flatten_merged_steps(context, data):
        return None
    if source and source.id < op.id and source.site == op.site and source is data.trail.origin:
        return _built_alike(context, side, op)
    # Of two things that were joined, one may be meant to go in alone, or they may be meant to be added.
    is_one_of_many = is_joined and side.value * len(parts) == side.wanted and len(parts) > 2
    # Whoever wrote ``2 * width`` has counted both parts, or both directions, so a part may be too wide.
    is_counted = bool(parts) and context.can_tell(
        lambda program: layer_edits.is_written_as_multiple(program, op, max(len(parts), 2))
    )
    has_own_part = is_joined and any(
        layer_sizes.is_own_layer(context, context.trail(*part)) for part in parts
    )
    is_counted |= has_own_part and context.can_tell(
        lambda program: layer_edits.is_written_as_sum(program, op)
    )
    # Resizing one of the layers that a loop builds would not fit, though resizing all of them may.
    is_one_of_a_loop = (
        source and source.site.callers != op.site.callers and layer_sizes.has_twins(context, source)
    )
    is_doubted = is_one_of_many or is_counted or is_one_of_a_loop or _has_shrunk(side, data)
    assumes = [
        shown_by(how != "product" and not is_doubted, _AS_MEANT),
        *_neighbours_agree(context, side, op, data),
    ]
    account = _built_for(context, side, op, assumes, _AS_MEANT)
    # If it was not built for some of the parts, any of them may be the one with the wrong width.
    is_open = has_own_part and not layer_edits.joined_beyond(data.trail, side.value)
    return doubted(account) if is_open else account


def _has_shrunk(side: Side, data: Side) -> bool:
    """Maps that have shrunk to 1 x 1 look like plain features, and the layer was built for larger ones."""
    ops = [hop.op for hop in data.trail.hops]
    if not side.wanted or side.value % side.wanted or any("adaptive" in op.name for op in ops):
        return False
    return any(op.name in families.RESHAPES and len(op.inputs[0].shape) > 3 for op in ops)


def _neighbours_agree(context: Context, side: Side, op: Op, data: Side) -> Iterator[Assumption]:
    """What the layers on either side say about the one that failed."""
    layer, source = layer_sizes.layer_of(op), data.trail.origin
    if layer and context.call.is_a(Family.NORM):
        # It hands on the width that it is given, so the next layer has a say.
        following = layer_sizes.layer_after_norm(context, source, layer)
        answer = following and {side.wanted: True, side.value: False}.get(following.takes)
        if answer and following and following.gives == side.value:
            answer = None  # It may be meant to stand after that layer.
        yield Assumption(_AS_MEANT, lambda _: answer)
    elif source and (before := layer_sizes.layer_of(source) if builds_layer(source) else None):
        kind = naming.maker_name(source)
        if layer:
            if layer_sizes.could_give(context, data.trail, side.value):
                width = layer_sizes.meant_width(context, source, op)
                # A third layer's width says which of the two to suspect, and proves neither right.
                yield Assumption(_AS_MEANT, lambda _: False if width == side.value else None)
            yield shown_by(layer_sizes.are_built_together(context, before, layer), _AS_MEANT)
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
            yield shown_by(not is_shared, _AS_MEANT)


@cause("shape/layer-gives-other-width", Level.PLAUSIBLE, "size")
def layer_gives_other_width(context: Context, side: Side) -> Candidate | None:
    """A layer gives another width than what follows it, and the rest of the model, is made for.

        nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(16), nn.Conv2d(16, 32, 3))

    If what follows is as meant, build the layer for it.
    """
    op, call = own_origin(context, side.trail), context.call
    if op is None or side.other is None or context.is_weight(side.tensor) or not builds_layer(op):
        return None
    if not call.is_a(Family.LAYER, Family.ARITHMETIC, Family.MATRIX_PRODUCT) or is_built_by_library(op):
        return None
    reading, taker = "what follows it is as meant", None
    own = layer_sizes.layer_of(op)
    is_table = own is not None and naming.maker_name(op) == "Embedding" and own.takes == side.wanted
    assumes = [
        *layer_sizes.for_any_resizing(context, side.wanted),
        shown_by(not is_table, "its sizes are in order"),
    ]
    if call.is_a(Family.NORM):
        taker = context.trail(*side.other).origin
        norm = layer_sizes.layer_of(taker) if taker and builds_layer(taker) else None
        following = norm and layer_sizes.layer_after_norm(context, op, norm)
        takes = following and following.takes
        if takes == side.value:
            return None
        assumes.append(shown_by(takes == side.wanted, reading))
    elif call.is_a(Family.LAYER):
        taker = context.trail(*side.other).origin
        width = layer_sizes.meant_width(context, op, taker) if taker else None
        if not taker or width == side.value:
            return None
        layer = layer_sizes.layer_of(taker)
        if layer and any(each.is_so for each in layer_sizes.swaps(context, layer, side.value)):
            return None  # The layers on both sides of the failing one show that it is the slip.
        assumes.append(meant(reading))
    else:  # With two layers' results, either may be the wrong one, unless another layer has taken one.
        is_fixed = not layer_sizes.could_give(context, context.trail(*side.other), side.value)
        assumes.append(shown_by(context.meaning(side.other) is Meaning.FEATURES and is_fixed, reading))
    text = written_sizes.account(context, side.trail, "gives")
    found = candidate_at(side.trail, op, text, f"build it to give {side.wanted}.")
    found = found.placed_at(written_sizes.written_at(context, side.trail))
    writer = layer_edits.built_with_outputs(context, op, side.value, side.wanted, taker)
    return found.proposing(
        layer_sizes.giving(side.trail, side.wanted), writer, assumes=assumes, reading=reading
    )


@cause("shape/layer-for-other-input", Level.PLAUSIBLE, "size")
def layer_for_other_input(context: Context, side: Side) -> Candidate | None:
    """A layer was built for input of another size, as a Linear after a flatten often is.

        self.fc = nn.Linear(16 * 5 * 5, 10)  # for 32 x 32 pictures, and these are 28 x 28

    If the input is as meant, build the layer for it. Otherwise bring the input to the layer's size.
    """
    if not (found := _layer_and_input(context, side)):
        return None
    op, data = found
    meaning, (how, factors) = context.meaning(data.trail.start), size_history.made_by(data.trail)
    if meaning not in (Meaning.FEATURES, Meaning.UNKNOWN) or flatten_merged_steps(context, data):
        return None
    if how == "product" and factors[0].size == side.value:
        ending = (
            f", if it is to see whole maps. Otherwise pool each of the {side.value} maps to one value first."
        )
        return _built_for(context, side, op, [meant("it is to see whole maps")], "", ending)
    if how == "product" and layer_sizes.has_other_window(context):
        return None  # That convolution or pool is as likely the slip.
    first = size_history.changes(context, data.trail)[-1]
    given = first.hops[-1].trait.tensor.shape[-2:] if first.hops and how == "product" else ()
    what = f"{given[0]} x {given[1]}" if len(given) == 2 and len(factors) > 2 else f"{side.wanted} wide"
    reading = f"the input is meant to be {what}"
    if context.call.is_a(Family.CONVOLUTION):
        reading = f"the input is meant to have {counted(side.wanted, 'channel')}"
    is_computed = how == "product" and meaning is Meaning.FEATURES
    return _built_for(context, side, op, [shown_by(is_computed, reading)], reading)


@cause("shape/flatten-merged-steps", Level.PLAUSIBLE, "size")
def flatten_merged_steps(context: Context, side: Side) -> Candidate | None:
    """A flatten merged the steps of a sequence into the features, and the layer was built for one step.

        out, _ = self.lstm(x)
        self.head(out.flatten(1))

    Take one step or the mean of all, or else build the layer for the whole sequence.
    """
    op, (how, factors) = side.trail.origin, size_history.made_by(side.trail)
    if context.call.name != "linear" or side.tensor != context.call.input or op is None or how != "product":
        return None
    if (
        len(factors) != 2
        or factors[1].size != side.wanted
        or context.meaning(factors[0]) not in (Meaning.STEPS, Meaning.UNKNOWN)
    ):
        return None
    steps, axis = factors[0].size, factors[0].number
    text = f"{naming.operation_name(op)} merged {steps} steps of {side.wanted} features{naming.within(op)}"
    fix = (
        f"take one step, or .mean({axis}), if the layer is meant for one. "
        f"If it is to see all, build it for {side.value}."
    )
    return candidate_at(side.trail, op, text, fix)


@cause("shape/layer-called-twice", Level.CERTAIN, "size")
def layer_called_twice(context: Context, side: Side) -> Candidate | None:
    """A layer is given its own output, which has another width than it takes.

        h = self.hidden2(self.hidden2(h))

    Call the layer that was meant.
    """
    if side.other is None or context.is_weight(side.tensor) or not context.is_weight(side.other.tensor):
        return None
    earlier = next((op for op, _ in side.trail.hops if op.name == context.op.name), None)
    if earlier is None or side.other.tensor not in earlier.inputs or earlier.site == context.op.site:
        return None
    text = f"{naming.module_name(context.op.site)} is given its own output, which is {side.value} wide"
    found = at_failing_line(context, side.trail, text, "call the layer that is meant to follow it.")
    # If the layer is inside a block, the slip is in the block's second call.
    lines = zip(reversed(context.op.site.lines), reversed(earlier.site.lines), strict=False)
    second, first = next(
        (pair for pair in lines if pair[0] != pair[1]), (found.location, earlier.site.location)
    )
    found = replace(found, location=second, clues=(Clue("It was first called here", first, earlier.node),))
    return calling_twin(context, found)


@cause("shape/optimizer-state-mismatch", Level.CERTAIN, "size", "ndim")
def optimizer_state_mismatch(context: Context, side: Side) -> Candidate | None:
    """An optimizer matches saved state to its parameters by their order alone.

        optimizer = Adam(reversed(parameters))
        optimizer.load_state_dict(saved)

    Give it the same parameters in the same order, or start it afresh.
    """
    op = next((op for op, _ in side.trail.hops if passed_through(op, "Optimizer.load_state_dict")), None)
    if op is None or not is_optimizer_step(context.op):
        return None
    text = (
        "The optimizer's state was saved for a parameter of another shape, "
        f"and loaded{naming.within(op) or ' here'}"
    )
    fix = "give the optimizer the same parameters in the same order as when it was saved, or start it afresh."
    return candidate_at(side.trail, op, text, fix)


@cause("shape/alpha-channel", Level.LIKELY, "size")
def alpha_channel(context: Context, side: Side) -> Candidate | None:
    """A picture has four channels, and a layer or `Normalize` expects three.

        pixels = prepare(Image.open("screenshot.png"))

    Convert it with `.convert("RGB")` when it is opened.
    """
    op = side.trail.origin
    if (
        op is None
        or (side.value, side.wanted, len(side.tensor.shape) - side.axis) != (4, 3, 3)
        or is_in_pipeline(op)
    ):
        return None
    if not passed_through(op, "to_tensor", "read_image", "decode_image", "to_image"):
        return None
    text = f"This picture has 4 channels, as an RGBA one does{naming.within(op)}"
    return candidate_at(
        side.trail,
        op,
        text,
        'convert the picture with .convert("RGB") before this, which drops its alpha channel.',
    ).proposing(AS_RGB, edits.opened_as_rgb([op]))
