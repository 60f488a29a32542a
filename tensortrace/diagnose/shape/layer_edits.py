"""Builds a layer for the size that reaches it."""

from __future__ import annotations

import ast
import re
from collections.abc import Mapping, Sequence

from tensortrace.diagnose.edits.repairs import Writer, first_of
from tensortrace.diagnose.edits.sizes import extended, resized, written_out
from tensortrace.diagnose.engine import size_history
from tensortrace.diagnose.engine.callers import (
    builds_layer,
    is_built_by_library,
)
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.trail import Trail
from tensortrace.lineage.records import Op
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import Change, required
from tensortrace.syntax.program import Program
from tensortrace.syntax.values import argument_for

_LAYER = re.compile(r"Linear|Conv(Transpose)?\dd|BatchNorm\dd|LayerNorm|(LSTM|GRU|RNN)(Cell)?|Embedding")
_INPUTS = ("in_features", "in_channels", "num_features", "normalized_shape", "input_size")
_OUTPUTS = ("out_features", "out_channels", "hidden_size", "embedding_dim")


def size_given(program: Program, built: Op, *, is_input: bool) -> Code:
    position, names = (0, _INPUTS) if is_input else (1, _OUTPUTS)
    call = program.expression(built)
    required(_LAYER.fullmatch(call.called) and not is_built_by_library(built))
    return required(next(filter(None, (call.argument(position, name) for name in names)), None))


def _built_once(context: Context, built: Op) -> bool:
    """A line in a loop, a helper or a block builds several layers, and the others may be right."""
    shapes = {op.outputs[0].shape for op in context.same_code(built) if len(op.outputs[0].shape) > 1}
    twins = [op for op in context.same_code(built) if op.outputs[0].shape == built.outputs[0].shape]
    is_rebuilt = all(
        op.site.callers != built.site.callers and len(op.site.callers) == len(built.site.callers) == 1
        for op in twins
    )
    is_recurrent = "RNN" in "".join(built.site.via)
    return is_recurrent or (
        shapes <= {built.outputs[0].shape} and (is_rebuilt or "Norm" in "".join(built.site.via))
    )


def built_for(
    context: Context, built: Op, old: int, factors: Sequence[int], data: Trail, view: Op | None = None
) -> Writer:
    """``data`` is the trail of the size that reaches the layer, and ``view`` a call that is replaced too."""
    before = data.origin if data.origin and builds_layer(data.origin) else None
    callers = built.site.callers

    def as_before(program: Program) -> list[Change]:
        own, theirs = (
            size_given(program, built, is_input=True),
            size_given(program, required(before), is_input=False),
        )
        required(
            own.scope == theirs.scope and len(factors) == 1 and not isinstance(theirs.node, ast.Constant)
        )
        required(_built_once(context, built))
        return [own.replaced(theirs.one_line)]

    def by_number(program: Program) -> list[Change]:
        size = size_given(program, built, is_input=True)
        changes = resized(program, size, old, factors, callers, program.expression(view) if view else None)
        # An argument at the call of a helper is for this layer alone, unless that line builds others too.
        caller = built.site.callers[:1]
        edited = changes[0].file.text.count("\n", 0, changes[0].start) + 1
        is_at_call = caller and (changes[0].file.location.file, edited) == (caller[0].file, caller[0].line)
        is_alone = not any(
            op.site.callers[:1] == caller and len(op.outputs[0].shape) > 1 for op in context.same_code(built)
        )
        required(_built_once(context, built) or (is_at_call and is_alone))
        return changes

    def by_addition(program: Program) -> list[Change]:
        size, extra = size_given(program, built, is_input=True), joined_beyond(data, old)
        required(extra and size.inside(ast.Name) and sum(extra) != old and _built_once(context, built))
        return extended(program, size, extra, callers)

    def in_full(program: Program) -> list[Change]:
        required(len(factors) > 1 and _built_once(context, built))
        first = size_history.changes(context, data)[-1]
        seen = {*factors, *filter(None, first.hops[-1].trait.tensor.shape[1:] if first.hops else ())}
        return written_out(program, size_given(program, built, is_input=True), factors, seen, callers)

    return first_of(as_before, by_addition, by_number, in_full)


def is_written_as_multiple(program: Program, built: Op, factor: int) -> bool:
    """Whether a layer's input size is written as, say, ``2 * width``."""
    return factor in factors_in(size_given(program, built, is_input=True))


def factors_in(size: Code) -> list[int]:
    """The 2 of ``2 * width``."""
    node = size.node
    sides = (node.left, node.right) if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult) else ()
    return [each.value for each in sides if isinstance(each, ast.Constant) and type(each.value) is int]


