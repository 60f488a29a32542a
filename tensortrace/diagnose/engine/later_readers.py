"""Finds the code that would read a tensor after the failure. No record shows it, so the source has to."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import (
    Added,
    Relayout,
    Reshaping,
    corrects,
)
from tensortrace.diagnose.engine.holders import holders, lines_of, place_returned
from tensortrace.diagnose.engine.proposals import Choice
from tensortrace.diagnose.engine.replay import Replay
from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.description import Family, Role
from tensortrace.lineage.operators.table import call_of
from tensortrace.lineage.records import Location, Op, Version
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import NoEdit

MANY_USES = 3
"""With so many uses to come, an edit at one of them mends too little."""
_MOST_RELATIVES = 60
_REPEATING = ("expand", "repeat_interleave")
_INDIFFERENT = ("device", "dtype", "is_cuda", "requires_grad", "numel", "item", "sum", "mean", "backward")
"""Attributes, and methods with no arguments, that give the same for any layout."""


def objection_from_later_code(
    context: Context, effects: Sequence[Reshaping], replay: Replay, alike: Sequence[Replay]
) -> Choice | None:
    """Code that has yet to run may want the old layout or the new. ``alike`` give the same result."""
    # A call that is corrected is right for all that follows it, unless correcting another would do as well.
    ways = [each for each in alike if corrects(each.effects)] if corrects(effects) else alike
    changes = [_changed(context, each) for each in ways]
    own = _changed(context, replay)
    changed = own - set.intersection(*changes)
    left = {tensor for effect in effects for tensor in _left_as_it_is(context, effect, replay)}
    left |= set.union(*changes) - own if corrects(effects) else set()
    # After a transpose, even the size of the first dimension is another, whenever it was read.
    is_turned = any(
        isinstance(each, Relayout)
        and each.added.name in families.TRANSPOSES
        and each.added.args[:1] in ((), (0,))
        for each in effects
    )
    is_for_linear = context.op.name == "linear" and any(
        isinstance(each, Relayout) and each.added == Added("flatten", (1,)) for each in effects
    )
    try:
        for tensor in sorted(changed | left, key=lambda tensor: tensor[:2], reverse=True):
            uses = later_readers(context, tensor, is_turned=is_turned and tensor in left)
            # A second head that is left with maps fails aloud, and is met in the next run.
            is_spared = is_for_linear and tensor in left
            if use := next((each for each in uses if not (is_spared and _is_given_to_a_layer(each))), None):
                line = use.file.location_at(use.node.lineno)
                is_old = tensor not in changed and not _is_passed_anew(effects, use)
                return Choice(
                    f"{use.text} is to have the {'old' if is_old else 'new'} shape at {line}", is_old
                )
        for effect in (each for each in effects if isinstance(each, Relayout) and each.reader):
            if use := _use_with_same_need(context, effect):
                return Choice(f"{use.text} is to have the old shape at {use.location}", True)
    except NoEdit:
        return Choice()
    return None


def _is_given_to_a_layer(use: Code) -> bool:
    call = use.parent.node
    return isinstance(call, ast.Call) and len(call.args) == 1 and ast.unparse(call.func).startswith("self.")


def _use_with_same_need(context: Context, effect: Relayout) -> Code | None:
    """A step at one use leaves out its line's other products, and meets the loop's next value too."""
    tensor, reader = effect.tensors[0], effect.reader
    assert reader is not None
    statement = context.program.statement(reader.site.location)
    for variable in dict.fromkeys(holders(context, tensor)):
        own = [use for use in context.program.readers(variable) if use.statement == statement]
        if own and _is_carried(context, own[0], variable):
            return own[0]
        operands = [use for use in own if isinstance(use.parent.node, ast.BinOp)]
        if call_of(reader).is_a(Family.ARITHMETIC) and operands[1:]:
            return operands[-1]
    return None


def _is_carried(context: Context, use: Code, first: Code) -> bool:
    """Whether a loop around the use gives it another value than the ``first``, which was set outside."""
    loops = {each for each in use.outward_in_scope() if isinstance(each.node, ast.For | ast.While)}
    loops -= set(first.outward_in_scope())
    return any(not loops.isdisjoint(each.outward()) for each in context.program.definitions(use) or ())


def _is_passed_anew(effects: Sequence[Reshaping], use: Code) -> bool:
    """Whether the edit is to the argument of a call, and the use is inside that call."""
    callers = (each.caller for each in effects if isinstance(each, Relayout) and each.caller)
    return any(not _is_in_scope(line, use) for line in callers)


def _changed(context: Context, replay: Replay) -> set[Version]:
    made = (tensor for op_id in replay.ops if (op := context.window.ops.get(op_id)) for tensor in op.outputs)
    return {tensor for tensor in made if replay.now(tensor).shape != tensor.shape}


def _left_as_it_is(context: Context, effect: Reshaping, replay: Replay) -> set[Version]:
    if not isinstance(effect, Relayout):
        return set()
    # To broadcast a tensor, or to repeat it, is to suit one call, and says nothing about its other uses.
    is_broadcast = effect.reader and (
        call_of(effect.reader).is_a(Family.ARITHMETIC)
        or call_of(effect.reader).in_role(Role.MASK, Role.ATTENTION_MASK, Role.INDEX)
    )
    is_put_back = (
        effect.reader
        and call_of(effect.reader).is_a(Family.NORM)
        and effect.added.name in families.TRANSPOSES
    )
    if (
        is_put_back
        or effect.added.name in _REPEATING
        or (is_broadcast and effect.added.name in ("unsqueeze", "getitem"))
    ):
        return set()
    family = {each for tensor in effect.tensors for each in _laid_out_alike(context, tensor, replay.ops)}
    return family - _changed(context, replay)


def is_never_read(context: Context, tensor: Version) -> bool:
    """Whether the program put it in a variable of its own, and no code reads that."""
    with suppress(NoEdit):
        variables = [] if context.window.readers(tensor) else list(holders(context, tensor))
        uses = (use for variable in variables for use in context.program.readers(variable))
        # A later cell, or whoever imports the file, may read a global.
        is_named = bool(variables) and not isinstance(variables[-1].scope.node, ast.Module)
        is_named = is_named and not _is_carried_state(variables[-1])
        # A recurrent layer gives its outputs and its state, and most models want only one of them.
        is_named = is_named and getattr(context.ops.get(tensor.op), "name", "") not in families.RECURRENT
        return is_named and all(_is_indifferent(use) or place_returned(use) is not None for use in uses)
    return False


def _is_carried_state(variable: Code) -> bool:
    """As in ``out, state = cell(x, state)``, whose last state is rightly dropped."""
    is_unpacked = isinstance(variable.parent.node, ast.Tuple)
    is_result = isinstance(getattr(variable.statement.node, "value", None), ast.Call)
    return is_unpacked and is_result and variable.text in variable.statement.names_read


def _laid_out_alike(context: Context, tensor: Version, edited: Iterable[int]) -> set[Version]:
    """The tensors that have their layout from this one, or gave it theirs."""
    window, barred = context.window, {*edited, context.window.last.id}
    family = [tensor]
    for member in family:
        maker = window.ops.get(member.op)
        older = maker.inputs if maker and keeps_layout(maker, member) else []
        readers = (op for op in window.readers(member) if op.id not in barred)
        newer = [result for op in readers for result in op.outputs if keeps_layout(op, result)]
        if len(family) < _MOST_RELATIVES:
            family += [
                t for t in dict.fromkeys((*older, *newer)) if t.shape == tensor.shape and t not in family
            ]
    return set(family)


def keeps_layout(op: Op, result: Version) -> bool:
    call = call_of(op)
    is_pointwise = call.is_a(Family.UNARY, Family.BROADCASTING, Family.CAST, Family.MOVE)
    return is_pointwise and any(tensor.shape == result.shape for tensor in op.inputs)


def later_reader(context: Context, tensor: Version) -> Code | None:
    return next(later_readers(context, tensor), None)


def later_readers(context: Context, tensor: Version, *, is_turned: bool = False) -> Iterator[Code]:
    """Uses of the tensor's variable that had yet to run. It raises NoEdit if they are unknown."""
    readers = context.window.readers(tensor)
    running = list(context.op.site.lines)
    by_statement: dict[Code, dict[Code, Code]] = defaultdict(dict)
    for variable in dict.fromkeys(holders(context, tensor)):
        for use in context.program.readers(variable):
            if is_turned and getattr(use.parent.node, "attr", "") in ("size", "shape"):
                yield use
            if not _is_indifferent(use) and not (use.scope == variable.scope and _has_returned(use, running)):
                by_statement[use.statement][_taker(use)] = use
    for statement, uses in by_statement.items():
        seen = {_code_within(op, statement) for op in readers} - {None}
        here = next((line for line in running if _is_in_scope(line, statement)), None)
        is_past = here is not None and statement.node.end_lineno < here.line
        if not is_past and len(uses) > len(seen):
            yield list(uses.values())[-1]


