"""The lines that write to a tensor through a NumPy array with the same memory. No record shows them."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import suppress

from tensortrace.diagnose.engine.candidates import Candidate, doubted
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.holders import holders
from tensortrace.lineage.records import Op
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import NoEdit
from tensortrace.syntax.program import Program

_SAME_MEMORY = ("detach", "cpu", "data")


def with_array_writes(context: Context, best: Candidate) -> Candidate:
    """For a bad value: the line that made its tensor is not proved, if an array has written to it since."""
    op = best.op
    if not (op and op.outputs and op.outputs[0].meta.device == "cpu" and best.location == op.site.location):
        return best
    with suppress(NoEdit):
        here = context.program.statement(context.location)
        writes = [each for each in _writes(context, op) if not _comes_after(each, here)]
        text = "This writes to a NumPy array that shares the tensor's memory"
        lines = dict.fromkeys(each.location for each in writes)
        return doubted(best, *(Candidate(best.trail, text, op, line) for line in lines)) if lines else best
    return best


def _writes(context: Context, op: Op) -> Iterator[Code]:
    program, arrays = context.program, list[Code]()
    made = program.expression(op)
    if op.name in ("from_numpy", "as_tensor", "asarray") and (given := made.argument(0)):
        bindings = program.definitions(given) if isinstance(given.node, ast.Name) else None
        arrays += (read for each in bindings or () for read in program.readers(each))
    for variable in dict.fromkeys(holders(context, op.outputs[0])):
        arrays += (array for read in program.readers(variable) for array in _arrays_of(program, read))
    return (array for array in arrays if _is_written(array) and not _comes_after(made, array))


def _arrays_of(program: Program, tensor: Code) -> list[Code]:
    """``x.detach().numpy()`` for its ``x``, or the reads of the variable that it is put in."""
    while getattr(tensor.parent.node, "attr", "") in _SAME_MEMORY or tensor.parent.called in _SAME_MEMORY:
        tensor = tensor.parent
    array = tensor.parent if tensor.parent.called == "asarray" else tensor.parent.parent
    if array.called not in ("numpy", "asarray"):
        return []
    match array.parent.node:
        case ast.Assign([ast.Name() as name]):
            return program.readers(array.at(name))
    return [array]


def _is_written(array: Code) -> bool:
    outer = array.parent.node
    if isinstance(outer, ast.Subscript) and outer.value is array.node:
        return isinstance(outer.ctx, ast.Store) or _is_written(array.parent)
    is_updated = isinstance(outer, ast.AugAssign) and outer.target is array.node
    return is_updated or getattr(outer, "attr", "") == "fill" or getattr(outer, "arg", "") == "out"


def _comes_after(late: Code, early: Code) -> bool:
    """Whether it runs only later. In a loop, either may run first."""
    loops = [each for each in late.outward_in_scope() if isinstance(each.node, ast.For | ast.While)]
    is_repeated = any(each in loops for each in early.outward_in_scope())
    return late.scope == early.scope and late.node.lineno > early.node.lineno and not is_repeated
