"""Where to move a tensor: early enough that the other lines which use it get it moved too."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain, islice, takewhile
from typing import NamedTuple

from tensortrace.diagnose.device.names import move_at, move_to_module
from tensortrace.diagnose.device.readers import Need, need_of
from tensortrace.diagnose.engine import batches
from tensortrace.diagnose.engine.advice import operand_code
from tensortrace.diagnose.engine.arguments import argument_given, assigned_value, is_forward
from tensortrace.diagnose.engine.candidates import Side
from tensortrace.diagnose.engine.context import Context
from tensortrace.lineage import gradients
from tensortrace.lineage.axes.window import data_of
from tensortrace.lineage.operators import families
from tensortrace.lineage.records import Batch, Op
from tensortrace.lineage.written import written_arguments
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import Change, NoEdit, required
from tensortrace.syntax.program import Program
from tensortrace.syntax.values import calls_of

_FURTHEST = 24
_NEARBY = 30


class MovePlace(NamedTuple):
    code: Code
    """The expression or the variable that gets the move."""
    changes: list[Change]


def earlier_place(program: Program, context: Context, side: Side) -> MovePlace:
    """Raises NoEdit if the failing line is the best place, or the only one."""
    # A moved copy of a leaf is no leaf, and what a layer on the CPU gave says nothing of its input.
    required(not gradients.gradient_of(context.ops, side.tensor))
    required(not any(op.name in families.LAYERS for op, _ in side.trail.hops))
    search = _Search(program, context, side)
    with suppress(NoEdit):
        search.go_back()
    with suppress(NoEdit):
        search.go_on_from_parameter()
    return required(search.places)[-1]


class _Search:
    """Goes from the failing operand through variables, arguments and the steps of its trail."""

    def __init__(self, program: Program, context: Context, side: Side) -> None:
        self._program, self._context, self._side = program, context, side
        self._callers = list(context.op.site.callers)
        self._is_wanted = False
        """Whether a place so far leaves other lines unmoved, or lies inside a model."""
        self.places: list[MovePlace] = []

    def go_back(self) -> None:
        self._go_back_from(self._operand())

    def go_on_from_parameter(self) -> None:
        """Where the source loses the thread, the records still know which parameter it came in by."""
        lines = self._context.op.site.lines
        function = self._program.statement(lines[-len(self._callers) - 1]).scope
        required(self._callers and isinstance(function.node, ast.FunctionDef))
        parameters = {each.arg: function.at(each) for each in function.node.args.args}
        tensors = [hop.trait.tensor for hop in self._side.trail.hops]
        names = self._context.failure.names
        given = required([tensor for tensor in tensors if names.get(tensor) in parameters])[-1]
        # It must have come from outside the call. A function further in may have a variable of that name.
        is_innermost = len(self._callers) == len(lines) - 1
        outside = required(self._side.trail.origin if is_innermost else self._context.ops.get(given.op))
        required(self._callers[0] not in outside.site.callers)
        # What was computed from it must follow it, and not be left beside another tensor on the CPU.
        since = (op for op, _ in self._side.trail.hops if op.id > given.op and op.name != "getitem")
        beside = {tensor for op in since for tensor in op.inputs if tensor.shape}
        trails = (self._context.trail(tensor, "device") for tensor in beside)
        required(all(any(hop.trait.tensor == given for hop in trail.hops) for trail in trails))
        reads = required(self._program.readers(parameters[names[given]]))
        required(len(self._program.bindings(reads[0], names[given])) == 1)  # Not after ``x = x[0]``.
        self._is_wanted = True
        self._go_back_from(min(reads, key=lambda read: read.node.lineno))

    def _go_back_from(self, code: Code) -> None:
        for _ in range(_FURTHEST):
            code = self._before_variable(code) if isinstance(code.node, ast.Name) else self._before_step(code)

    def _operand(self) -> Code:
        with suppress(NoEdit):
            return operand_code(self._program, self._context, self._side.tensor)[0]
        # A library may have changed its shape on the way.
        names = {self._context.failure.names.get(hop.trait.tensor) for hop in self._side.trail.hops}
        given = self._program.expression(self._context.op).inside(ast.Name)
        return required([code for code in given if code.text in names])[0]

    def _op_of(self, code: Code) -> Op | None:
        """The operation on the trail that an expression ran."""
        for op, _ in self._side.trail.hops:
            line = op.site.location
            is_here = line and line.file == code.file.location.file and op.site.expression == code.one_line
            if line and is_here and code.node.lineno <= line.line <= code.node.end_lineno:
                return op
        return None

    def _before_step(self, code: Code) -> Code:
        """``x`` for ``x.view(-1)``, ``x[0]`` or ``x > 0``."""
        if code.called == "Variable":
            return required(code.argument(0))
        op = required(self._op_of(code))
        on_trail = {hop.trait.tensor for hop in self._side.trail.hops}
        source = required([tensor for tensor in op.inputs if tensor in on_trail])[0]
        if op.name == "getitem":
            # Rows of a whole dataset are moved a batch at a time.
            is_batch = is_forward(code.scope) or batches.collate_on(self._side.trail)
            required(is_batch or source.shape[:1] == op.outputs[0].shape[:1])
        else:
            required(all(tensor == source or not tensor.shape for tensor in op.inputs))
        if isinstance(code.node, ast.Attribute | ast.Subscript):
            return code.at(code.node.value)
        if op.site.method and op.inputs[0] == source:
            return code.at(code.node.func.value)
        name = written_arguments(op).get(source)
        return required([each for each in code.inside(ast.expr) if each != code and each.one_line == name])[0]

    def _before_variable(self, read: Code) -> Code:
        definition = self._definition(read)
        others = [each for each in self._program.readers(definition) if each != read]
        needs = {each: need_of(self._program, each) for each in others}
        required(Need.HOST not in needs.values())
        if beside := self._beside_moved_sibling(definition, read):
            self.places.append(beside)
            raise NoEdit
        required(read.scope == definition.scope)
        needing = [each for each, need in needs.items() if need is Need.DEVICE]
        is_in_model = isinstance(definition.node, ast.arg) and is_forward(definition.scope)
        self._is_wanted |= bool(needing) or is_in_model
        # What has run already was content with the CPU.
        earlier = [each for each in needing if _stands_above(each, read.statement)]
        if earlier and not is_in_model:
            loops = {code for code in read.outward() if isinstance(code.node, ast.For | ast.While)}
            loops -= set(definition.outward())
            required(all(loops.isdisjoint(e.outward()) for e in earlier))
            required(len(needing) > len(earlier))
            line = self._line([read.text], read)
            self.places.append(MovePlace(read, [read.statement.preceded_by(line)]))
            raise NoEdit
        if isinstance(definition.node, ast.arg):
            required(self._callers)
            value = argument_given(self._program, definition, self._context.op.site, self._callers.pop(0))
        elif (assigned := assigned_value(definition)) is None:
            self._note_unpacked(definition)
            raise NoEdit
        else:
            value = assigned
        if needing or is_in_model or (self._is_wanted and not self.places):
            with suppress(NoEdit):
                changes = (each.appended(self._move(value)) for each in _with_repeats(value))
                self.places.append(MovePlace(value, list(chain.from_iterable(changes))))
        if self._is_wanted:
            self._note_returned(value, None)
        return value

    def _beside_moved_sibling(self, definition: Code, read: Code) -> MovePlace | None:
        """For ``x, y = ...`` and a line ``x = x.cuda()``, a line like that one serves every use of ``y``."""
        if not isinstance(definition.parent.node, ast.Tuple):
            return None
        siblings = {each.text for each in definition.parent.inside(ast.Name)} - {definition.text}
        for op in self._context.recent(families.MOVES):
            line, expression = op.site.location, op.site.expression
            is_own_line = op.site.target in siblings and expression.startswith(f"{op.site.target}.{op.name}(")
            if is_own_line and op.outputs and op.outputs[0].meta.device == self._side.wanted:
                move = self._program.statement(line)
                is_ahead = read.scope != move.scope or move.node.lineno < read.node.lineno
                is_plain = op.inputs[0].meta.dtype == op.outputs[0].meta.dtype and "dtype" not in expression
                if (
                    move.scope == definition.scope
                    and move.node.lineno > definition.node.lineno
                    and is_ahead
                    and is_plain
                ):
                    text = line_of_moves([definition.text], expression.removeprefix(op.site.target))
                    return MovePlace(definition, [move.followed_by(text)])
        return None

    def _definition(self, read: Code) -> Code:
        """Of several, the one whose value is on the trail, or else the parameter."""
        found = required(self._program.definitions(read))
        if found[1:]:
            values = ((each, assigned_value(each)) for each in found)
            made = [each for each, value in values if value and self._op_of(value)]
            found = made or [each for each in found if isinstance(each.node, ast.arg)]
        required(len(found) == 1 and isinstance(found[0].node, ast.Name | ast.arg))
        return found[0]

    def _note_unpacked(self, definition: Code) -> None:
        """For a loop's variable, or one of ``x, y = batch``: a line of its own."""
        statement, collate = definition.statement, batches.collate_on(self._side.trail)
        required(isinstance(statement.node, ast.For | ast.Assign) and (self._is_wanted or collate))
        required(not any(isinstance(code.node, ast.comprehension) for code in definition.outward()))
        names, items = [definition.text], getattr(definition.parent.node, "elts", [])
        is_entry = collate and items and collate.key == f"[{items.index(definition.node)}]"
        if is_entry and collate and collate.batch and not is_moved_further_on(self._context, collate):
            names = entries_to_move(self._context, definition.parent, collate.batch, definition)
        if isinstance(statement.node, ast.For):
            first = statement.at(statement.node.body[0])
            self.places.append(MovePlace(definition, [first.preceded_by(self._line(names, first))]))
            return
        with suppress(NoEdit):
            self.places.append(MovePlace(definition, [statement.followed_by(self._line(names, statement))]))
        if items and statement.node.targets == [definition.parent.node]:
            self._note_returned(statement.at(statement.node.value), items.index(definition.node))

    def _note_returned(self, call: Code, position: int | None) -> None:
        """One move in a function such as ``get_batch`` serves all the lines that call it."""
        with suppress(NoEdit):
            function, op = self._function_behind(call)
            first, *others = required(function.inside(ast.Return, ast.Yield))
            required(not others and isinstance(first.node, ast.Return) and first.node.value)
            calls = calls_of(self._program, function)
            required(calls[1:] and all(isinstance(each.parent.node, ast.Assign) for each in calls))
            required(
                all(each.site.callers[:1] == op.site.callers[:1] for each in self._context.same_code(op))
            )
            whole = first.at(first.node.value)
            items = (
                [whole]
                if position is None
                else list(map(whole.at, required(getattr(whole.node, "elts", None))))
            )
            chosen = [
                n for n, item in enumerate(items) if n == (position or 0) or self._is_left_too(item, op)
            ]
            for each in calls:
                targets = getattr(each.parent.node.targets[0], "elts", each.parent.node.targets)
                required(len(targets) == len(items) and all(isinstance(name, ast.Name) for name in targets))
                reads = (read for n in chosen for read in self._program.readers(each.at(targets[n])))
                required(all(need_of(self._program, read) is not Need.HOST for read in reads))
            move = move_at(self._program, self._context, self._side.wanted, whole, op)
            changes = [change for n in chosen for change in items[n].appended(move)]
            self.places.append(MovePlace(items[position or 0], changes))

    def _function_behind(self, call: Code) -> tuple[Code, Op]:
        """The user's function that a call ran, and its last operation on the trail."""
        for op, _ in self._side.trail.hops:
            caller = op.site.callers[0] if op.site.callers else None
            if (
                call.called
                and caller
                and (caller.file, caller.line) == (call.file.location.file, call.node.lineno)
            ):
                function = self._program.statement(op.site.location).scope
                required(getattr(function.node, "name", "") in self._program.last_names(call))
                return function, op
        raise NoEdit

    def _is_left_too(self, item: Code, op: Op) -> bool:
        """Whether another result of that function was cut from the same tensor, as targets are."""
        for other in filter(None, map(self._context.ops.get, range(op.id - _NEARBY, op.id + _NEARBY))):
            is_item = item.one_line in (other.site.target, other.site.expression)
            if is_item and other.site.callers == op.site.callers and other.outputs:
                return self._context.trail(other.outputs[0], "device").origin == self._side.trail.origin
        return False

    def _line(self, names: list[str], code: Code) -> str:
        # A move that goes by the model's parameters is too long to write several times in a line.
        move = (
            move_at(self._program, self._context, self._side.wanted, code, self._context.op)
            if names[1:]
            else self._move(code)
        )
        return line_of_moves(names, move)

    def _move(self, code: Code) -> str:
        with suppress(NoEdit):
            return move_at(self._program, self._context, self._side.wanted, code, self._context.op)
        return move_to_module(self._context, self._side, code)


