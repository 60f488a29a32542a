"""A recurrent or attention layer that took the batch for the sequence."""

from __future__ import annotations

import re

from tensortrace.diagnose.edits.repairs import keyword
from tensortrace.diagnose.engine import naming
from tensortrace.diagnose.engine.callers import (
    is_built_by_library,
)
from tensortrace.diagnose.engine.candidates import Candidate, Level, Side
from tensortrace.diagnose.engine.causes import cause
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.origins import (
    constructor_of,
)
from tensortrace.diagnose.shape.causes.axis_order import moves_axis
from tensortrace.diagnose.shape.meaning import is_batching
from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.description import Role
from tensortrace.lineage.operators.table import call_of
from tensortrace.lineage.records import (
    Op,
    Version,
)
from tensortrace.syntax.program import Program

_POOLED_STEPS = re.compile(r"\.mean\((dim=)?1\)|\[:, *0(, *:)?\]")


def _read_sequence_first(context: Context, side: Side) -> tuple[Op, Version, Version] | None:
    """The call that took a batch-first tensor for sequence-first, with that tensor and a weight."""
    for op, trait in side.trail.hops:
        call = call_of(op) if op.name in families.RECURRENT and trait.property == 1 else None
        if (
            call
            and call.get("batch_first") is False
            and len(call.input.shape) == 3
            and call.input.shape[0] == side.wanted
        ):
            return op, call.input, call.params[0]
    call = context.call
    if context.failure.layer.get("batch_first") is not False:
        return None
    if call.name == "multi_head_attention_forward":
        return (
            (context.op, call.key, call.out_proj_weight) if _would_attend_batch_first(context, side) else None
        )
    # A hidden state has the batch size that the user meant, and the layer took another dimension for it.
    given = (
        t for t in context.failure.names if len(t.shape) == 3 and t.shape[:2] == (side.value, side.wanted)
    )
    data, weight = next(given, None), call.get("weight")
    return (context.op, data, weight) if data and weight and side.axis == 1 else None


def _would_attend_batch_first(context: Context, side: Side) -> bool:
    call = context.call
    query, key, padding, mask = call.query, call.key, call.get("key_padding_mask"), call.get("attn_mask")
    if len(query.shape) != 3 or query.shape[::2] != key.shape[::2] or side.axis == 2:
        return False
    fits = not padding or padding.shape == key.shape[:2]
    fits = fits and (not mask or mask.shape[-2:] == (query.shape[1], key.shape[1]))
    # Somebody who transposed the input, or padded it sequence first, knew the layer's order.
    hops = context.trail(key, 0).hops
    is_meant = any(
        moves_axis(hop) or (hop.op.name == "pad_sequence" and not call_of(hop.op).batch_first) for hop in hops
    )
    return fits and not is_meant


@cause("shape/batch-first-missing", Level.CERTAIN, "size")
def batch_first_missing(context: Context, side: Side) -> Candidate | None:
    """A recurrent or attention layer reads the sequence first unless it is told otherwise.

        gru = nn.GRU(12, 20)
        gru(x)  # x is (batch, steps, 12)

    Pass `batch_first=True`.
    """
    if not (found := _read_sequence_first(context, side)):
        return None
    op, data, weight = found
    origin = context.trail(weight, 0).origin
    layer = naming.maker_name(origin) if origin and origin.site.via else op.site.module_type or op.name
    length, batch = data.shape[:2]
    text = (
        f"This {layer} has no batch_first=True, "
        f"so it read {data.meta.shape_text} as {length} steps of a batch of {batch}"
    )
    trail = side.trail if op is context.op else side.trail.up_to(op)
    is_labelled = side.other is not None and side.other.tensor in context.call.in_role(
        Role.TARGET, Role.CLASSES
    )
    is_sure = is_labelled or is_batching(context.trail(data, 0)) or _has_steps_second(context, op)
    condition = "" if is_sure else f"{length} is the size of the batch"
    fix = f"pass batch_first=True{naming.provided(condition)}."
    account = Candidate(trail, text, op, constructor_of(context, weight) or op.site.location, fix)
    if origin is None or (is_built_by_library(origin) and "Transformer" not in layer):
        return account
    return account.edited_by(keyword(origin, "batch_first", True), condition=condition, gives={})


def _has_steps_second(context: Context, op: Op) -> bool:
    """Code that takes ``[:, -1]``, or a function that pools its result along dimension 1, has them there."""

    def is_written(program: Program) -> bool:
        statement = program.statement(op.site.location)
        source = statement.scope.source
        after = source[source.find(statement.text) :] if naming.within(op) else ""
        return bool(re.search(r"\[:, *-1", source) or _POOLED_STEPS.search(after))

    return context.can_tell(is_written)
