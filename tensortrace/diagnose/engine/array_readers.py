"""The code that would give a tensor to NumPy, or to a library that is built on it, after the failure."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import suppress

from tensortrace.diagnose.edits.repairs import Writer
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.proposals import Assumption
from tensortrace.diagnose.engine.reading import root_name
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import Change, NoEdit
from tensortrace.syntax.imports import path_of
from tensortrace.syntax.program import Program

_LIBRARIES = frozenset({"numpy", "matplotlib", "scipy", "sklearn", "pandas", "seaborn"})


def packages_of(program: Program, call: Code) -> set[str]:
    """The libraries that a call's function may have been imported from."""
    roots = [name for name in call.at(call.node.func).inside(ast.Name) if name.text == root_name(call)]
    bindings = (each for root in roots[:1] for each in program.definitions(root) or ())
    return {path_of(each).parts[0] for each in bindings if isinstance(each.node, ast.alias)}


def _taken_as_array(program: Program, read: Code) -> Code | None:
    """The expression around a variable that is converted, such as ``x[:9]`` in ``plt.plot(x[:9])``."""
    while _is_part_of_a_tensor(read):
        read = read.parent
    outer = read.parent.parent if isinstance(read.parent.node, ast.keyword) else read.parent
    is_converted = getattr(outer.node, "attr", "") == "numpy"
    return read if is_converted or (outer.called and packages_of(program, outer) & _LIBRARIES) else None


def _is_part_of_a_tensor(code: Code) -> bool:
    outer = code.parent.node
    if isinstance(outer, ast.BinOp):
        return not isinstance(outer.op, ast.Mod)  # That one may format a string.
    return isinstance(outer, ast.Subscript) and outer.value is code.node


def _conversions_after(program: Program, statement: Code, variable: Code) -> Iterator[Code]:
    """In the same function, where the variable can hold nothing else."""
    for read in program.readers(variable):
        is_later = read.scope == statement.scope and read.node.lineno > statement.node.end_lineno
        if is_later and (taken := _taken_as_array(program, read)):
            yield taken


def for_later_arrays(context: Context, name: str, step: str, write: Writer) -> Writer:
    """Adds to an edit the same step for the later lines that would fail on that variable in the same way."""

    def with_later(program: Program) -> list[Change]:
        changes = list(write(program))
        with suppress(NoEdit):
            statement = program.statement(context.location)
            for read in [each for each in statement.inside(ast.Name) if each.text == name][:1]:
                bindings = program.definitions(read) or []
                later = (each for one in bindings for each in _conversions_after(program, statement, one))
                same = (each for each in dict.fromkeys(later) if _holds_only(program, each, name, bindings))
                changes += [change for each in same for change in each.appended(step)]
        return changes

    return with_later


def _holds_only(program: Program, code: Code, name: str, bindings: list[Code]) -> bool:
    reads = (each for each in code.inside(ast.Name) if each.text == name)
    return all(program.definitions(each) == bindings for each in reads)


def _is_kept_from_numpy(context: Context) -> bool | None:
    with suppress(NoEdit):
        statement = context.program.statement(context.location)
        for target in map(statement.at, getattr(statement.node, "targets", ())):
            if isinstance(target.node, ast.Name) and any(
                _conversions_after(context.program, statement, target)
            ):
                return None
    return True


RESULT_STAYS_ON_GPU = Assumption("the result is to be on the GPU, though NumPy reads it", _is_kept_from_numpy)
