"""Traces a dimension of length 0 to the filter or slice that emptied it."""

from __future__ import annotations

from tensortrace.diagnose.engine import batches, naming
from tensortrace.diagnose.engine.answer import build_finding
from tensortrace.diagnose.engine.candidates import Candidate, Side, candidate_at
from tensortrace.diagnose.engine.causes import explain
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.operand_names import row
from tensortrace.diagnose.engine.origins import (
    not_own,
)
from tensortrace.diagnose.shape import causes
from tensortrace.lineage.findings import Finding
from tensortrace.lineage.operators.table import find_clash
from tensortrace.lineage.records import (
    Version,
)
from tensortrace.support.discovery import import_modules

import_modules(causes)


def diagnose_empty(context: Context) -> Finding | None:
    # cat ignores a tensor of shape (0,), so one there is not the cause.
    tensors = [
        t for t in context.inputs if 0 in t.shape and not (context.call.name == "cat" and t.shape == (0,))
    ]
    if clash := find_clash(context.call):
        if clash.second and clash.first.property != "ndim" and clash.first.value and clash.second.value:
            return None  # These sizes would differ with any number of rows.
        tensors = [t for t in tensors if t in (clash.first.tensor, clash.second and clash.second.tensor)]
    if not tensors and context.call.name == "_pack_padded_sequence" and context.call.input.shape:
        padding = context.trail(context.call.input, 0).origin
        tensors = [t for t in padding.inputs if 0 in t.shape] if padding else []
    if not tensors:
        return None
    tensor = tensors[0]
    shown = context.inputs[:3] if tensor in context.inputs[:3] else [tensor]
    rows = [row(context, t, t == tensor, t.shape.index(0) if t == tensor else None) for t in shown]
    title = f"{naming.place_name(context.op)} got an empty tensor"
    return build_finding(context, "empty", title, rows, explain_empty(context, tensor))


def explain_empty(context: Context, tensor: Version) -> Candidate:
    trail = context.trail(tensor, tensor.shape.index(0))
    entry, fact = batches.entry_on(trail, "shape"), not_own(context, trail, "the length 0")
    if line := batches.sample_line(trail, "shape"):
        fact = Candidate(trail, "The sample is empty here", trail.hops[-1].op, line.location)
    elif fact is None:
        op = trail.hops[-1].op
        fact = candidate_at(
            trail, op, f"The length became 0{naming.within(op)}, in {naming.operation_name(op)}"
        )
    found = explain(context, Side(trail), "empty", fact)
    return found.noting(entry.sentence()) if entry and 0 in (entry.sample.meta.shape or ()) else found
