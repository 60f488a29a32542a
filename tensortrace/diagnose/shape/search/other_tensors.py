"""The other tensors that a call may have been meant to get. An edit of shapes must not hide such a mix-up."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from tensortrace.diagnose.edits.repairs import Writer
from tensortrace.diagnose.engine import naming
from tensortrace.diagnose.engine.callers import builds_layer
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.dtypes import is_float
from tensortrace.diagnose.engine.effects import Substitute
from tensortrace.diagnose.engine.handovers import (
    Handover,
    Stretch,
    code_at,
    is_in_users_hands,
    passings,
)
from tensortrace.diagnose.engine.holders import holders
from tensortrace.diagnose.engine.later_readers import later_reader
from tensortrace.diagnose.engine.proposals import Proposal
from tensortrace.diagnose.engine.reading import read_source
from tensortrace.diagnose.shape.search.options import Kind, Option
from tensortrace.lineage.axes.window import data_of
from tensortrace.lineage.operators.description import Family, Role
from tensortrace.lineage.operators.table import call_of
from tensortrace.lineage.records import Location, Op, Version
from tensortrace.lineage.written import written_arguments
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import Change, NoEdit
from tensortrace.syntax.program import Program

_MOST_OTHERS = 12
_NEARBY = 20


def options_for(context: Context, stretch: Stretch) -> Iterator[Option]:
    for handover in (each for each in stretch if is_in_users_hands(context, each)):
        yield from _swapped_here(context, handover)
        yield from _swapped_at_call(context, handover)
        yield from islice(_replaced(context, handover), _MOST_OTHERS)


def _swap(reader: Op, line: Location | None, effect: Substitute, first: Code, second: Code) -> Option:
    def write(program: Program) -> list[Change]:
        return [first.replaced(second.text), second.replaced(first.text)]

    one, two = (naming.shortened(code.one_line) for code in (first, second))
    proposal = Proposal(effect, (write,), reading=f"{one} and {two} are in each other's places")
    return Option(
        Kind.SWAPPED,
        reader,
        next(iter(effect.tensors)),
        f"pass {two} in place of {one}, and the reverse",
        line,
        proposal,
    )


def _swapped_here(context: Context, handover: Handover) -> Iterator[Option]:
    tensor, reader = handover
    if (
        call_of(reader).is_a(Family.ARITHMETIC, Family.JOIN, Family.CAST, Family.MOVE)
        or reader.name == "autograd.grad"
    ):
        return
    operands = list(dict.fromkeys(data_of(reader)))
    for other in operands[operands.index(tensor) + 1 :] if tensor in operands else ():
        one, two = (_written_once(context, Handover(each, reader)) for each in (tensor, other))
        # An input is not mistaken for one part of a state.
        is_level = (
            one and two and isinstance(one.parent.node, ast.Tuple) == isinstance(two.parent.node, ast.Tuple)
        )
        if one and two and is_level and _suit_their_places(reader, tensor, other):
            effect = Substitute({tensor: other, other: tensor}, reader)
            yield _swap(reader, reader.site.location, effect, one, two)


def _written_once(context: Context, handover: Handover) -> Code | None:
    codes = read_source(context, lambda program: code_at(program, context, handover))
    return codes[0] if codes and len(codes) == 1 else None


def _suit_their_places(reader: Op, first: Version, second: Version) -> bool:
    """Tensors of two dtypes are swapped only if that gives a loss its labels, or an index its integers."""
    wants_integers = call_of(reader).role_of(second) in (Role.CLASSES, Role.INDEX) or call_of(reader).is_a(
        Family.CLASS_LOSS
    )
    return first.meta.dtype == second.meta.dtype or (wants_integers and "int" in first.meta.dtype)


def _swapped_at_call(context: Context, handover: Handover) -> Iterator[Option]:
    """The other arguments of a function of the user's are known by the calls that have read them so far."""
    tensor, reader = handover
    for passing in passings(context, handover):
        inside = [
            op
            for op in (*context.window.ops.values(), context.window.last)
            if passing.line in op.site.callers and op.id > tensor.op
        ]
        first = min(op.id for op in inside)
        older = {
            given: op
            for op in reversed(inside)
            for given in data_of(op)
            if given.op < first and given != tensor
        }
        for other, op in islice(older.items(), _MOST_OTHERS):
            for theirs in passings(context, Handover(other, op)) if other.shape != tensor.shape else ():
                if theirs.call == passing.call:
                    effect = Substitute({tensor: other, other: tensor}, caller=passing.line)
                    yield _swap(reader, passing.line, effect, passing.argument, theirs.argument)


