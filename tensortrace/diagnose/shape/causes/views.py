"""A view whose written sizes do not suit the tensor."""

from __future__ import annotations

import math
from dataclasses import replace

from tensortrace.diagnose.engine import size_history
from tensortrace.diagnose.engine.candidates import Candidate, Level, Side, candidate_at, doubted
from tensortrace.diagnose.engine.causes import cause
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import Added, Instead, Resize
from tensortrace.diagnose.engine.operand_names import code_for, receiver
from tensortrace.diagnose.engine.origins import (
    at_failing_line,
    own_origin,
)
from tensortrace.diagnose.engine.proposals import shown_by
from tensortrace.diagnose.shape import edits, layer_edits, layer_sizes
from tensortrace.diagnose.shape.origins import (
    reshaped,
    size_fact,
)
from tensortrace.lineage.axes.meanings import Meaning
from tensortrace.lineage.findings import Clue
from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.catalogue.layout import asked_shape
from tensortrace.lineage.operators.table import call_of
from tensortrace.lineage.operators.traits import Trait
from tensortrace.lineage.records import (
    Op,
)
from tensortrace.lineage.written import written_arguments


@cause("shape/view-changed-batch", Level.LIKELY, "size")
def view_changed_batch(context: Context, side: Side) -> Candidate | None:
    """A `view(-1, n)` with the wrong `n` changed the number of rows, and the error came later.

        x = x.view(-1, 64)  # x is (6, 4, 8, 8)
        F.cross_entropy(head(x), labels)

    Keep the batch with `flatten(1)`, and build the next layer for the features that there are.
    """
    op, (_, sources) = own_origin(context, side.trail), size_history.made_by(side.trail)
    if (
        op is None
        or op.name not in families.RESHAPES
        or not sources
        or side.trail.hops[-1].trait.property != 0
    ):
        return None
    source = op.inputs[0]
    if sources[0].number != 0 or sources[0].size != side.wanted or len(op.outputs[0].shape) < 2:
        return None
    if len(source.shape) < 3 or len(op.outputs[0].shape) > 2 or op.outputs[0].shape[-1] == source.shape[-1]:
        return None
    found = candidate_at(side.trail, op, reshaped(op))
    layer = next((hop.op for hop in reversed(side.trail.hops) if hop.op.name == "linear"), None)
    if layer is None:
        return None
    built = context.trail(call_of(layer).weight, 1).origin
    return _flattened_for_layer(context, found, op, op.outputs[0].shape[-1] or 0, built)


def _flattened_for_layer(
    context: Context, found: Candidate, view: Op, asked: int, built: Op | None
) -> Candidate:
    source, reading = view.inputs[0], "the input has the shape that is meant"
    factors = [size or 0 for size in source.shape[1:]]
    name = receiver(written_arguments(view).get(source, "x"))
    fix = f"keep the batch with {name}.flatten(1), and build the next layer for {math.prod(factors)} features"
    if built is None or context.same_code(view):
        return found.fixed_by(f"{fix}, if {reading}.")
    # The steps of a sequence may be meant to become rows.
    is_picture = len(factors) > 2 or context.meaning(Trait(source, len(factors))) is Meaning.SPACE
    data = context.trail(source, len(factors))
    assumes = [
        shown_by(is_picture, reading),
        *layer_sizes.for_flattened_maps(context, built, asked, factors, data, reading),
        *layer_sizes.for_any_resizing(context, asked),
    ]
    later = (op for op in context.window.ancestors.values() if op.name == "linear" and op.id > view.id)
    weights = [call_of(op).weight for op in later][-1:]
    effect = (
        Instead(view, Added("flatten", (1,))),
        Resize({each: (each.shape[0], math.prod(factors)) for each in weights}),
    )
    writers = edits.flattened(view), layer_edits.built_for(context, built, asked, factors, data, view)
    return found.fixed_by(f"{fix}.").proposing(effect, *writers, assumes=assumes, reading=reading)


@cause("shape/view-assumes-size", Level.PLAUSIBLE, "size")
def view_assumes_size(context: Context, side: Side) -> Candidate | None:
    """The sizes that are written into a `view` or `reshape` do not make up the tensor's.

        x = x.view(-1, 256)  # x is (6, 16, 5, 5)

    If the input is as meant, use `flatten(1)`, and build the next layer to suit.
    """
    if side.topic != "count" or context.op.site.via:
        return None
    tensor, asked = side.tensor, asked_shape(context.call)
    features = math.prod(size or 0 for size in tensor.shape[1:])
    fact = size_fact(context, side.trail)
    if (
        len(asked) == 2
        and len(tensor.shape) > 2
        and context.op.name in ("view", "reshape")
        and asked[0] in (-1, tensor.shape[0])
    ):
        product = " x ".join(map(str, tensor.shape[1:]))
        text = f"Each sample has {features} = {product} values, and this asks for {asked[1]}"
        found = at_failing_line(context, side.trail, text)
        if layer_edits.linear_built_for(context, features):
            name = receiver(code_for(context, tensor) or "x")
            found = found.fixed_by(
                f"write {name}.flatten(1). A layer was built for {features} features already."
            )
            found = found.proposing(Instead(context.op, Added("flatten", (1,))), edits.flattened(context.op))
        else:
            built = layer_edits.linear_built_for(context, asked[1])
            found = _flattened_for_layer(context, found, context.op, asked[1], built)
    else:
        text = f"The sizes asked for here, {tuple(asked)}, do not make up {tensor.meta.shape_text}"
        found = doubted(at_failing_line(context, side.trail, text))  # Or it was given another tensor.
    return (
        replace(found, clues=(Clue(f"The tensor: {fact.text}", fact.location, fact.node),))
        if fact.location
        else found
    )
