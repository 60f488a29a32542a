"""A layer that was built for other data than it gets."""

from __future__ import annotations

from dataclasses import replace

from tensortrace.diagnose.engine import naming, size_history, steps
from tensortrace.diagnose.engine.advice import at_use, with_step
from tensortrace.diagnose.engine.callers import (
    builds_layer,
    is_in_pipeline,
    is_optimizer_step,
    passed_through,
)
from tensortrace.diagnose.engine.candidates import Candidate, Level, Side, candidate_at
from tensortrace.diagnose.engine.causes import cause
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.origins import (
    at_failing_line,
    own_origin,
)
from tensortrace.diagnose.shape import edits, layer_doubts, layer_edits
from tensortrace.diagnose.shape.causes.axis_order import is_built_for_steps
from tensortrace.diagnose.shape.causes.flattening import flatten_merged_steps
from tensortrace.diagnose.shape.meaning import Meaning, is_width_beside_space, meaning_of
from tensortrace.diagnose.shape.origins import (
    ndim_fact,
    telling_trail,
)
from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.description import Family
from tensortrace.lineage.records import (
    Op,
)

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
    if not (
        context.call.is_a(Family.LAYER)
        or context.call.name in ("check", "multi_head_attention_forward")
        or context.call.is_a(Family.MATRIX_PRODUCT)
    ):
        return None
    return op, Side(context.trail(*side.other), side.value, side.trail.start)


