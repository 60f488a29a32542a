"""How the user's code can name a device. It is never by a literal that the program did not have."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from tensortrace.diagnose.engine.arguments import (
    argument_given,
    assigned_value,
    handed_down,
    is_forward,
    is_within,
)
from tensortrace.diagnose.engine.candidates import Side
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.operand_names import name_of, receiver
from tensortrace.diagnose.engine.reading import code_of, root_name, statement_at
from tensortrace.lineage.axes.size_reads import within_program
from tensortrace.lineage.operators import families
from tensortrace.lineage.records import Location, Op, Version
from tensortrace.lineage.written import written_arguments
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import NoEdit, required
from tensortrace.syntax.program import Program
from tensortrace.syntax.values import calls_of

_CHOOSERS = families.MOVES | families.names("tensor zeros ones randn rand randint arange full empty")


def device_of_tensor(context: Context, side: Side, op: Op) -> str:
    """Such as ``x.device``, for a tensor on the wanted device that an operation's line has in reach."""
    beside = [read.tensor for read in op.site.sizes]
    if side.other and (name := name_of(context, side.other.tensor)).isidentifier():
        beside.append(name)
    beside += [name for name in written_arguments(context.op).values() if name.isidentifier()]
    # The name may have stood for another tensor in an earlier call.
    wrong = {name for tensor, name in context.failure.names.items() if tensor.meta.device != side.wanted}
    for name in beside:
        if op is context.op and name in wrong:
            continue
        if (tensor := context.names.tensor_named(op, name)) and tensor.meta.device == side.wanted:
            return f"{receiver(name)}.device"
    return ""


def device_for(program: Program, context: Context, side: Side, code: Code, op: Op) -> str:
    """The wanted device at an operation's code: a tensor's, a variable, or the running module's."""
    with suppress(NoEdit):
        return device_of_tensor(context, side, op) or device_at(program, context, side.wanted, code, op)
    slots = (context.slot(tensor) for tensor in context.inputs if tensor.meta.device == side.wanted)
    slot = next(filter(None, slots), None)
    is_running = op.site.module_type and getattr(code.scope.node, "name", "__init__") != "__init__"
    required(is_running and slot and slot.kind == "parameter" and program.bindings(code, "self"))
    required(getattr(code.scope.parent.node, "name", "") == op.site.module_type)
    required(context.op.site.module.startswith(op.site.module))  # So the weight is among its parameters.
    return "next(self.parameters()).device"


def device_at(program: Program, context: Context, device: str, code: Code, op: Op) -> str:
    """The program's own variable for a device, if it holds at some code, which runs along with ``op``."""
    stack = list(op.site.lines)
    written = [each for each in _written_devices(program, context, device) if _variables_in(each.code)]
    for each in written:
        if _holds_at(program, each, code, stack):
            return each.code.one_line
    # Or a parameter of the code's function is given that variable.
    here = next((n for n, line in enumerate(stack) if is_within(line, code.scope)), len(stack))
    for parameter in (
        code.scope.node.args.args if stack[here + 1 :] and hasattr(code.scope.node, "args") else ()
    ):
        with suppress(NoEdit):
            required(len(program.bindings(code, parameter.arg)) == 1)
            first = argument_given(program, code.at(parameter), op.site, stack[here + 1])
            for given in handed_down(program, first, op.site, stack[here + 2 :]):
                same = (each for each in written if each.code.one_line == given.one_line)
                if any(_holds_at(program, each, given, stack) for each in same):
                    return str(parameter.arg)
    raise NoEdit


def move_at(program: Program, context: Context, device: str, code: Code, op: Op) -> str:
    """Such as ``.to(device)``. A program that names its GPU outright, with no test, gets the same."""
    with suppress(NoEdit):
        return f".to({device_at(program, context, device, code, op)})"
    moves = [
        move for move in context.recent(_CHOOSERS) if move.outputs and move.outputs[0].meta.device == device
    ]
    arrivals = {
        move.site.location: move for move in moves if not move.inputs or move.inputs[0].meta.device != device
    }
    stacks = (within_program((at, *move.site.callers)) for at, move in arrivals.items() if at)
    callers = {line for stack in stacks for line in stack[1:]}
    around = [code_of(context, move) for move in arrivals.values()] + [
        statement_at(context, line) for line in callers
    ]
    required(not any(map(_is_conditional, around)))
    for each in _written_devices(program, context, device):
        if not _variables_in(each.code):
            return f".to({program.spelled(code, each.code.one_line)})"
    calls = filter(None, (code_of(context, move) for move in arrivals.values()))
    required(any(call.called == "cuda" and not call.argument(0, "device") for call in calls))
    return ".cuda()"


def move_to_module(context: Context, side: Side, given: Code) -> str:
    """For code ahead of the call of the outermost running module, which is all on the wanted device."""
    model, program = context.op.site.model, context.program
    lines = (
        line
        for line in context.op.site.lines
        if (line.file, line.function) == (given.location.file, given.location.function)
    )
    calls = (code for line in lines for code in program.on_line(line) if isinstance(code.node, ast.Call))
    call = required([each for each in calls if ast.unparse(each.node.func) == model])[0]
    above = range(given.statement.node.lineno, call.node.lineno)
    bindings = program.bindings(call, model.partition(".")[0])
    required(not any(each.file is call.file and each.node.lineno in above for each in bindings))
    # A loop's next layer may have no weights.
    required(not any(isinstance(each.statement.node, ast.For) for each in bindings))
    held = context.failure.slots.items()
    slots = (
        slot for tensor, slot in held if slot.kind == "parameter" and _is_part_of(context, tensor, model)
    )
    required({device for device, _ in required(next(slots, None)).elsewhere} == {side.wanted})
    return f".to(next({context.op.site.model}.parameters()).device)"


