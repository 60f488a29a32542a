"""A tensor or a layer that the program made, and then went past."""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import chain, islice
from typing import TypeAlias

from tensortrace.diagnose.engine import size_history
from tensortrace.diagnose.engine.assumptions import unused_layers
from tensortrace.diagnose.engine.callers import builds_layer
from tensortrace.diagnose.engine.candidates import Candidate, Level, Side, lead_at
from tensortrace.diagnose.engine.causes import cause
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import Substitute
from tensortrace.diagnose.engine.handovers import Handover, code_at, passings
from tensortrace.diagnose.engine.holders import holders
from tensortrace.diagnose.engine.leads.lines_run import has_served_another_line, lines_run
from tensortrace.diagnose.engine.leads.twin_layers import calling_twin, weights_of
from tensortrace.diagnose.engine.operands import fits, with_operands
from tensortrace.diagnose.engine.signs import Sign, holding
from tensortrace.diagnose.engine.trials import would_fit
from tensortrace.lineage.axes.meanings import Meaning
from tensortrace.lineage.axes.window import data_of
from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.dtypes import misfit_of
from tensortrace.lineage.records import Location, Op, Shape, Version
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import Change, NoEdit, required
from tensortrace.syntax.program import Program

_MOST_UNREAD = 12
_MOST_TRIED = 12
_Line: TypeAlias = tuple[Op, Location]


def _next_on_way(context: Context, made: Op, variable: Code) -> tuple[Op, Location] | None:
    """The first line that can have taken another variable in this one's place."""
    here, last = variable.location, variable.statement.node.end_lineno
    takers = []
    for op in sorted((*context.window.ancestors.values(), context.op), key=lambda op: op.id):
        own = (line for line in op.site.lines if (line.file, line.function) == (here.file, here.function))
        line = next(own, None)
        if line and op.id > made.id and line.line > last:
            makers = filter(None, (context.ops.get(tensor.op) for tensor in data_of(op)))
            if any(line not in maker.site.lines for maker in makers):
                takers.append((op, line))
    later = (each.statement for each in context.program.bindings(variable, variable.text))
    if again := min((each for each in later if each.node.lineno > last), key=_last_line, default=None):
        # Past the line that assigns the name again, no code can mean this value.
        before = [each for each in takers if each[1].line <= _last_line(again)]
        # That line may have run no operation, as a dropout that is switched off does.
        reading = (op for op, line in takers if variable.text in context.program.statement(line).names_read)
        takers = before or [(op, again.location) for op in islice(reading, 1)]
    is_doubled = len(context.op.inputs) == 2 and len(context.inputs) == 1
    doubled = (each for each in takers if is_doubled and each[0].id == context.op.id)
    # The variable that stands in has a use of its own too.
    shares = cache(partial(_shares, context))
    likely = (each for each in takers if each[0].name not in families.MOVES and shares(each[1]))
    fitting = (each for each in takers[-_MOST_TRIED:] if _stood_in_for(context, made.outputs[0], each[0]))
    return next(chain(doubled, fitting, likely, takers), None)


def _last_line(statement: Code) -> int:
    return int(statement.node.end_lineno)


def _stood_in_for(context: Context, unread: Version, taker: Op) -> list[Version]:
    """The call's tensors that have another use, and in whose place the unread one would mend the failure."""
    shared = (tensor for tensor in dict.fromkeys(data_of(taker)) if context.window.readers(tensor)[1:])
    if context.clash is None:
        is_failing = taker.id == context.op.id and misfit_of(context.call)
        return [each for each in shared if is_failing and fits(with_operands(context.call, {each: unread}))]
    return [
        each for each in shared if would_fit(context, [Substitute({each: unread}, taker)], by_message=False)
    ]


def _using(
    context: Context, found: Candidate, variable: Code, unread: Version, replaced: Version
) -> Candidate:
    """With the edit that names the variable, where the line reads the other tensor or passes it on."""
    handover = Handover(replaced, required(found.op))
    reads = [each.argument for each in passings(context, handover) if each.line == found.location]
    caller = found.location if reads else None

    def write(program: Program) -> list[Change]:
        read, *others = reads or code_at(program, context, handover)
        required(not others and isinstance(read.node, ast.Name) and read.scope == variable.scope)
        between = range(variable.node.lineno + 1, read.statement.node.lineno)
        required(not any(each.node.lineno in between for each in program.bindings(read, variable.text)))
        return [read.replaced(variable.text)]

    effect = Substitute({replaced: unread}, None if caller else found.op, caller)
    return found.proposing(effect, write, reading=f"{variable.text} is the tensor meant")


