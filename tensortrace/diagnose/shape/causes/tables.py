"""A table or a mask that was made for other data than it meets."""

from __future__ import annotations

import re

from tensortrace.diagnose.engine import size_history
from tensortrace.diagnose.engine.borrowed_sizes import size_at_call, size_in_reach
from tensortrace.diagnose.engine.callers import (
    builds_layer,
    is_built_by_library,
    is_in_constructor,
)
from tensortrace.diagnose.engine.candidates import Candidate, Level, Side
from tensortrace.diagnose.engine.causes import cause
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import Resize
from tensortrace.diagnose.engine.operand_names import code_for
from tensortrace.diagnose.engine.origins import (
    at_failing_line,
    own_origin,
)
from tensortrace.diagnose.shape import edits
from tensortrace.diagnose.shape.origins import (
    ndim_fact,
    size_fact,
)
from tensortrace.lineage.axes.meanings import Meaning
from tensortrace.lineage.events import ModuleSlot
from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.axes import is_mask
from tensortrace.lineage.operators.description import Family, Role
from tensortrace.lineage.operators.traits import Trait
from tensortrace.lineage.records import (
    Version,
)


def _table(context: Context, side: Side) -> ModuleSlot | None:
    """How a module keeps a tensor that it made ahead to combine with its data, such as positions."""
    op = own_origin(context, side.trail)
    is_combined = (
        context.call.is_a(Family.BROADCASTING) or context.call.role_of(side.tensor) is Role.ATTENTION_MASK
    )
    if op is None or side.other is None or not is_combined or not is_in_constructor(op) or builds_layer(op):
        return None
    return context.slot_on(side.trail)


def _are_tokens(context: Context, positions: Trait) -> bool:
    trail = context.trail(*positions)
    return any(op.name == "embedding" for op, _ in trail.hops) and context.meaning(positions) is Meaning.STEPS


@cause("shape/table-not-sliced", Level.LIKELY, "size")
def table_not_sliced(context: Context, side: Side) -> Candidate | None:
    """A mask or a table of positions was made for the longest sequence, and is used whole on a shorter one.

        scores.masked_fill(~self.mask, float("-inf"))

    Slice it to the sequence: `self.mask[:T, :T]`.
    """
    slot = _table(context, side)
    if slot is None or side.other is None or side.value < side.wanted:
        return None
    if any(op.name == "getitem" and not is_in_constructor(op) for op, _ in side.trail.hops):
        return None  # It is sliced already.
    if slot.kind == "parameter" and not _are_tokens(context, side.other):
        return None  # Learned positions of a picture's patches are made for one size.
    own, is_square = side.tensor.shape, side.tensor.shape[-2:] == (side.value,) * 2
    if context.meaning(side.other) in (Meaning.FEATURES, Meaning.SPACE) or not (
        is_square or len(own) - side.axis > 1
    ):
        return None
    index = ", ".join(":T" if size == side.value else ":" for size in own)
    text = f"self.{slot.attribute} was made for {side.value} positions, and is used whole on {side.wanted}"
    fix = f"slice it to the sequence, as self.{slot.attribute}[{index}], where T is the sequence's length."
    found = at_failing_line(context, side.trail, text, fix).showing("It was made here", side.trail.origin)
    if not (other := code_for(context, side.other.tensor)).isidentifier() or side.trail.origin is None:
        return found
    cut = tuple(side.wanted if size == side.value else size for size in own)
    # The table may have been given more dimensions, or compared, on the failing line.
    kept = next(hop.trait.tensor for hop in side.trail.hops if context.slot(hop.trait.tensor))
    index = ", ".join(f":{other}.size({side.other.property})" if n == side.value else ":" for n in kept.shape)
    writer = edits.sliced_table(context, slot.attribute, re.sub(r"(, :)+$", "", index))
    return found.proposing(Resize({side.tensor: cut}, context.op), writer)


@cause("shape/table-for-other-size", Level.POSSIBLE, "size")
def table_for_other_size(context: Context, side: Side) -> Candidate | None:
    """A module's own table, such as its positions, was made for another size than the data has.

        self.positions = nn.Parameter(torch.randn(1, patches, width))  # the class token makes one more

    If the data is as meant, make the table for it.
    """
    op, slot = own_origin(context, side.trail), context.slot_on(side.trail)
    if op is None or slot is None or side.other is None or builds_layer(op) or is_built_by_library(op):
        return None
    if op.site.module_type:
        return None  # It was made while the model ran, for that call's data.
    theirs = context.trail(*side.other).origin
    if context.meaning(side.other) in (Meaning.FEATURES, Meaning.BATCH) or (theirs and builds_layer(theirs)):
        return None  # A layer's width is as freely chosen as the table's, and no table is made for a batch.
    if context.call.is_a(Family.MATRIX_PRODUCT) or context.call.name == "load_state_dict":
        return None
    # One that was computed with or turned on the way may have gone wrong there.
    is_worked_on = any(
        op.name in families.MATRIX_PRODUCTS | families.LAYERS | families.TRANSPOSES
        for op, _ in side.trail.hops
    )
    if size_history.made_by(side.trail).sources or is_worked_on:
        return None
    return size_fact(context, side.trail).fixed_by(
        f"make it with size {side.wanted}, if the data is meant to have that size."
    )


def is_mask_side(context: Context, tensor: Version) -> bool:
    role = context.call.role_of(tensor)
    return role in (Role.MASK, Role.ATTENTION_MASK) or (role is Role.SUBSCRIPT and is_mask(tensor))


@cause("shape/mask-for-other-data", Level.POSSIBLE, "size", "ndim")
def mask_for_other_data(context: Context, side: Side) -> Candidate | None:
    """A mask is made to fit its data, and this one was made with another size.

        mask = look_ahead_mask(source.size(1))
        decoder(target, memory, tgt_mask=mask)

    Make it from the tensor that it is used on.
    """
    if (
        side.other is None
        or not is_mask_side(context, side.tensor)
        or is_mask_side(context, side.other.tensor)
    ):
        return None
    fact = ndim_fact if side.trail.start.property == "ndim" else size_fact
    return fact(context, side.trail) if own_origin(context, side.trail) else None


@cause("shape/causal-mask-length", Level.LIKELY, "size")
def causal_mask_length(context: Context, side: Side) -> Candidate | None:
    """A causal mask is as long as the sequence that attends to itself, and was made for another length.

        mask = Transformer.generate_square_subsequent_mask(target.size(1))
        decoder(embed(target[:, :-1]), memory, tgt_mask=mask)

    Take its length from what the layer is given.
    """
    call, op = context.call, own_origin(context, side.trail)
    if (
        call.name != "multi_head_attention_forward"
        or side.tensor != call.get("attn_mask")
        or not (op and side.other)
    ):
        return None
    is_causal = any(families.family(step.name) in ("triu", "tril") for step, _ in side.trail.hops)
    is_square = side.tensor.shape == (side.value,) * 2 and call.query.shape == call.key.shape
    # If the mask has the length of the batch dimension, the layer has the two in each other's places.
    if not (is_causal and is_square) or side.value in call.query.shape[1:2] or is_in_constructor(op):
        return None
    for line, size in (
        (op.site.location, size_in_reach(context, op, side.other)),
        (next(iter(op.site.callers), None), size_at_call(context, op, side.other)),
    ):
        writer = edits.mask_length(op, line, size)
        if size and context.can_write(writer):
            found = size_fact(context, side.trail).fixed_by(f"take its length from {size}.", line)
            effect = Resize({side.tensor: (side.wanted,) * 2}, context.op)
            return found.proposing(effect, writer, reading="the layer's input is as meant")
    return None