def _replaced(context: Context, handover: Handover) -> Iterator[Option]:
    """By a tensor that nothing has read yet, which is what a mix-up of two variables leaves behind."""
    (tensor, reader), window = handover, context.window
    if len(window.readers(tensor)) < 2 and (
        _takes_its_name(context, handover)
        or not read_source(context, lambda _: later_reader(context, tensor))
    ):
        return  # It was computed for this call alone.
    places = [
        (reader.site.location, None, None),
        *((each.line, each.line, each.argument) for each in passings(context, handover)),
    ]
    has_gradient = any(op.gradient for op in filter(None, [window.ops.get(tensor.op)]))
    for op in reversed(window.ops.values()):
        for other in (
            op.outputs
            if op.id < reader.id and (op.gradient or not has_gradient) and not builds_layer(op)
            else ()
        ):
            is_alike = is_float(other.meta.dtype) == is_float(tensor.meta.dtype) or not has_gradient
            # Nearly any tensor with fewer dimensions would broadcast.
            is_alike &= len(other.shape) == len(tensor.shape) or not context.call.is_a(Family.ARITHMETIC)
            if (
                other.shape in (tensor.shape, ())
                or window.readers(other)
                or window.measurers(other)
                or not is_alike
                or _is_made_from_the_prediction(context, handover, other)
            ):
                continue
            for line, caller, argument in places:
                use = argument or read_source(context, lambda program: code_at(program, context, handover)[0])
                is_open = use and isinstance(use.node, ast.Name) and not _is_beside_a_repeat(use)
                if use and is_open and (name := _name_at(context, other, use)):
                    effect = Substitute({tensor: other}, None if caller else reader, caller)
                    proposal = Proposal(
                        effect, (_renaming(use, name),), reading=f"{name} is the tensor meant"
                    )
                    yield Option(
                        Kind.OTHER_TENSOR,
                        reader,
                        other,
                        f"pass {name} in place of {use.text}",
                        line,
                        proposal,
                    )


def _is_beside_a_repeat(use: Code) -> bool:
    """In ``cell(c, h, c)``, one of the two ``c`` is the slip, and ``h`` is not."""
    names = [each.id for each in getattr(use.parent.node, "args", ()) if isinstance(each, ast.Name)]
    return names.count(use.text) == 1 and len(set(names)) < len(names)


def _takes_its_name(context: Context, handover: Handover) -> bool:
    """As in ``x = resize(x)``. Even under an ``if``, later reads then get the result."""
    return handover.reader.site.target == written_arguments(handover.reader).get(handover.tensor)


def _is_made_from_the_prediction(context: Context, handover: Handover, other: Version) -> bool:
    """That is no target for a loss."""
    call = call_of(handover.reader)
    if handover.tensor not in call.in_role(Role.TARGET, Role.CLASSES):
        return False
    return call.input.op in context.history.ancestors([other.op], _NEARBY)


def _renaming(use: Code, name: str) -> Writer:
    return lambda program: [use.replaced(name)]


def _read_further_on(use: Code) -> list[str]:
    """The names whose turn comes later in the same statement."""
    start = use.node.lineno, use.node.col_offset
    return [
        each.text
        for each in use.statement.inside(ast.Name)
        if (each.node.lineno, each.node.col_offset) > start
    ]


def _name_at(context: Context, tensor: Version, use: Code) -> str:
    """The variable that holds a tensor where some code stands, or nothing."""
    with suppress(NoEdit):
        for variable in holders(context, tensor):
            first, last = variable.node.lineno, use.statement.node.lineno
            again = (each for each in context.program.bindings(use, variable.text) if each != variable)
            if (
                variable.scope == use.scope
                and first < last
                and variable.text not in ("_", *_read_further_on(use))
                and not any(first < each.node.lineno < last for each in again)
            ):
                return variable.text
    return ""
