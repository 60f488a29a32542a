"""Whether the order of a call's arguments can bear on the fault. Some calls look crossed, and are right."""

from __future__ import annotations

from tensortrace.diagnose.engine import size_history
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.leads.lines_run import builder_of
from tensortrace.diagnose.engine.trail import Trail
from tensortrace.lineage.axes.window import data_of
from tensortrace.lineage.operators import families
from tensortrace.lineage.records import Location, Op, Version

_IN_ANY_ORDER = families.JOINS | families.BROADCASTING | families.POINTWISE_LOSSES


def can_bear_on_fault(context: Context, trail: Trail, line: Location) -> bool:
    """``trail`` is that of one side of the fault, and ``line`` calls a function or builds a layer."""
    if trail.start.property == "device":
        return False
    sides = [context.trail(*each) for each in (context.clash or ())[:2] if each] or [trail]
    under = [op for op in (*context.window.ancestors.values(), context.op) if line in op.site.lines]
    if not any(op.site.modules or op is context.op for op in under) and _builds_layers(context, line):
        # Its layers get their sizes from the same arguments, so they would still clash with one another.
        return context.clash is not None and sum(_is_sized_at(context, side, line) for side in sides) == 1
    if not any(line in op.site.lines for op in (context.op, *_ops_on(context, sides))):
        return False
    given = _passed_in(context, under, line)
    if len(given) > 1 and len({(tensor.shape, tensor.meta.dtype) for tensor in given}) == 1:
        return False
    is_between_them = len(given) > 1 and given == set(context.inputs)
    return not (is_between_them and context.op.name in _IN_ANY_ORDER)


def _builds_layers(context: Context, line: Location) -> bool:
    builders = (builder_of(context, op) for op in (*context.window.ancestors.values(), context.window.last))
    return any(op and line in op.site.lines for op in builders)


def _is_sized_at(context: Context, side: Trail, line: Location) -> bool:
    if side.start.property == "ndim":
        return False
    setters = [op for link in size_history.changes(context, side) if (op := link.origin)]
    setters += [] if context.clash and context.clash.second else [context.window.last]
    return any(line in (builder_of(context, op) or op).site.lines for op in setters)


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
