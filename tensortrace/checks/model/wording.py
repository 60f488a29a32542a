"""Turns steps into the names, lines and lineage of a finding."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from torch import nn

from tensortrace.checks.model.steps import Step
from tensortrace.checks.model.subject import Subject
from tensortrace.checks.recording import maker_of, path_through
from tensortrace.diagnose.engine import naming
from tensortrace.lineage.findings import Clue, Finding, Kind, Operand
from tensortrace.lineage.graph import tensor_name
from tensortrace.lineage.operators.families import family
from tensortrace.lineage.records import Location


def layer_name(subject: Subject, step: Step) -> str:
    """The innermost module that was running, or nothing."""
    op = maker_of(step.version)
    if op is None or not op.site.module_type:
        return ""
    return (
        subject.name_of(op.site.module)
        if isinstance(subject.model, nn.Module)
        else naming.module_name(op.site)
    )


def spoken(subject: Subject, step: Step) -> str:
    """Such as ``softmax``, or ``LSTM model.rnn`` for an operation inside a library's layer."""
    op = maker_of(step.version)
    if op is None:
        return family(step.name)
    name = naming.operation_name(op)
    if op.site.module_type and any(entry.endswith(".forward") for entry in op.site.via):
        layer = " ".join(dict.fromkeys([op.site.module_type, layer_name(subject, step)]))
        name = f"{name} in {layer}" if step.library else layer
    return f"{name} ({step.library})" if step.library else name


def line(subject: Subject, step: Step | None) -> Location | None:
    """A model that is all library code has no line of the user's but the one that asked."""
    return (step.location or subject.asked_at) if step else None


def clue(subject: Subject, step: Step, text: str) -> Clue:
    return Clue(text, line(subject, step), f"op{step.version.op}" if step.version else None)


def operand_rows(source: Step | None, reader: Step | None, dim: int) -> tuple[Operand, ...]:
    """The tensor that a leaking step is given, with the axis marked."""
    if source is None or source.version is None or reader is None:
        return ()
    op = maker_of(source.version)
    name = (
        source.name if source.follows_input and not source.parents else op and tensor_name(source.version, op)
    )
    name = name or f"the input of {family(reader.name)}"
    return (Operand(name, source.version.meta, source.version.node, dimension=dim),)


def finding_along(
    subject: Subject, way: Sequence[Step], kind: Kind, code: str, title: str, **parts: Any
) -> Finding:
    """``way`` leads from the step at which the fault entered to the one at which it shows."""
    path = path_through([step.version for step in way if step.version and maker_of(step.version)])
    parts.setdefault("origin", line(subject, way[0]) if way else None)
    return Finding(
        kind,
        "warning",
        title,
        subject.asked_at,
        path=path,
        node=path[-1] if path else None,
        code=f"{kind}/{code}",
        **parts,
    )
