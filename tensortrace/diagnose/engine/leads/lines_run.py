"""The user's lines that had a part in the failure."""

from __future__ import annotations

from contextlib import suppress
from itertools import islice

from tensortrace.diagnose.engine.callers import passed_through
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.holders import holders
from tensortrace.lineage.axes.size_reads import within_program
from tensortrace.lineage.operators.description import Role
from tensortrace.lineage.operators.table import call_of
from tensortrace.lineage.records import Location, Op, Version
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import NoEdit

_MOST_LAYERS = 40
_MOST_TABLES = 4


def lines_run(context: Context) -> dict[Location, Op]:
    """Those that computed the operands, in the order in which they first ran, each with its last call."""
    ops = sorted((*context.window.ancestors.values(), context.op), key=lambda op: op.id)
    return {line: op for op in ops for line in reversed(within_program(op.site.lines))}


def lines_that_built(context: Context) -> dict[Location, Op]:
    """Those that built the layers on the way, nearest first, with the calls that led to them."""
    ops = (context.window.last, *context.window.ancestors.values())
    layers = {weight: op for op in ops if (weight := _weight_of(op))}
    found: dict[Location, Op] = {}
    builders = [builder_of(context, op) for op in islice(layers.values(), _MOST_LAYERS)]
    # The block that failed may keep a size for its forward, and have run none of its layers yet.
    constructor = f"{context.op.site.module_type}.__init__"
    made = (op for op in context.recent(frozenset({"empty"})) if op.site.location)
    own = islice((op for op in made if op.site.lines[0].function == constructor), 1)
    for op in filter(None, (*builders, *own)):
        for line in within_program(op.site.lines):
            found.setdefault(line, op)
    return found


def datasets_behind(context: Context) -> list[tuple[Code, Op]]:
    """Each ``TensorDataset(...)`` on the way, with a call that took a row. Building it leaves no record."""
    found: dict[Code, Op] = {}
    ops = (op for op in context.window.ancestors.values() if op.name == "getitem")
    rows = {op.inputs[0]: op for op in ops if passed_through(op, "TensorDataset")}
    for whole, op in islice(rows.items(), _MOST_TABLES):
        with suppress(NoEdit):
            uses = (use for each in holders(context, whole) for use in context.program.readers(each))
            around = (code for use in uses for code in use.outward_in_scope())
            found |= {code: op for code in around if code.called == "TensorDataset"}
    return list(found.items())


def builder_of(context: Context, layer: Op) -> Op | None:
    """The operation that made the weight of a layer's call."""
    weight = _weight_of(layer)
    made = context.trail(weight, 0).origin if weight else None
    return made if made and made.role == "operator" else None


def has_served_another_line(context: Context) -> bool:
    """Whether the failing layer was called on the way, from another line."""
    built = builder_of(context, context.window.last)
    earlier = (op for op in context.window.ancestors.values() if op.name == context.window.last.name)
    return built is not None and any(
        op.site.location != context.location and builder_of(context, op) == built for op in earlier
    )


def _weight_of(layer: Op) -> Version | None:
    return next((weight for weight in call_of(layer).in_role(Role.WEIGHT)[:1] if weight.shape), None)
