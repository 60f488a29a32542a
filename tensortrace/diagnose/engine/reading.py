"""Short questions to the source, for causes. Where it cannot be read, the answer is None."""

from __future__ import annotations

import ast
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from tensortrace.diagnose.engine.context import Context
from tensortrace.lineage.records import Location, Op
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import NoEdit
from tensortrace.syntax.program import Program

Answer = TypeVar("Answer")


def read_source(context: Context, question: Callable[[Program], Answer]) -> Answer | None:
    """None too if the source does not hold what is asked for."""
    with suppress(NoEdit):
        return question(context.program)
    return None


def code_of(context: Context, op: Op) -> Code | None:
    return read_source(context, lambda program: program.expressions(op)[0])


def statement_at(context: Context, line: Location | None) -> Code | None:
    return read_source(context, lambda program: program.statement(line))


def is_never_called(program: Program, *names: str) -> bool:
    """False too if a part of the program was not read."""
    return program.is_whole and not program.calls(*names)


def root_name(code: Code) -> str:
    """``model`` for ``model.layers[0].parameters()``, and nothing for what begins with no name."""
    node = code.node
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call | ast.Expr):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""
