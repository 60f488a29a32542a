"""How the user's code can name a device. It is never by a literal that the program did not have."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import suppress

from tensortrace.diagnose.engine import naming
from tensortrace.diagnose.engine.borrowed_sizes import tensor_named
from tensortrace.diagnose.engine.candidates import Side
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.operand_names import name_of, receiver
from tensortrace.lineage.operators import families
from tensortrace.lineage.records import Location, Op
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import NoEdit, required
from tensortrace.syntax.program import Program

_CHOOSERS = families.MOVES | families.names("tensor zeros ones randn rand randint arange full empty")


def device_of_tensor(context: Context, side: Side, op: Op) -> str:
    """Such as ``x.device``, for a tensor on the wanted device that an operation's line has in reach."""
    beside = [read.tensor for read in op.site.sizes]
    if side.other and (name := name_of(context, side.other.tensor)).isidentifier():
        beside.append(name)
    beside += [name for name in naming.written_arguments(context.op).values() if name.isidentifier()]
    for name in beside:
        if (tensor := tensor_named(context, op, name)) and tensor.meta.device == side.wanted:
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
    stack = [line for line in (op.site.location, *op.site.callers) if line]
    for written in _written_devices(program, context, device):
        roots = _variables_in(written)
        if roots and all(_is_same_variable(program, root, written, code, stack) for root in roots):
            return written.one_line
    raise NoEdit


def move_at(program: Program, context: Context, device: str, code: Code, op: Op) -> str:
    """Such as ``.to(device)``. A program that names its GPU outright, with no test, gets the same."""
    with suppress(NoEdit):
        return f".to({device_at(program, context, device, code, op)})"
    required(not program.mentions(code, r"(?i)is_available|\bif\b.*(cuda|gpu)"))
    for written in _written_devices(program, context, device):
        if not _variables_in(written):
            return f".to({program.spelled(code, written.one_line)})"
    bare = (move for move in context.recent(frozenset({"cuda"})) if move.site.expression.endswith(".cuda()"))
    required(any(move.outputs and move.outputs[0].meta.device == device for move in bare))
    return ".cuda()"


def _variables_in(code: Code) -> list[str]:
    return [name.text for name in code.inside(ast.Name) if name.text != "torch"]


def _written_devices(program: Program, context: Context, device: str) -> Iterator[Code]:
    """The arguments of the user's calls that put something on a device."""
    seen: set[object] = set()
    for op in context.recent(_CHOOSERS):
        is_there = op.outputs and op.outputs[0].meta.device == device
        if not is_there or (op.site.location, op.site.expression) in seen:
            continue
        seen.add((op.site.location, op.site.expression))
        try:
            call = program.expressions(op)[0]
            given = required(call.argument(0 if call.called == "to" else None, "device"))
        except NoEdit:
            continue
        # .to() also takes a dtype or a tensor, and only a change of device shows that it was given none.
        is_move = not op.inputs or op.inputs[0].meta.device != device
        is_plain = given.called == "device" or not given.inside(ast.Call)
        if is_move and is_plain and len(op.inputs) < 2:
            yield given


def _is_same_variable(program: Program, name: str, written: Code, code: Code, stack: list[Location]) -> bool:
    bindings = program.bindings(code, name)
    if name == "self":
        is_same_class = bool(bindings) and code.scope.parent == written.scope.parent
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