def is_written_as_sum(program: Program, built: Op) -> bool:
    """Whoever wrote ``a + b`` has counted the parts of a join."""
    size = size_given(program, built, is_input=True).node
    return isinstance(size, ast.BinOp) and isinstance(size.op, ast.Add)


def joined_beyond(data: Trail, size: int) -> list[int]:
    """The widths that a cat joined to one part, or to all parts but one, which alone have this size."""
    how, parts = size_history.made_by(data)
    widths = [part.size or 0 for part in parts] if how == "sum" else []
    if size in widths:
        widths.remove(size)
        return widths
    return [sum(widths) - size] if sum(widths) - size in widths else []


def width_handed_on(built: Op) -> Writer:
    """``width_in = width_out`` at the end of a loop that builds each layer for the first one's input."""

    def write(program: Program) -> list[Change]:
        own, given = size_given(program, built, is_input=True), size_given(program, built, is_input=False)
        loop = required(next((code for code in own.outward() if isinstance(code.node, ast.For)), None))
        required(isinstance(own.node, ast.Name) and loop.scope == own.scope and not loop.inside(ast.Continue))
        binding, *others = required(program.bindings(own, own.text))
        required(not others and binding.scope == own.scope and loop not in binding.outward())
        required(all(use.node.lineno <= loop.node.end_lineno for use in program.uses(binding)))
        is_counter = {name.text for name in given.inside(ast.Name)} <= {
            name.text for name in loop.at(loop.node.target).inside(ast.Name)
        }
        required(is_counter and given.inside(ast.Name))
        return [loop.at(loop.node.body[-1]).followed_by(f"{own.text} = {given.one_line}")]

    return write


def sizes_swapped(context: Context, first: Op, last: Op, depth: int) -> Writer:
    """What a layer or a block takes and gives, in the call that is ``depth`` lines out from the layer's."""

    def passed(program: Program, built: Op, is_input: bool) -> Code:
        size = size_given(program, built, is_input=is_input)
        callers = built.site.callers
        for line in callers[: len(callers) - len(first.site.callers) + depth]:
            required(isinstance(size.node, ast.Name))
            parameter, *others = required(program.definitions(size))
            required(not others and isinstance(parameter.node, ast.arg))
            size = argument_for(program, parameter, line)
        return size

    def write(program: Program) -> list[Change]:
        required(depth or _built_once(context, first))
        takes, gives = passed(program, first, True), passed(program, last, False)
        required(takes.statement == gives.statement)
        return [takes.replaced(gives.text), gives.replaced(takes.text)]

    return write


def gives_what_it_is_told(program: Program, built: Op) -> bool:
    return not isinstance(size_given(program, built, is_input=False).node, ast.BinOp)


def renamed_layer(built: Op, name: str) -> Writer:
    return lambda program: [program.expression(built).renamed(name)]


def built_with_outputs(context: Context, built: Op, old: int, new: int, taker: Op | None = None) -> Writer:
    """``taker`` built a layer that takes the new size."""

    def as_taken(program: Program) -> list[Change]:
        own, theirs = (
            size_given(program, built, is_input=False),
            size_given(program, required(taker), is_input=True),
        )
        required(own.scope == theirs.scope and _built_once(context, built))
        return [own.replaced(theirs.one_line)]

    def by_number(program: Program) -> list[Change]:
        required(_built_once(context, built))
        return resized(program, size_given(program, built, is_input=False), old, [new], built.site.callers)

    return first_of(as_taken, by_number)


def linear_built_for(context: Context, size: int) -> Op | None:
    """The one line that built a Linear for a size, in the class whose method is running."""
    owner = context.location.function.rpartition(".")[0] if context.location else ""
    made = (
        op for op in context.recent(frozenset({"empty"})) if builds_layer(op) and "Linear" in op.site.via[-1]
    )
    own = (op for op in made if op.site.location and op.site.location.function == f"{owner}.__init__")
    found = {op.site.location: op for op in own if op.outputs[0].shape[1:] == (size,)}
    return next(iter(found.values())) if len(found) == 1 else None


def given_sizes(context: Context, built: Op, sizes: Mapping[str, object]) -> Writer:
    """New keyword arguments for a line that builds one layer."""

    def write(program: Program) -> list[Change]:
        call = program.expression(built)
        required(all(op.site.callers == built.site.callers for op in context.same_code(built)))
        required(program.serves_one_purpose(call) and not any(call.argument(None, name) for name in sizes))
        required(not any(isinstance(code.node, ast.For | ast.ListComp) for code in call.outward()))
        return [call.with_argument(", ".join(f"{name}={size}" for name, size in sizes.items()))]

    return write
