"""What every picture calls an operation, its module and the axes of its results."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import groupby

from tensortrace.lineage.axes.reader import axes_by_node
from tensortrace.lineage.findings import Finding
from tensortrace.lineage.history import History
from tensortrace.lineage.records import Op
from tensortrace.render.overview import is_upkeep

_MOST_READ_FOR_AXES = 500
_FEWEST_REPEATS = 3


def call_name(model: str, path: str) -> str:
    """A module as its model's code names it: ``layers[2].linear1``, or ``model[0]``."""
    name = ".".join(filter(None, (model, path))) if not path or path[0].isdigit() else path
    return re.sub(r"\.(\d+)(?=\.|$)", r"[\1]", name)


def step_name(op: Op) -> str:
    """The operators of an optimizer or of a constructor mean nothing to their user, nor does a ``check``."""
    call = op.site.via[0] if op.site.via else ""
    if op.name == "check" and call:
        return call.removesuffix(".forward")
    is_inner = is_upkeep(op) and call.endswith((".step", ".__init__"))
    return call.removesuffix(".__init__") if is_inner else op.name


def without_repeats(path: Sequence[Op], marked: Collection[int]) -> list[Op]:
    """The turns of a loop through one expression become one operation, with their count in its name."""
    steps: list[Op] = []
    for _, alike in groupby(path, lambda op: op.id if op.id in marked else (op.name, op.site)):
        first, *rest = alike
        if len(rest) + 1 < _FEWEST_REPEATS or is_upkeep(first):
            steps += [first, *rest]
        else:
            name = f"{first.name} \N{MULTIPLICATION SIGN}{len(rest) + 1:,}"
            steps.append(replace(rest[-1], name=name, args=first.args, kwargs=first.kwargs))
    return steps


def axes_of(history: History, drawn: Iterable[Op], finding: Finding | None) -> dict[str, tuple[str, ...]]:
    """By node. What an axis is often shows only before the drawn operations, at the batch."""
    makers = {version.op for op in drawn for version in op.outputs}
    read = history.ancestors(sorted(makers), len(makers) + _MOST_READ_FOR_AXES)
    axes = axes_by_node(read[op_id] for op_id in sorted(read))
    return axes | {
        row.node: row.axes for row in (finding.operands if finding else ()) if row.node and row.axes
    }
