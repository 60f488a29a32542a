"""A layer that has the right width, and needs another class or one more option."""

from __future__ import annotations

from dataclasses import replace

from tensortrace.diagnose.edits.repairs import keyword
from tensortrace.diagnose.engine import naming
from tensortrace.diagnose.engine.callers import (
    is_built_by_library,
)
from tensortrace.diagnose.engine.candidates import Candidate, Level, Side, candidate_at
from tensortrace.diagnose.engine.causes import cause
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import Argued, NewArguments
from tensortrace.diagnose.engine.origins import (
    at_failing_line,
    own_origin,
)
from tensortrace.diagnose.shape import layer_edits, layer_sizes
from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.description import Family
from tensortrace.lineage.operators.table import call_of
from tensortrace.lineage.records import (
    Version,
)

_SAME_STATISTICS = Argued(
    "The classes of batch normalisation compute the same, and differ only in their check."
)
_OWN_PROJECTIONS = Argued(
    "The layer projects keys and values of any width to its own, so its result keeps its shape."
)


@cause("shape/norm-for-other-rank", Level.LIKELY, "ndim")
def norm_for_other_rank(context: Context, side: Side) -> Candidate | None:
    """A batch norm has the width of the layer before it, and is of the class for other dimensions.

        nn.Sequential(nn.Linear(5, 16), nn.BatchNorm2d(16))

    Use `BatchNorm1d` after a `Linear` or a `Conv1d`, and `BatchNorm2d` after a `Conv2d`.
    """
    kind, weight, shape = context.op.site.module_type, context.op.kwargs.get("weight"), side.tensor.shape
    if not kind.startswith("BatchNorm") or not isinstance(weight, Version) or shape[1:2] != weight.shape:
        return None
    layer = next((op for op, _ in side.trail.hops if not families.keeps_layout(op.name)), None)
    built = own_origin(context, context.trail(weight, 0))
    is_fed_directly = layer and (
        layer.name in families.CONVOLUTIONS or (layer.name, len(shape)) == ("linear", 2)
    )
    if not (layer and built and is_fed_directly) or is_built_by_library(built):
        return None
    if layer.name != "linear" and len(call_of(layer).weight.shape) != len(shape):
        return None  # The convolution was given no batch dimension.
    name = f"BatchNorm{max(len(shape) - 2, 1)}d"
    text = f"This {kind} follows {naming.place_name(layer)}, which gives {side.tensor.meta.shape_text}"
    found = candidate_at(context.trail(weight, 0), built, text, f"use {name} in its place.")
    found = replace(found, trail=side.trail)
    # A helper that is handed the layer may be handed another sort too.
    feeding = context.trail(call_of(layer).weight, 0).origin
    is_built_with_it = feeding is not None and feeding.site.callers == built.site.callers
    return (
        found.proposing(_SAME_STATISTICS, layer_edits.renamed_layer(built, name))
        if is_built_with_it
        else found
    )


@cause("shape/keys-of-other-width", Level.LIKELY, "size")
def keys_of_other_width(context: Context, side: Side) -> Candidate | None:
    """`MultiheadAttention` takes keys and values as wide as its queries, unless it is told otherwise.

        attention = nn.MultiheadAttention(16, 4)
        attention(words, regions, regions)  # regions are 40 wide

    Pass `kdim` and `vdim`.
    """
    call = context.call
    if call.name != "multi_head_attention_forward" or side.tensor not in (call.key, call.value):
        return None
    built, width = own_origin(context, context.trail(call.out_proj_weight, 0)), call.out_proj_weight.shape[0]
    if built is None or built.site.via[:1] != ("MultiheadAttention.__init__",):
        return None
    if side.axis != len(side.tensor.shape) - 1 or call.query.shape[-1] != width or width in side.tensor.shape:
        return None
    sizes = {"kdim": call.key.shape[-1], "vdim": call.value.shape[-1]}
    given = " and ".join(f"{name}={size}" for name, size in sizes.items())
    text = f"This MultiheadAttention was built for keys and values of size {width}{naming.within(built)}"
    found = Candidate(side.trail, text, built, built.site.location, f"pass {given}.")
    earlier = (op for op in context.recent(frozenset({context.op.name})) if not op.error)
    if any(call.out_proj_weight in op.inputs for op in earlier):
        return found  # It also serves keys of its own width.
    return found.proposing(
        _OWN_PROJECTIONS,
        layer_edits.given_sizes(context, built, sizes),
        assumes=layer_sizes.for_any_resizing(context, width),
    )


@cause("shape/groups-missing", Level.LIKELY, "size")
def groups_missing(context: Context, side: Side) -> Candidate | None:
    """A hand-made kernel has one filter for each channel, and the call has no `groups`.

        F.conv2d(images, blur.expand(3, 1, 5, 5))

    Pass the number of channels as `groups`.
    """
    call = context.call
    if (
        not call.is_a(Family.CONVOLUTION)
        or context.op.site.via
        or side.tensor != call.weight
        or call.groups != 1
    ):
        return None
    if side.tensor.shape[:2] != (side.wanted, 1):
        return None
    text = f"The kernel has one filter for each of {side.wanted} channels, and the call has no groups="
    return at_failing_line(
        context, side.trail, text, f"pass groups={side.wanted}, to filter each channel by itself."
    ).proposing(NewArguments(context.op, {"groups": side.wanted}), keyword(context.op, "groups", side.wanted))
