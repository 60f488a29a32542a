"""Reads what a name stands for from the source: a constant's value, or a parameter's argument."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Sequence
from contextlib import suppress

from tensortrace.syntax.code import Code, calls_among
from tensortrace.syntax.files import NoEdit, required
from tensortrace.syntax.location import Location
from tensortrace.syntax.program import Program

_DEEPEST = 8
_OPERATIONS: dict[type[ast.AST], Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
}


def name_called(function: Code) -> str:
    """What a call of a function is written with. For a constructor it is the class."""
    name = getattr(function.node, "name", "")
    return str(getattr(function.parent.node, "name", "")) if name == "__init__" else name


def calls_of(program: Program, function: Code) -> list[Code]:
    if not name_called(function):
        return []
    return calls_among(program.references(function.parent if function.node.name == "__init__" else function))


def argument_for(program: Program, parameter: Code, caller: Location) -> Code:
    """What the call on a line passes for a parameter, or else the parameter's default."""
    name = required(name_called(parameter.scope))
    on_line = (code for code in program.on_line(caller) if code.called)
    call, *others = required([call for call in on_line if name in program.last_names(call)])
    required(not others)
    return argument_in(call, parameter)


def argument_in(call: Code, parameter: Code) -> Code:
    signature = parameter.parent.node
    required(parameter.node in signature.args)
    position = signature.args.index(parameter.node)
    skipped = signature.args[0].arg in ("self", "cls")
    required(position >= skipped)
    if given := call.argument(position - skipped, parameter.node.arg):
        return given
    from_end = position - len(signature.args)
    required(-from_end <= len(signature.defaults) and all(each.arg for each in call.node.keywords))
    return parameter.at(signature.defaults[from_end])


def value_of(program: Program, code: Code, callers: Sequence[Location] = ()) -> int | None:
    """The whole number that an expression gave, if the source shows it. ``callers`` led to it."""
    with suppress(NoEdit, ZeroDivisionError):
        return _value(program, code, callers, _DEEPEST)
    return None


def _value(program: Program, code: Code, callers: Sequence[Location], depth: int) -> int:
    node = code.node
    if isinstance(node, ast.Constant) and type(node.value) is int:
        return node.value
    required(depth)
    if isinstance(node, ast.BinOp):
        left, right = (_value(program, code.at(side), callers, depth - 1) for side in (node.left, node.right))
        return required(_OPERATIONS.get(type(node.op)))(left, right)
    required(isinstance(node, ast.Name | ast.arg | ast.Attribute))
    binding, *others = [code] if isinstance(node, ast.arg) else required(program.definitions(code))
    required(not others)
    if isinstance(binding.node, ast.arg):
        return _value(program, argument_for(program, binding, required(callers)[0]), callers[1:], depth - 1)
    # What an object holds may have been worked out in another call than the one that ``callers`` led to.
    required(isinstance(binding.node, ast.Name) and isinstance(binding.parent.node, ast.Assign))
    value = binding.at(binding.parent.node.value)
    return _value(program, value, callers if value.scope == code.scope else (), depth - 1)
