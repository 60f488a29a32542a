"""Finds the operation that changed a size from the one that is wanted."""

from __future__ import annotations

from tensortrace.diagnose.engine import naming, size_history
from tensortrace.diagnose.engine.callers import (
    is_optimizer_step,
)
from tensortrace.diagnose.engine.candidates import Candidate, Side, candidate_at
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.origins import (
    is_out_of_reach,
)
from tensortrace.diagnose.engine.trail import Trail
from tensortrace.diagnose.shape.origins import is_batching
from tensortrace.lineage.operators import families


def change_from_wanted(context: Context, side: Side) -> Trail | None:
    """The trail to the operation that changed the size from the wanted one."""
    chain = size_history.changes(context, side.trail)
    # Past a product, a factor that once had the wanted size is a coincidence.
    products = (n for n, trail in enumerate(chain) if size_history.made_by(trail).how == "product")
    meets_layer = any(map(context.is_weight, context.inputs))
    for trail in chain[: next(products, len(chain))]:
        how, sources = size_history.made_by(trail)
        main = max(sources, key=lambda source: source.size or 0, default=None)
        if main is None or main.size != side.wanted or is_batching(trail):
            continue
        op = trail.hops[-1].op
        is_layers_width = context.is_weight(main.tensor, op) or op.name in families.RECURRENT
        # A layer is built for the width that reaches it, so after a cat the layer is the likelier slip.
        is_widened = how == "sum" and meets_layer and not is_optimizer_step(context.op)
        if not (is_out_of_reach(context, op) or is_layers_width or is_widened):
            return trail
    return None


def changed_there(side: Side, trail: Trail) -> Candidate:
    op, trait = trail.hops[-1]
    text = (
        f"{naming.operation_name(op)} changed the size from {side.wanted} to {trait.value}{naming.within(op)}"
    )
    return candidate_at(trail, op, text)