def _with_repeats(value: Code) -> list[Code]:
    """A variable may be passed for two parameters of one call."""
    given = getattr(value.parent.node, "args", ()) if isinstance(value.node, ast.Name) else ()
    return [value.at(each) for each in given if value.at(each).text == value.text] or [value]


def _stands_above(read: Code, statement: Code) -> bool:
    """Whether it runs before the statement, and not in its place, in the other branch of an ``if``."""
    above, own = [code.node for code in read.outward()], [code.node for code in statement.outward()]
    for test in (node for node in own if isinstance(node, ast.If)):
        if any(node in above for node in test.body) and any(node in own for node in test.orelse):
            return False
    return read.scope == statement.scope and read.node.lineno < statement.node.lineno


def line_of_moves(names: Sequence[str], move: str) -> str:
    return f"{', '.join(names)} = {', '.join(name + move for name in names)}"


def is_moved_further_on(context: Context, collate: Op) -> bool:
    """Whether a function that the loop calls moves the batch's entries, and may want some on the CPU."""
    moves = takewhile(lambda op: op.id > collate.id, context.recent(families.MOVES))
    inner = (op for op in moves if op.inputs and op.outputs and op.site.callers != collate.site.callers)
    arrivals = (op.inputs[0] for op in inner if op.inputs[0].meta.device != op.outputs[0].meta.device)
    sources = (batches.collate_on(context.trail(tensor, "device")) for tensor in arrivals)
    return any(each and each.batch == collate.batch for each in sources)


