"""Follows a size that was read from another tensor's ``.shape``, and says how a line could read one."""

from __future__ import annotations

from dataclasses import replace

from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.trail import Trail
from tensortrace.lineage.axes.size_reads import Borrowed
from tensortrace.lineage.operators.traits import Trait
from tensortrace.lineage.records import Op


def size_borrowed_at_origin(context: Context, trail: Trail) -> Borrowed | None:
    if trail.origin is None or trail.origin.site.via:
        return None
    op, (_, axis) = trail.hops[-1]
    return context.window.borrowed(op).get(int(axis))


def size_in_reach(context: Context, op: Op, size: Trait) -> str:
    """Such as ``x.size(0)``: how an operation's line can read a size, from any tensor that has it."""
    layouts, names = context.layouts, context.names
    wanted = layouts.of(size.tensor)[int(size.property)]
    for tensor, name in names.around(op):
        if name.isidentifier() and names.tensor_named(op, name) == tensor:
            for axis, dimension in enumerate(layouts.of(tensor)):
                if dimension.size == size.value and layouts.are_one(dimension, wanted):
                    return f"{name}.size({axis})"
    return ""


def size_at_call(context: Context, op: Op, size: Trait) -> str:
    """The same, for the line that called the function in which an operation ran."""
    if not op.site.callers:
        return ""
    caller = replace(op.site, location=op.site.callers[0], callers=op.site.callers[1:], expression="")
    return size_in_reach(context, replace(op, site=caller), size)
