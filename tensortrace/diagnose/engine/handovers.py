"""The places in the user's code at which a tensor is handed to a call."""

from __future__ import annotations

import ast
from contextlib import suppress
from typing import NamedTuple, TypeAlias

from tensortrace.diagnose.engine.advice import operand_code
from tensortrace.diagnose.engine.arguments import handed_down, is_within
from tensortrace.diagnose.engine.context import Context
from tensortrace.lineage.axes.size_reads import within_program
from tensortrace.lineage.axes.window import is_one_call
from tensortrace.lineage.records import Location, Op, Version
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import NoEdit, required
from tensortrace.syntax.program import Program


class Handover(NamedTuple):
    tensor: Version
    reader: Op


Stretch: TypeAlias = list[Handover]
"""The handovers of one layout, newest first. Between them, each element was treated by itself."""


class Passing(NamedTuple):
    """An argument in a call of one of the user's own functions or modules."""

    line: Location
    argument: Code

    @property
    def call(self) -> Code:
        return next(code for code in self.argument.parent.outward() if isinstance(code.node, ast.Call))


def is_in_users_hands(context: Context, handover: Handover) -> bool:
    maker = context.ops.get(handover.tensor.op)
    return bool(handover.reader.site.location) and not (maker and is_one_call(maker, handover.reader))


def code_at(program: Program, context: Context, handover: Handover) -> list[Code]:
    """Where the reader's line names the tensor."""
    there = context if handover.reader.id == context.op.id else Context(context.history, handover.reader)
    required(not there.is_written_to(handover.tensor) or not handover.reader.site.discarded)
    required(
        handover.reader.name != "check" or (handover.reader.site.module_type and handover.reader.site.via)
    )
    return operand_code(program, there, handover.tensor)


def passings(context: Context, handover: Handover) -> list[Passing]:
    """For a tensor that is a parameter: the arguments that it came in by, innermost first."""
    site = handover.reader.site
    callers = within_program(site.callers)
    maker = context.ops.get(handover.tensor.op)
    with suppress(NoEdit):
        read = code_at(context.program, context, handover)[0]
        _, *arguments = handed_down(context.program, read, site, callers, maker.site if maker else None)
        lines = ([line for line in callers if is_within(line, each.statement)] for each in arguments)
        return [Passing(required(found)[0], each) for each, found in zip(arguments, lines, strict=True)]
    return []
