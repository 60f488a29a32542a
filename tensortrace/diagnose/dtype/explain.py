"""The account of one side of a dtype fault."""

from __future__ import annotations

from tensortrace.diagnose.dtype import causes
from tensortrace.diagnose.dtype.origins import dtype_fact, dtype_trail, is_chosen, through_layers
from tensortrace.diagnose.engine import batches
from tensortrace.diagnose.engine.candidates import Candidate, Level, Side
from tensortrace.diagnose.engine.causes import explain
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.dtypes import HALVES, is_float
from tensortrace.lineage.operators.description import Role
from tensortrace.lineage.operators.traits import Trait
from tensortrace.lineage.records import (
    Version,
)
from tensortrace.support.discovery import import_modules

import_modules(causes)


def dtype_side(context: Context, tensor: Version, wanted: str, other: Version | None = None) -> Side:
    trail = dtype_trail(context, tensor, wanted)
    entry = batches.entry_on(trail, "dtype")
    if other and not (entry and entry.is_odd):
        trail = through_layers(context, trail)
    return Side(trail, wanted, other and Trait(other, "dtype"))


def explain_dtype(context: Context, side: Side) -> Candidate:
    found = explain(context, side, "dtype", dtype_fact(context, side.trail))
    entry = batches.entry_on(side.trail, "dtype")
    found = found.noting(entry.sentence()) if entry and entry.is_odd else found
    return found.cleared() if found.level < Level.CERTAIN and _is_cleared(context, side) else found


def _is_cleared(context: Context, side: Side) -> bool:
    if side.other is None:
        return False
    other = dtype_side(context, side.other.tensor, side.value, side.tensor).trail
    if is_float(side.value) != is_float(side.wanted):
        return is_float(side.value)  # Integers and complex numbers are what needs converting.
    if not is_float(side.value):
        return bool(side.value == "int64")
    weights = {tensor.meta.dtype for tensor in context.call.in_role(Role.WEIGHT)}
    if not context.is_weight(side.tensor) and not context.is_weight(side.other.tensor) and len(weights) == 1:
        return side.value in weights  # Of two inputs, that one is right which the layer takes.
    if is_chosen(context, side.trail):
        return True
    # float32 is what everything is unless somebody says otherwise, so it is wrong only beside such a choice.
    is_unseen_half = side.wanted in HALVES and (other.origin is None or other.origin.role == "preexisting")
    return side.value == "float32" and not (is_chosen(context, other) or is_unseen_half)
