"""An ``(N, 1)`` that met an ``(N,)``."""

from __future__ import annotations

from tensortrace.diagnose.engine import batches, naming, steps
from tensortrace.diagnose.engine.advice import with_step
from tensortrace.diagnose.engine.answer import build_finding
from tensortrace.diagnose.engine.candidates import Candidate, Level, Side
from tensortrace.diagnose.engine.causes import cause, explain
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.operand_names import row
from tensortrace.diagnose.engine.proposals import meant
from tensortrace.diagnose.shape.origins import extra_axis_fact, ndim_fact
from tensortrace.lineage.events import Alert
from tensortrace.lineage.findings import Finding
from tensortrace.lineage.operators.traits import Trait
from tensortrace.lineage.records import (
    Meta,
)


def diagnose(context: Context, alert: Alert) -> Finding:
    pair = context.call.tensors[:2]
    shorter, longer = sorted(pair, key=lambda tensor: len(tensor.shape))
    padded = (1,) * (len(longer.shape) - len(shorter.shape)) + shorter.shape
    result = Meta("", "", tuple(max(a or 0, b or 0) for a, b in zip(padded, longer.shape, strict=True)))
    axis = max(n for n, size in enumerate(longer.shape) if size == 1 and padded[n] != 1)
    if longer.shape[:axis] + longer.shape[axis + 1 :] != shorter.shape:
        axis = next((n for n, size in enumerate(longer.shape) if size == 1 and n), axis)
    side = Side(context.trail(longer, axis), other=Trait(shorter, "ndim"))
    best = explain(context, side, "broadcast", extra_axis_fact(context, side.trail))
    other = ndim_fact(context, context.trail(shorter, "ndim"))
    is_reshaped = other.op is not None and bool(other.op.inputs) and not batches.collate_on(other.trail)
    first, second = (tensor.meta.shape_text for tensor in pair)
    title = f"{first} and {second} were broadcast to {result.shape_text} in {naming.place_name(context.op)}"
    rows = [row(context, t, t == longer, axis if t == longer else None) for t in pair]
    return build_finding(context, "shape", title, rows, best, other if is_reshaped else None)


@cause("shape/column-meets-row", Level.LIKELY, "broadcast", refines=True)
def column_meets_row(context: Context, side: Side, best: Candidate) -> Candidate | None:
    """An `(N, 1)` tensor met an `(N,)` one, so every element was paired with every other.

        F.mse_loss(model(x), y)

    Drop the dimension of size 1 with `squeeze(1)`.
    """
    assert side.other is not None
    found = with_step(
        context,
        best,
        steps.calling("squeeze", side.axis),
        f", so that both are {side.other.tensor.meta.shape_text}.",
        assumes=[meant("each element is to meet only its own partner")],
    )
    return found.noting(
        "Every element was paired with every other, and the result was reduced to one number."
    )
