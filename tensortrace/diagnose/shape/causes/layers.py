"""A layer that was built for other data than it gets."""

from __future__ import annotations

from dataclasses import replace

from tensortrace.diagnose.engine import naming, size_history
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
from tensortrace.diagnose.engine.leads.twin_layers import calling_twin
from tensortrace.diagnose.engine.origins import (
    at_failing_line,
    own_origin,
)
from tensortrace.diagnose.engine.proposals import meant, shown_by
from tensortrace.diagnose.shape import edits, layer_edits, layer_sizes, written_sizes
from tensortrace.diagnose.shape.edits import AS_RGB
from tensortrace.diagnose.shape.layer_accounts import (
    AS_MEANT,
    built_alike,
    built_for,
    layer_and_input,
    neighbours_agree,
)
from tensortrace.diagnose.shape.origins import (
    telling_trail,
)
from tensortrace.lineage.axes.meanings import Meaning
from tensortrace.lineage.findings import Clue
from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.description import Family
from tensortrace.support.words import counted


def _is_joined_by_model(data: Side) -> bool:
    """Columns that were joined to the data beforehand may be ids or labels, which must not go in."""
    return data.trail.origin is not None and bool(data.trail.origin.site.module_type)


@cause("shape/layer-widths-differ", Level.LIKELY, "size")
def layer_widths_differ(context: Context, side: Side) -> Candidate | None:
    """A layer was built for another width than the layer before it gives.

        gru = nn.GRU(3, 8, bidirectional=True)
        head = nn.Linear(8, 2)

    Build it for the width that reaches it.
    """
    if not (found := layer_and_input(context, side)):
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
        return built_alike(context, side, op)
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
        shown_by(how != "product" and not is_doubted, AS_MEANT),
        *neighbours_agree(context, side, op, data),
    ]
    account = built_for(context, side, op, assumes, AS_MEANT)
    # If it was not built for some of the parts, any of them may be the one with the wrong width.
    is_open = has_own_part and not layer_edits.joined_beyond(data.trail, side.value)
    return doubted(account) if is_open else account


def _has_shrunk(side: Side, data: Side) -> bool:
    """Maps that have shrunk to 1 x 1 look like plain features, and the layer was built for larger ones."""
    ops = [hop.op for hop in data.trail.hops]
    if not side.wanted or side.value % side.wanted or any("adaptive" in op.name for op in ops):
        return False
    return any(op.name in families.RESHAPES and len(op.inputs[0].shape) > 3 for op in ops)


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
    if not (found := layer_and_input(context, side)):
        return None
    op, data = found
    meaning, (how, factors) = context.meaning(data.trail.start), size_history.made_by(data.trail)
    if meaning not in (Meaning.FEATURES, Meaning.UNKNOWN) or flatten_merged_steps(context, data):
        return None
    if how == "product" and factors[0].size == side.value:
        ending = (
            f", if it is to see whole maps. Otherwise pool each of the {side.value} maps to one value first."
        )
        return built_for(context, side, op, [meant("it is to see whole maps")], "", ending)
    if how == "product" and layer_sizes.has_other_window(context):
        return None  # That convolution or pool is as likely the slip.
    first = size_history.changes(context, data.trail)[-1]
    given = first.hops[-1].trait.tensor.shape[-2:] if first.hops and how == "product" else ()
    what = f"{given[0]} x {given[1]}" if len(given) == 2 and len(factors) > 2 else f"{side.wanted} wide"
    reading = f"the input is meant to be {what}"
    if context.call.is_a(Family.CONVOLUTION):
        reading = f"the input is meant to have {counted(side.wanted, 'channel')}"
    is_computed = how == "product" and meaning is Meaning.FEATURES
    account = built_for(context, side, op, [shown_by(is_computed, reading)], reading)
    # Whoever wrote its size as a sum has counted the parts, so one of them may have the wrong width.
    is_counted = how == "sum" and context.can_tell(lambda program: layer_edits.is_written_as_sum(program, op))
    return doubted(account) if is_counted else account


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
    lines = zip(context.op.site.lines, earlier.site.lines, strict=False)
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