def _built_for(
    context: Context, side: Side, op: Op, condition: str, *, is_sure: bool = False, ending: str = "."
) -> Candidate:
    call = context.call
    name = "in_channels" if call.is_a(Family.CONVOLUTION) else _PARAMETERS.get(call.name, "")
    name = "input_size" if "input_size" in context.failure.layer else name
    size = side.clash.wanted if side.clash and side.clash.wanted else side.value
    setting = f"{name}={side.wanted}" if name and builds_layer(op) else f"the size {side.wanted}"
    what = f"This {naming.maker_name(op)}" if builds_layer(op) else "This weight"
    text = f"{what} was built for size {size}{naming.within(op)}"
    assert side.other is not None
    data = context.trail(*side.other)
    how, parts = size_history.made_by(data)
    factors = [part.size or 0 for part in parts] if how == "product" else [side.wanted]
    is_doubled = data.origin is not None and data.origin.name in families.RECURRENT and bool(parts)
    factors = [side.wanted // 2, 2] if is_doubled else factors
    if is_sure:
        may_be_resized = how == "product" and layer_doubts.may_suit_other_input(context, size, factors, data)
        condition = layer_doubts.size_condition(context, op, size, condition, may_be_resized=may_be_resized)
    fix = f"build it with {setting} in place of {size}{naming.provided(condition)}{ending}"
    writer = layer_edits.built_for(context, op, size, factors, data)
    return candidate_at(side.trail, op, text, fix).edited_by(writer, condition=condition)


def _is_joined_by_model(data: Side) -> bool:
    """Columns that were joined to the data beforehand may be ids or labels, which must not go in."""
    return data.trail.origin is not None and bool(data.trail.origin.site.module_type)


def _built_alike(context: Context, side: Side, op: Op) -> Candidate:
    text = (
        f"This line built a {naming.maker_name(op)} for size {side.value}{naming.within(op)}, "
        f"and also the one before it, which gives {side.wanted}"
    )
    condition = layer_doubts.size_condition(context, op, side.value, "the layers before it are as meant")
    fix = f"build each layer for the width that the one before it gives{naming.provided(condition)}."
    found = candidate_at(side.trail, op, text, fix)
    return found.edited_by(layer_edits.width_handed_on(op), condition=condition)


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
    is_joined = how == "sum" and any(meaning_of(context, part) is Meaning.FEATURES for part in parts)
    source = telling_trail(context, data.trail).origin
    is_layers_width = source is not None and (
        builds_layer(source) or passed_through(source, "from_pretrained")
    )
    is_width = meaning_of(context, data.trail.start) is Meaning.FEATURES and (is_joined or is_layers_width)
    if not (is_width or (is_partly_counted and _is_joined_by_model(data))):
        return None
    is_elsewhere = side.value in data.tensor.shape[1:] and not is_width_beside_space(
        context, data.trail.start, side.value
    )
    if flatten_merged_steps(context, data) or is_elsewhere:
        return None
    if source and source.id < op.id and source.site == op.site and source is data.trail.origin:
        return _built_alike(context, side, op)
    # Of two things that were joined, one may be meant to go in alone, or they may be meant to be added.
    is_sure = how != "product" and not (
        is_joined and side.value * len(parts) == side.wanted and len(parts) > 2
    )
    return _built_for(context, side, op, "the layers before it are as meant", is_sure=is_sure)


@cause("shape/layer-for-other-input", Level.POSSIBLE, "size")
def layer_for_other_input(context: Context, side: Side) -> Candidate | None:
    """A layer was built for input of another size, as a Linear after a flatten often is.

        self.fc = nn.Linear(16 * 5 * 5, 10)  # for 32 x 32 pictures, and these are 28 x 28

    If the input is as meant, build the layer for it. Otherwise bring the input to the layer's size.
    """
    if not (found := _layer_and_input(context, side)):
        return None
    op, data = found
    meaning, (how, factors) = meaning_of(context, data.trail.start), size_history.made_by(data.trail)
    if meaning not in (Meaning.FEATURES, Meaning.UNKNOWN) or flatten_merged_steps(context, data):
        return None
    if how == "product" and factors[0].size == side.value:
        ending = f". Otherwise pool each of the {side.value} maps to one value first."
        return _built_for(context, side, op, "it is to see whole maps", ending=ending)
    if is_built_for_steps(context, data):
        step, condition = (
            steps.reordering((0, 2, 1)),
            f"the dimension of size {side.value} holds the features",
        )
        ending = f". If {condition}, add {step.text} to the input."
        built = _built_for(context, side, op, f"each step has {side.wanted} features", ending=ending)
        gives = {data.tensor: step.result(data.tensor.meta)}
        return built.edited_by(at_use(context, data.tensor, step), condition=condition, gives=gives)
    first = size_history.changes(context, data.trail)[-1]
    given = first.hops[-1].trait.tensor.shape[-2:] if first.hops and how == "product" else ()
    what = f"{given[0]} x {given[1]}" if len(given) == 2 and len(factors) > 2 else f"{side.wanted} wide"
    if context.call.is_a(Family.CONVOLUTION):
        condition = f"the input is meant to have {naming.counted(side.wanted, 'channel')}"
        return _built_for(context, side, op, condition)
    sizes = [factor.size or 0 for factor in factors]
    is_sure = (
        how == "product"
        and meaning is Meaning.FEATURES
        and not layer_doubts.may_lack_a_step(side.value, sizes)
    )
    return _built_for(context, side, op, f"the input is meant to be {what}", is_sure=is_sure)


@cause("shape/features-miscounted", Level.LIKELY, "size", refines=True)
def features_miscounted(context: Context, side: Side, best: Candidate) -> Candidate | None:
    """The number of features after a flatten is wrong, and nothing suggests that the pictures are.

        self.fc = nn.Linear(16 * 5 * 5, 10)  # the maps are 16 x 4 x 4

    The program neither resizes its pictures nor loads weights, so build the layer for what reaches it.
    """
    is_about_features = best.code in ("shape/layer-for-other-input", "shape/view-assumes-size")
    return best if is_about_features and any(not repair.assumes for repair in best.proposals) else None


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
    return found.showing("It was first called here", earlier)


@cause("shape/feature-axis-missing", Level.CERTAIN, "size")
def feature_axis_missing(context: Context, side: Side) -> Candidate | None:
    """A layer takes one feature, and the data has no dimension for it.

        lstm = nn.LSTM(1, 8, batch_first=True)
        lstm(windows)  # windows is (batch, steps)

    Add the dimension: `windows.unsqueeze(-1)`.
    """
    is_recurrent, tensor = "input_size" in context.failure.layer, side.tensor
    if side.wanted != 1 or context.is_weight(tensor) or side.axis != len(tensor.shape) - 1:
        return None
    # A recurrent layer has made a batch of one out of a tensor with two dimensions by now.
    given = next(
        (trait.tensor for op, trait in side.trail.hops if not context.is_inside_failing_call(op)), tensor
    )
    is_short = (
        len(given.shape) == 2 if is_recurrent else len(given.shape) == 1 and context.call.name == "linear"
    )
    if not is_short or meaning_of(context, side.trail.start) is Meaning.FEATURES:
        return None
    what = "steps" if is_recurrent else "samples"
    note = f"It has no dimension for its one feature, so the layer took its {side.value} {what} for features."
    fact, gives = ndim_fact(context, context.trail(given, "ndim")), None
    found = with_step(context, fact, steps.unsqueeze(-1), gives=gives)
    return replace(found, trail=replace(found.trail, start=side.trail.start)).noting(note)


@cause("checkpoint/size-differs", Level.POSSIBLE, "size", "ndim")
def checkpoint_size(context: Context, side: Side) -> Candidate | None:
    """A saved weight has another shape than the model's, as when the number of classes differs.

        model = resnet18(num_classes=3)
        model.load_state_dict(imagenet_weights)

    For a new head, leave that layer out of what is loaded. To restore the same model, build it as it was.
    """
    if context.call.name != "load_state_dict" or side.tensor != context.call.input:
        return None
    key, op = next(arg for arg in context.op.args if isinstance(arg, str)), side.trail.origin
    if op is None or op.role != "operator" or side.other is None:
        return None
    text = (
        f"The entry {key!r} was built as {side.tensor.meta.shape_text}, "
        f"and saved as {side.other.tensor.meta.shape_text}"
    )
    fix = (
        "build it as it was saved, if it is the same model. "
        "If this layer is meant to be new, load the rest without it."
    )
    here, lines = context.location, filter(None, (op.site.location, *op.site.callers))
    whole = next((line for line in lines if here and line.function == here.function), op.site.location)
    return candidate_at(side.trail, op, text, fix).placed_at(whole)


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
    ).edited_by(edits.opened_as_rgb([op]))
