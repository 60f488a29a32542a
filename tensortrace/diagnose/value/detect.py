"""A value that an operator refused. It follows the value, where the other families follow metadata."""

from __future__ import annotations

from dataclasses import replace

from tensortrace.diagnose.engine import naming
from tensortrace.diagnose.engine.answer import build_finding
from tensortrace.diagnose.engine.candidates import Candidate, doubted
from tensortrace.diagnose.engine.causes import explain
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.operand_names import row
from tensortrace.diagnose.engine.trail import Hop, Trail
from tensortrace.diagnose.value import causes
from tensortrace.diagnose.value.bad_value import (
    BadValue,
    allowed,
    at_entry,
    entry_line,
    sample_note,
    values_line,
)
from tensortrace.diagnose.value.limits import size_line
from tensortrace.diagnose.value.nan import diagnose_nan
from tensortrace.lineage.evidence import ValueEvidence
from tensortrace.lineage.findings import Clue, Finding
from tensortrace.lineage.operators.traits import Trait
from tensortrace.support.discovery import import_modules

import_modules(causes)

_NOUNS = {"class": "label", "row": "index", "position": "index"}


def diagnose_value(context: Context) -> Finding | None:
    found = context.failure.values
    op = context.ops.get(found.op) if found else None
    if found is None or op is None:
        return None
    raised, context = (
        context.op,
        context if op.id == context.op.id else Context(context.history, op, context.failure),
    )
    side, limit = BadValue(_trail(context, found), found=found), found.limit
    place = str(op.kwargs["test"]) if op.name == "check" else naming.place_name(op)
    if found.spread.value == "nan":
        return diagnose_nan(context, side, place)
    best = explain(context, side, f"value of {limit.use}", _facts(context, side))
    best = _with_writes(context, side, best)
    rows = [row(context, limit.tensor, odd=best.op is None or best.op is side.trail.origin)]
    rows += [row(context, limit.table, not rows[0].odd, limit.axis)] if limit.table else []
    line = entry_line(context, side)
    if (
        best.code
        and not (rows[0].odd or best.rivals)
        and line not in (None, best.location)
        and limit.use in ("class", "row")
    ):
        clue = Clue("The values come from here", line, side.trail.hops[-1].op.node)
        best = best if best.clues else replace(best, clues=(clue,))
    if op.id != raised.id:
        text = "A GPU reports late: the error surfaced here, and this line is not its cause"
        best = best.showing(text, raised) if raised.site.location != op.site.location else best
    title = (
        f"{place} takes {allowed(limit)}, and got the {_NOUNS.get(limit.use, 'value')} {found.spread.value}"
    )
    rows = rows if best.code else [replace(each, odd=False) for each in rows]
    return build_finding(context, "value", title, rows, best.noting(sample_note(side)))


def _with_writes(context: Context, side: BadValue, best: Candidate) -> Candidate:
    """The line that made the tensor is not proved, if another view has written to it since."""
    writes = {op.site.location: op for op in map(context.ops.get, side.found.suspects) if op}
    writes.pop(best.location, None)
    if not (writes or side.found.has_lost_write) or best.location != entry_line(context, side):
        return best
    if side.found.has_lost_write and best.location:
        best = best.noting("It has been written to since, too long ago for that line to be on record.")
    text = f"This write through another view can have put the {side.found.spread.value} there"
    return doubted(best, *(Candidate(side.trail, text, op, line) for line, op in writes.items()))


def _trail(context: Context, found: ValueEvidence) -> Trail:
    ops = [context.ops.get(tensor.op) for tensor in found.path]
    hops = tuple(Hop(op, Trait(tensor, "dtype")) for op, tensor in zip(ops, found.path, strict=True) if op)
    is_complete = bool(hops) and len(hops) == len(ops) and hops[-1].op.role != "gap"
    return Trail(Trait(found.limit.tensor, "dtype"), hops, is_complete)


def _facts(context: Context, side: BadValue) -> Candidate:
    limit = side.found.limit
    if limit.table is None or (side.number < 0 and limit.use != "position"):
        return at_entry(context, side, f"The values{side.among} run {side.span}")
    values, size = values_line(context, side), size_line(context, side)
    if size is None:
        return doubted(values) if values.location else values
    # A dimension that has shrunk to 1 is seldom meant to be indexed.
    return doubted(size, values) if side.size == 1 or not values.location else doubted(values, size)
