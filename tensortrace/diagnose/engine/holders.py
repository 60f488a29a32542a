"""Finds the variables that a tensor was put in."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.operand_names import code_for
from tensortrace.lineage.records import Location, Op, Version
from tensortrace.lineage.written import written_arguments
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import NoEdit

_WHOLE = -1
"""The place of a value that is returned or assigned by itself, and not in a tuple."""


def lines_of(op: Op) -> tuple[Location | None, ...]:
    return op.site.location, *op.site.callers


def holders(context: Context, tensor: Version) -> Iterator[Code]:
    """The targets and parameters that the tensor was bound to."""
    program, maker = context.program, context.ops.get(tensor.op)
    readers = context.window.readers(tensor)
    if maker and maker.role != "preexisting" and maker.site.location:
        yield from _targets(context, maker, tensor)
    for op in readers:
        name = written_arguments(op).get(tensor, "")
        name = name or (code_for(context, tensor) if op.id == context.op.id else "")
        if name.isidentifier():
            for use in program.statement(op.site.location).inside(ast.Name):
                if use.text == name and use.node.lineno >= op.site.location.line and _is_read(use):  # type: ignore[union-attr]
                    if (definitions := program.definitions(use)) is None:
                        raise NoEdit
                    yield from (each for each in definitions if isinstance(each.node, ast.Name | ast.arg))
                    break


def _is_read(name: Code) -> bool:
    return isinstance(name.node.ctx, ast.Load)


def _targets(context: Context, maker: Op, tensor: Version) -> Iterator[Code]:
    """Where the line that made a tensor put it, and the lines that it was returned to."""
    program, (line, *callers) = context.program, lines_of(maker)
    readers = context.window.readers(tensor)
    if not maker.site.target and any(lines_of(op) == lines_of(maker) for op in readers):
        return  # It was used up within its line.
    statement = program.statement(line)
    if _is_put_in_a_list(statement, maker):
        raise NoEdit  # Any line that reads the list may get it.
    place: int | None = tensor.output if len(maker.outputs) > 1 else _WHOLE
    if isinstance(getattr(statement.node, "value", None), ast.Tuple):
        items = [each.one_line for each in map(statement.at, statement.node.value.elts)]
        place = items.index(maker.site.expression) if maker.site.expression in items else None
    for caller in [*callers, None]:
        returned = getattr(getattr(statement.node, "value", None), "elts", ())
        if returned and place == _WHOLE:  # It came back from the one call among these.
            calls = [n for n, item in enumerate(returned) if isinstance(item, ast.Call)]
            place = calls[0] if len(calls) == 1 else None
        if not isinstance(statement.node, ast.Return):
            if maker.batch or (target := _target(statement, place)) is None:
                return
            yield target
            places = (place_returned(use) for use in program.readers(target))
            place = next((each for each in places if each is not None), None)
        if caller is None or place is None:
            return
        statement, depth = program.statement(caller), len(callers) - callers.index(caller)
        if any(lines_of(op) == lines_of(maker)[-depth:] and op.site.via[:1] == () for op in readers):
            return  # The line that it was returned to used it up.


def _is_put_in_a_list(statement: Code, maker: Op) -> bool:
    appended = (call.argument(0) for call in statement.inside(ast.Call) if call.called == "append")
    return any(each and each.one_line == maker.site.expression for each in appended)


def _target(statement: Code, place: int | None) -> Code | None:
    node = statement.node
    target = node.targets[0] if isinstance(node, ast.Assign) else getattr(node, "target", None)
    if isinstance(target, ast.Tuple) and place is not None and place != _WHOLE:
        names = [part for each in target.elts for part in getattr(each, "elts", [each])]
        target = names[place] if place < len(names) else None
    elif place != _WHOLE:
        return None
    return statement.at(target) if isinstance(target, ast.Name) else None


def place_returned(use: Code) -> int | None:
    """Its place among the values that a function returns."""
    outer = use.parent
    if isinstance(outer.node, ast.Tuple) and isinstance(outer.parent.node, ast.Return):
        return outer.node.elts.index(use.node)
    return _WHOLE if isinstance(outer.node, ast.Return) else None
