"""Whether the order of a call's arguments can bear on the fault. Some calls look crossed, and are right."""

from __future__ import annotations

import re

from tensortrace.diagnose.engine import size_history
from tensortrace.diagnose.engine.callers import builds_layer
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.leads.lines_run import builder_of
from tensortrace.diagnose.engine.trail import Trail
from tensortrace.lineage.axes.window import data_of
from tensortrace.lineage.operators import families
from tensortrace.lineage.records import Location, Op, Version

_IN_ANY_ORDER = families.JOINS | families.BROADCASTING | families.POINTWISE_LOSSES
_OF_WINDOW = re.compile("kernel|stride|pad|dilation", re.IGNORECASE)


def can_bear_on_fault(context: Context, trail: Trail, line: Location, names: str) -> bool:
    """``trail`` is that of one side of the fault. The call on ``line`` has arguments with these ``names``."""
    if trail.start.property == "device":
        return False
    if not context.clash and (made := _maker(context, trail)) and line in made.site.lines:
        return True
    sides = [context.trail(*each) for each in (context.clash or ())[:2] if each] or [trail]
    under = [op for op in (*context.window.ancestors.values(), context.op) if line in op.site.lines]
    if not any(op.site.modules or op is context.op for op in under) and _builds_layers(context, line):
        # Its layers get their sizes from the same arguments, so they would still clash with one another.
        own = [side for side in sides if _is_sized_at(context, side, line)] if context.clash else []
        is_of_window = bool(_OF_WINDOW.search(names))
        return len(own) == 1 and (is_of_window or _has_the_other_size(context, sides, own[0], line))
    if not any(line in op.site.lines for op in (context.op, *_ops_on(context, sides))):
        return False
    given = _passed_in(context, under, line)
    if len(given) > 1 and len({(tensor.shape, tensor.meta.dtype) for tensor in given}) == 1:
        return False
    takers = (op for op in under if not given.isdisjoint(op.inputs))
    return len(given) < 2 or not all(op.name in _IN_ANY_ORDER and given <= set(op.inputs) for op in takers)


def _maker(context: Context, trail: Trail) -> Op | None:
    """Of the table that an index missed, or of a tensor that has the wrong dtype."""
    if context.op.name == "embedding":
        return builder_of(context, context.op)
    made = trail.origin if trail.hops else None
    return made if made and not builds_layer(made) else None


def _builds_layers(context: Context, line: Location) -> bool:
    builders = (builder_of(context, op) for op in (*context.window.ancestors.values(), context.window.last))
    return any(op and line in op.site.lines for op in builders)


def _is_sized_at(context: Context, side: Trail, line: Location) -> bool:
    if side.start.property == "ndim":
        return False
    setters = [op for link in size_history.changes(context, side) if (op := link.origin)]
    setters += [] if context.clash and context.clash.second else [context.window.last]
    return any(line in (builder_of(context, op) or op).site.lines for op in setters)


def _has_the_other_size(context: Context, sides: list[Trail], own: Trail, line: Location) -> bool:
    """The size that a swap would bring in must have gone somewhere else in those layers."""
    wanted = next((side.start.value for side in sides if side is not own), None)
    made = (op for op in context.recent(frozenset({"empty"})) if line in op.site.lines)
    is_plain = wanted is not None and all(
        size_history.made_by(side).how not in ("product", "sum") for side in sides
    )
    return not is_plain or any(wanted in op.outputs[0].shape for op in made)


def _ops_on(context: Context, sides: list[Trail]) -> list[Op]:
    is_size = isinstance(sides[0].start.property, int)
    whole = (size_history.changes(context, side)[-1] if is_size else side for side in sides)
    return [hop.op for trail in whole for hop in trail.hops]


def _passed_in(context: Context, under: list[Op], line: Location) -> set[Version]:
    makers = {tensor: context.ops.get(tensor.op) for op in under for tensor in data_of(op)}
    return {
        tensor
        for tensor, maker in makers.items()
        if not maker or maker.role == "preexisting" or line not in maker.site.lines
    }