def _is_indifferent(use: Code) -> bool:
    """Also the number of samples, which the edits of layouts leave first."""
    outer = use.parent
    if outer.called in ("len", "print", "isinstance") or isinstance(outer.node, ast.FormattedValue):
        return True
    if not isinstance(outer.node, ast.Attribute):
        return isinstance(outer.node, ast.Compare) and isinstance(outer.node.ops[0], ast.Is | ast.IsNot)
    whole = outer.parent
    if outer.node.attr in ("size", "shape"):
        return ast.unparse(whole.node).endswith((".size(0)", ".shape[0]")) or _is_indifferent(outer)
    is_called = isinstance(whole.node, ast.Call) and whole.node.func is outer.node
    return outer.node.attr in _INDIFFERENT and not (is_called and (whole.node.args or whole.node.keywords))


def _taker(use: Code) -> Code:
    """The call or the operation that a name is given to. Attention is given the same one three times."""
    return next(
        code for code in use.parent.outward() if not isinstance(code.node, ast.keyword | ast.Tuple | ast.List)
    )


def _is_in_scope(line: Location, code: Code) -> bool:
    here = code.file.location_at(code.node.lineno)
    return (line.file, line.function) == (here.file, here.function)


def _has_returned(use: Code, running: list[Location]) -> bool:
    is_local = not isinstance(use.scope.node, ast.Module)
    return is_local and not any(_is_in_scope(line, use) for line in running)


def _code_within(op: Op, statement: Code) -> str | None:
    """What tells the operations that one statement ran apart."""
    last = (
        statement.node.body[0].lineno - 1
        if isinstance(statement.node, ast.For | ast.If | ast.While | ast.With)
        else statement.node.end_lineno
    )
    for depth, line in enumerate(lines_of(op)):
        if line and line.file == statement.file.location.file and statement.node.lineno <= line.line <= last:
            return "" if depth else op.site.expression
    return None