def _shares(context: Context, line: Location) -> bool:
    """Whether the line takes a variable of its function that is read more than once."""
    program, statement = context.program, context.program.statement(line)
    reads = (name for name in statement.inside(ast.Name) if name.is_read and name.text != "self")
    definitions = (each for name in reads for each in program.definitions(name) or ())
    own = (each for each in definitions if isinstance(each.node, ast.Name | ast.arg))
    return any(each.scope == statement.scope and program.readers(each)[1:] for each in own)


def _has_wanted_size(context: Context, tensor: Version) -> bool:
    """Whether it has what either side of the clash has, in one dimension or once it is flattened."""
    clash, shape = context.clash, [size or 0 for size in tensor.shape]
    if clash is None:
        return (misfit := misfit_of(context.call)) is not None and misfit[1] == tensor.meta.dtype
    sides = {clash.wanted, clash.first.value, clash.second and clash.second.value}
    return not sides.isdisjoint(
        [len(shape)] if clash.first.property == "ndim" else [*shape, math.prod(shape[1:])]
    )


@cause("run/result-never-read", Level.LIKELY, "lead")
def result_never_read(context: Context, side: Side) -> Candidate | None:
    """A tensor is put in a variable that no code reads, and the next line goes on from another.

        pooled = self.pool(maps)
        return self.head(maps)

    Use it, if it is the one that is meant.
    """
    window = context.window
    made = (op for op in reversed(window.ops.values()) if op.role == "operator" and not builds_layer(op))
    # A single number that is never read is a figure for a report, and no step on the way.
    single = (op for op in made if len(op.outputs) == 1 and op.outputs[0].shape)
    unread = [op for op in single if not (op.site.discarded or window.readers(op.outputs[0]))]
    for op in unread[:_MOST_UNREAD]:
        with suppress(NoEdit):
            for variable in list(holders(context, op.outputs[0]))[-1:]:
                # A cell that has yet to run may read a notebook's global.
                is_open = variable.location.cell is not None and isinstance(variable.scope.node, ast.Module)
                is_never_read = isinstance(variable.parent.node, ast.Assign) and not (
                    is_open or context.program.readers(variable)
                )
                if is_never_read and (taker := _next_on_way(context, op, variable)):
                    text = f"This goes past {variable.text}, made at {variable.location} and never read"
                    replaced = _stood_in_for(context, op.outputs[0], taker[0])
                    signs = {
                        Sign.SKIPS_UNREAD_TENSOR: True,
                        Sign.SKIPPED_TENSOR_MENDS: replaced,
                        Sign.SKIPS_FITTING_TENSOR: _has_wanted_size(context, op.outputs[0]),
                    }
                    found = lead_at(side.trail, *taker, text, *holding(signs))
                    if len(replaced) != 1:
                        return found.fixed_by(f"use {variable.text}, if that is the tensor meant.")
                    found = found.fixed_by(f"use {variable.text}.")
                    return _using(context, found, variable, op.outputs[0], replaced[0])
    return None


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
                lines, is_twice = place
                text = f"{layer.text} is built at {layer.location} and never called. It would belong here"
                signs = holding(
                    {
                        Sign.SKIPS_LAYER: True,
                        Sign.SKIPS_FITTING_LAYER: is_fitting or is_twice,
                        Sign.SKIPS_BRIDGING_LAYER: _bridges(context, weights),
                    }
                )
                fix = f"call {layer.text}, if it is meant to be used."
                first, *others = (lead_at(side.trail, *each, text, *signs).fixed_by(fix) for each in lines)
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


def _place_for(context: Context, layer: Code, weights: Sequence[Shape]) -> tuple[list[_Line], bool] | None:
    """People build layers in the order in which they call them. It also tells if a twin ran twice.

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
            return [run[places[-1]]], True
    after_last = next((n for n, called in enumerate(calls) if called & set(earlier[-1:])), 0)
    ends = (n for n in range(after_last, len(run)) if calls[n] & set(later[:1]))
    end = next(ends, len(run) - 1)
    before = [n for n, called in enumerate(calls[: end + 1]) if called & set(earlier)]
    start = min(before[-1] + 1, end) if before else 0
    if taking := [n for n in range(start, end + 1) if _would_take(context, run[n][1], weights)]:
        return [run[n] for n in dict.fromkeys((taking[0], taking[-1]))], False
    # Ahead of the line that gave the tensor its clashing size, the layer would not have fitted.
    sized = context.trail(*context.clash.first).origin if context.clash and weights else None
    after = (n for n in range(start, end + 1) if sized is None or run[n][0].id > sized.id)
    return ([run[next(after, end)]], False) if run else None
