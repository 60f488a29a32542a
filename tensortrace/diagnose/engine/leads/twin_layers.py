"""The edit for a layer that is called in place of its numbered twin, as ``fc1`` is for ``fc2``."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import suppress

from tensortrace.diagnose.engine.assumptions import unused_layers
from tensortrace.diagnose.engine.candidates import Candidate
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import Argued
from tensortrace.diagnose.engine.proposals import shown_by
from tensortrace.lineage.records import Location, Shape
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import NoEdit, required

_NEXT_IN_LINE = Argued("It has the next number, takes the size that reaches it, and is called nowhere else.")
_DIGITS = "0123456789"


def weights_of(context: Context, layer: Code) -> list[Shape]:
    """Of the layer that is assigned to an attribute, last first."""
    file, first, last = layer.location.file, layer.statement.node.lineno, layer.statement.node.end_lineno
    made = context.recent(frozenset({"empty", "ones"}))
    own = (
        op for op in made if any(line.file == file and first <= line.line <= last for line in op.site.lines)
    )
    return [op.outputs[0].shape for op in own]


def calling_twin(context: Context, found: Candidate) -> Candidate:
    """``found`` is at the second call of a layer."""
    kind = context.op.site.module_type
    with suppress(NoEdit):
        unused = unused_layers(context, kind if "Norm" in kind else "")
        (called, twin), *others = required(list(_pairs(context, required(found.location), unused)))
        required(not others)
        given = (each for each in (context.clash or ())[:2] if each and not context.is_weight(each.tensor))
        takes = {size for shape in weights_of(context, twin)[-2:] for size in shape[:2]}
        fits = shown_by(any(each.value in takes for each in given), f"{twin.text} is the one meant")
        return found.fixed_by(f"call {twin.text}, which is built and never called.").proposing(
            _NEXT_IN_LINE, lambda program: [called.replaced(twin.text)], assumes=[fits]
        )
    return found


def _pairs(context: Context, line: Location, unused: list[Code]) -> Iterator[tuple[Code, Code]]:
    """Of two calls on one line, the outer one ran second."""
    calls = (each for each in context.program.on_line(line) if isinstance(each.node, ast.Call))
    called: dict[str, Code] = {}
    for call in calls:
        called.setdefault(call.at(call.node.func).text, call.at(call.node.func))
    for name, code in called.items():
        stem = name.rstrip(_DIGITS)
        following = f"{stem}{int(name[len(stem) :] or 1) + 1}"
        yield from ((code, layer) for layer in unused if layer.text == following)
