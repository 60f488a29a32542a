"""The account of one side of a shape fault."""

from __future__ import annotations

from dataclasses import replace
from itertools import islice

from tensortrace.diagnose.engine import naming, size_history
from tensortrace.diagnose.engine.borrowed_sizes import size_borrowed_at_origin
from tensortrace.diagnose.engine.callers import (
    is_built_by_library,
    passed_through,
)
from tensortrace.diagnose.engine.candidates import Candidate, Level, Side
from tensortrace.diagnose.engine.causes import explain
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.shape import causes
from tensortrace.diagnose.shape.origins import (
    change_note,
    has_changed,
    is_as_before,
    is_batch_size,
    ndim_fact,
    sample_note,
    size_fact,
    size_notes,
)
from tensortrace.lineage.operators.description import Role
from tensortrace.lineage.operators.table import call_of
from tensortrace.lineage.records import Op
from tensortrace.support.discovery import import_modules

import_modules(causes)
_MOST_COMPARED = 20


def explain_shape(context: Context, side: Side) -> Candidate:
    if side.trail.start.property == "ndim":
        fact, about, notes = ndim_fact(context, side.trail), "ndim", [sample_note(side.trail)]
    else:
        side, taken = _through_shapes(context, side)
        fact, about, notes = size_fact(context, side.trail), "size", [taken, *size_notes(context, side.trail)]
    found = explain(context, side, about, fact)
    if found.level < Level.CERTAIN and _is_cleared(context, side, found):
        found = fact.cleared()
    return found.noting(*notes, change_note(context, side.trail.start))


def _through_shapes(context: Context, side: Side) -> tuple[Side, str]:
    """Go on to the tensor whose size a call read, if that went wrong. If not, the slip may be the reading."""
    if not (borrowed := size_borrowed_at_origin(context, side.trail)):
        return side, ""
    op, made = side.trail.hops[-1]
    note = (
        f"{naming.operation_name(op)} took the size {made.value} from {borrowed.text} at {op.site.location}."
    )
    longer = side.trail.continued_by(context.trail(*borrowed.trait))
    sources = [
        source
        for link in size_history.changes(context, longer)
        for source in size_history.made_by(link).sources
    ]
    was_right = any(source.size == side.wanted for source in sources)
    if not (was_right or sample_note(longer)):
        theirs = size_fact(context, context.trail(*borrowed.trait))
        return side, f"{note} That one: {theirs.text}{f', at {theirs.location}' if theirs.location else ''}."
    further, _ = _through_shapes(context, replace(side, trail=longer))
    return further, note


def _is_cleared(context: Context, side: Side, found: Candidate) -> bool:
    own, other = side.trail.start, side.other
    if other is None:
        return False
    if is_batch_size(context, own) or is_batch_size(context, other):
        return not is_batch_size(context, other) and (own.property == 0 or found.level < Level.LIKELY)
    is_unchanged = has_changed(context, other) and not has_changed(context, own)
    # A cause may show why code that suited the old size cannot suit the new one.
    if (
        is_unchanged
        and is_as_before(context, own.tensor)
        and (found.level < Level.LIKELY or context.is_weight(own.tensor))
    ):
        return True
    return own.property != "ndim" and is_settled_layer(context, side)


def is_settled_layer(context: Context, side: Side) -> bool:
    """A ready-made model's sizes are by design, as are those of a layer that was loaded or has worked."""
    built = side.trail.origin
    if (
        built is None
        or context.call.name == "load_state_dict"
        or context.call.in_role(Role.TARGET, Role.CLASSES)
    ):
        return False
    if not context.is_weight(side.tensor):
        return is_built_by_library(built) and context.is_inside_failing_call(side.trail.hops[0].op)
    earlier = (op for op in context.recent(frozenset({context.op.name})) if not op.error)
    alike = (t for op in earlier for t in call_of(op).in_role(Role.WEIGHT) if t.meta == side.tensor.meta)
    has_worked = any(context.trail(t, side.axis).origin == built for t in islice(alike, _MOST_COMPARED))
    return has_worked or _is_trained(context, side, built) or is_built_by_library(built)


def _is_trained(context: Context, side: Side, built: Op) -> bool:
    """A copy from a twin that the same line built, as a target network is, vouches for no size."""
    loads = (op for op, _ in side.trail.hops if passed_through(op, "load_state_dict"))
    sources = [context.trail(op.inputs[-1], side.axis).origin if op.inputs else None for op in loads]
    return any(op is None or op.site.location != built.site.location for op in sources)