def _is_part_of(context: Context, tensor: Version, model: str) -> bool:
    """A layer such as a spectrogram has only buffers, and ``next`` of its parameters would raise."""
    return context.failure.names.get(tensor, "").startswith(model) or not model.startswith("self.")


def _is_conditional(code: Code | None) -> bool:
    tests = (
        [each.node.test for each in code.outward() if isinstance(each.node, ast.If | ast.IfExp)]
        if code
        else []
    )
    return any(getattr(getattr(test, "left", None), "id", "") != "__name__" for test in tests)


def _variables_in(code: Code) -> list[str]:
    return [name.text for name in code.inside(ast.Name) if name.text != "torch"]


class _Written(NamedTuple):
    code: Code
    callers: Sequence[Location]
    """Of the function that it stands in, when it ran."""


def _written_devices(program: Program, context: Context, device: str) -> Iterator[_Written]:
    """The arguments of the user's calls that put something on a device, and what callers passed for them."""
    seen: set[object] = set()
    for op in context.recent(_CHOOSERS):
        is_there = op.outputs and op.outputs[0].meta.device == device
        if not is_there or (op.site.location, op.site.expression, op.site.callers) in seen:
            continue
        seen.add((op.site.location, op.site.expression, op.site.callers))
        try:
            call = program.expressions(op)[0]
            given = required(call.argument(0 if call.called == "to" else None, "device"))
        except NoEdit:
            continue
        # .to() also takes a dtype or a tensor, and only a change of device shows that it was given none.
        is_move = not op.inputs or op.inputs[0].meta.device != device
        for n, code in enumerate(handed_down(program, given, op.site, op.site.callers)):
            is_plain = code.called == "device" or not code.inside(ast.Call)
            if (
                is_move
                and is_plain
                and len(op.inputs) < 2
                and not _is_of_a_tensor(program, context, code, op)
            ):
                yield _Written(code, op.site.callers[n:])


def _is_of_a_tensor(program: Program, context: Context, code: Code, op: Op) -> bool:
    """``x.device``, or a variable for it, is another device when the line gets another tensor."""
    definitions = program.definitions(code) if isinstance(code.node, ast.Name) else None
    for value in (code, *filter(None, map(assigned_value, definitions or ()))):
        if isinstance(value.node, ast.Attribute) and value.node.attr == "device":
            owner = ast.unparse(value.node.value)
            is_given_to_model = is_forward(value.scope) and root_name(value) != "self"
            if (
                is_given_to_model
                or context.names.tensor_named(op, owner)
                or owner in context.failure.names.values()
            ):
                return True
    return False


def _holds_at(program: Program, written: _Written, code: Code, stack: list[Location]) -> bool:
    roots = _variables_in(written.code)
    bindings = (binding for root in roots if root != "self" for binding in program.bindings(code, root))
    # A parameter may stand for another device in a call from another line.
    if any(isinstance(binding.node, ast.arg) for binding in bindings) and not set(written.callers[:1]) <= set(
        stack
    ):
        return False
    return all(_is_same_variable(program, root, written.code, code, stack) for root in roots)


def _is_same_variable(program: Program, name: str, written: Code, code: Code, stack: list[Location]) -> bool:
    bindings = program.bindings(code, name)
    if name == "self":
        is_same_class = bool(bindings) and code.scope.parent == written.scope.parent
        if is_same_class and code.scope.node.name != "__init__":
            # The constructor may call this method before it has set the attribute.
            calls = (each for each in calls_of(program, code.scope) if code.scope.parent in each.outward())
            code = next((each for each in calls if getattr(each.scope.node, "name", "") == "__init__"), code)
        return is_same_class and (
            code.scope.node.name != "__init__"
            or code.scope == written.scope
            or _is_assigned_above(written, code)
        )
    if not bindings or bindings != program.bindings(written, name):
        return False
    if any(isinstance(binding.statement.node, ast.For) for binding in bindings):
        return code.scope == written.scope and written.node.lineno <= code.node.lineno
    return all(
        isinstance(binding.node, ast.arg) or _is_set_by_then(binding, code, stack) for binding in bindings
    )


def _is_assigned_above(attribute: Code, code: Code) -> bool:
    above = (
        each
        for each in code.scope.node.body
        if isinstance(each, ast.Assign) and each.lineno < code.node.lineno
    )
    return any(ast.unparse(target) == attribute.text for each in above for target in each.targets)


def _is_set_by_then(binding: Code, code: Code, stack: list[Location]) -> bool:
    here = binding.file.location_at(binding.node.lineno)
    running = [code.file.location_at(code.node.lineno), *stack]
    beside = (line for line in running if line.function == here.function)
    line = next((line for line in beside if line.file == here.file or line.cell is not None), None)
    if line is None:
        return not here.function  # A module that was imported has run to its end.
    return (here.cell or 0, here.line) < (line.cell or 0, line.line)