def entries_to_move(context: Context, target: Code, batch: Batch, own: Code) -> list[str]:
    """The names in ``x, y`` that stand for tensors of a batch, and are computed with as they are."""
    program, recent = context.program, islice(context.recent(frozenset({"collate"})), _NEARBY)
    # A collate function of the user's may leave some entries as lists.
    tensors = {op.key for op in recent if op.batch and op.batch.number == batch.number}
    # An entry that a layer has taken on the CPU is meant to be there.
    taken = (
        tensor for op in context.window.ops.values() if op.name in families.LAYERS for tensor in data_of(op)
    )
    sources = (
        batches.collate_on(context.trail(each, "device")) for each in taken if each.meta.device == "cpu"
    )
    used = {op.key for op in sources if op}
    names, has_lengths = [], program.calls("pack_padded_sequence")
    for position, name in enumerate(map(target.at, target.node.elts)):
        column = batch.column(f"[{position}]")
        if name == own:
            names.append(name.text)
        elif column and isinstance(name.node, ast.Name) and column.key in tensors - used:
            # Lengths for packing have to stay on the CPU.
            may_be_lengths = has_lengths and not column.samples[0].meta.shape
            needs = (need_of(program, read) for read in program.readers(name))
            if not may_be_lengths and max(needs, default=Need.NOTHING) is Need.DEVICE:
                names.append(name.text)
    return names
