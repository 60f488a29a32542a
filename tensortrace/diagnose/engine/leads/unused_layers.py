"""A layer that the program built, and then went past."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from tensortrace.diagnose.engine import size_history
from tensortrace.diagnose.engine.assumptions import unused_layers
from tensortrace.diagnose.engine.candidates import Candidate, Level, Side, lead_at
from tensortrace.diagnose.engine.causes import cause
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.leads.lines_run import has_served_another_line, lines_run
from tensortrace.diagnose.engine.leads.twin_layers import calling_twin, weights_of
from tensortrace.diagnose.engine.signs import Sign, holding
from tensortrace.lineage.axes.meanings import Meaning
from tensortrace.lineage.axes.window import data_of
from tensortrace.lineage.records import Location, Op, Shape
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import NoEdit


class _Place(NamedTuple):
    lines: list[tuple[Op, Location]]
    earliest: Location | None
    """The first line after the layers that were built before it."""
    is_twice: bool = False
    """Whether a twin ran twice, once in its place."""


@cause("run/layer-never-called", Level.LIKELY, "lead")
def layer_never_called(context: Context, side: Side) -> Candidate | None:
    """A layer is built and never called, and the tensor goes past the place where it would be.

        self.first, self.second, self.head = nn.Linear(4, 8), nn.Linear(8, 6), nn.Linear(6, 2)
        self.head(self.first(x))

    Call it. Resizing another layer would hide that it is missing.
    """
    with suppress(NoEdit):
        if found := _norm_called_twice(context, side):
            return found
        for layer in unused_layers(context):
            weights = weights_of(context, layer)
            is_built = bool(weights) or not any(
                isinstance(each.node, ast.If) for each in layer.outward_in_scope()
            )
            is_fitting = _would_help(context, layer, weights)
            if context.clash and _keeps_sizes(layer, weights):
                continue
            if is_built and (place := _place_for(context, layer, weights if is_fitting else [])):
                lines, earliest, is_twice = place
                text = f"{layer.text} is built at {layer.location} and never called. It would belong here"
                signs = holding(
                    {
                        Sign.SKIPS_LAYER: True,
                        Sign.SKIPS_FITTING_LAYER: is_fitting or is_twice,
                        Sign.SKIPS_BRIDGING_LAYER: _bridges(context, weights),
                    }
                )
                fix = f"call {layer.text}, if it is meant to be used."
                texts = (
                    f"{text}, or as early as {earliest}" if earliest not in (None, line) else text
                    for _, line in lines
                )
                first, *others = (
                    lead_at(side.trail, *each, said, *signs).fixed_by(fix)
                    for each, said in zip(lines, texts, strict=True)
                )
                return calling_twin(context, first) if is_twice else first.or_else(*others)
    return None


def _norm_called_twice(context: Context, side: Side) -> Candidate | None:
    """A norm keeps every size, so an unused one matters only beside a twin that runs in its place."""
    kind = context.op.site.module_type
    if not ("Norm" in kind and has_served_another_line(context) and (unused := unused_layers(context, kind))):
        return None
    text = f"This calls a {kind} for the second time, and {unused[0].text} is never called"
    signs = Sign.SKIPS_LAYER, Sign.SKIPS_FITTING_LAYER
    found = lead_at(side.trail, context.op, context.location, text, *signs)
    return calling_twin(context, found.fixed_by(f"call {unused[0].text}, if that is the one meant."))


def _keeps_sizes(layer: Code, weights: Sequence[Shape]) -> bool:
    """Calling such a layer would mend no clash of sizes."""
    if not weights:
        return bool(re.search("Dropout|ReLU|GELU|Tanh|Sigmoid|Softmax", layer.statement.text))
    return all(
        len(set(shape)) <= 1 and len(shape) <= 2 + ("Bilinear" in layer.statement.text) for shape in weights
    )


def _would_help(context: Context, layer: Code, weights: Sequence[Shape]) -> bool:
    """Whether it has a size that clashed, or a factor of one, or else is of a sort that changes sizes."""
    axes = [each for each in (context.clash or ())[:2] if each and each.property != "ndim"]
    if not weights:
        is_of_sides = any(
            context.meaning(each) in (Meaning.SPACE, Meaning.STEPS)
            or size_history.made_by(context.trail(*each)).how == "product"
            for each in axes
        )
        return bool(re.search("Pool|Flatten|Upsample" if is_of_sides else "Flatten", layer.statement.text))
    sides = [context.trail(*each) for each in axes]
    factors = (factor.size for side in sides for factor in size_history.made_by(side).sources)
    sizes = {*(side.start.value for side in sides), *factors, context.clash and context.clash.wanted}
    return any(sizes & set(shape) for shape in weights)


def _bridges(context: Context, weights: Sequence[Shape]) -> bool:
    """Whether it takes the one size that clashed, and gives the other."""
    clash, matrices = context.clash, [shape for shape in weights if len(shape) > 1]
    if not (clash and matrices):
        return False
    sides = {clash.first.value, clash.second.value if clash.second else clash.wanted}
    return sides in ({matrices[0][1], matrices[-1][0]}, {matrices[0][0], matrices[-1][1]})


def _would_take(context: Context, line: Location, weights: Sequence[Shape]) -> bool:
    """Whether the layer is a Linear or a convolution that could take what the line starts from."""
    ops = (op for op in (*context.window.ops.values(), context.op) if line in op.site.lines)
    given = next((tensor for op in ops for tensor in data_of(op)), None)
    first = next((shape for shape in weights if len(shape) > 1), None)
    return bool(given and first and first[1:2] == (given.shape[1:2] if first[2:] else given.shape[-1:]))


def _stem(name: str) -> str:
    return name.rstrip("0123456789")


def _called_on(context: Context, line: Location) -> set[str]:
    return {call.at(call.node.func).text for call in context.program.statement(line).inside(ast.Call)}


def _place_for(context: Context, layer: Code, weights: Sequence[Shape]) -> _Place | None:
    """People build layers in the order in which they call them.

    Where the lines between two layers leave the sizes alone, it may belong at either end of them.
    """
    built = (each for each in layer.scope.inside(ast.Attribute) if isinstance(each.node.ctx, ast.Store))
    order = [each.text for each in sorted(built, key=lambda each: each.node.lineno)]
    earlier, later = order[: order.index(layer.text)], order[order.index(layer.text) + 1 :]
    owner = layer.location.function.rpartition(".")[0]
    own = ((op, line) for line, op in lines_run(context).items() if line.function.startswith(f"{owner}."))
    run = [(op, line) for op, line in own if line.function != layer.location.function]
    # One of a numbered series belongs in the function that calls the others.
    series = {name for name in (*earlier[-1:], *later[:1]) if _stem(name) == _stem(layer.text)}
    if functions := {line.function for _, line in run if series & _called_on(context, line)}:
        run = [(op, line) for op, line in run if line.function in functions]
    calls = [_called_on(context, line) for _, line in run]
    for name in earlier[-1:]:
        places = [n for n, called in enumerate(calls) if name in called]
        if places[1:] and _stem(name) == _stem(layer.text):
            return _Place([run[places[-1]]], None, is_twice=True)
    after_last = next((n for n, called in enumerate(calls) if called & set(earlier[-1:])), 0)
    ends = (n for n in range(after_last, len(run)) if calls[n] & set(later[:1]))
    end = next(ends, len(run) - 1)
    before = [n for n, called in enumerate(calls[: end + 1]) if called & set(earlier)]
    start = min(before[-1] + 1, end) if before else 0
    if taking := [n for n in range(start, end + 1) if _would_take(context, run[n][1], weights)]:
        return _Place([run[n] for n in dict.fromkeys((taking[0], taking[-1]))], run[start][1])
    # Ahead of the line that gave the tensor its clashing size, the layer would not have fitted.
    sized = context.trail(*context.clash.first).origin if context.clash and weights else None
    after = (n for n in range(start, end + 1) if sized is None or run[n][0].id > sized.id)
    return _Place([run[next(after, end)]], run[start][1]) if run else None
