"""The places in the user's code at which a tensor is handed to a call."""

from __future__ import annotations

import ast
from contextlib import suppress
from typing import NamedTuple, TypeAlias

from tensortrace.diagnose.engine.advice import operand_code
from tensortrace.diagnose.engine.context import Context
from tensortrace.lineage.axes.size_reads import within_program
from tensortrace.lineage.axes.window import is_one_call
from tensortrace.lineage.records import Location, Op, Site, Version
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
    call: Code
    argument: Code


def is_in_users_hands(context: Context, handover: Handover) -> bool:
    maker = context.ops.get(handover.tensor.op)
    return bool(handover.reader.site.location) and not (maker and is_one_call(maker, handover.reader))


def code_at(program: Program, context: Context, handover: Handover) -> list[Code]:
    """Where the reader's line names the tensor."""
    there = context if handover.reader.id == context.op.id else Context(context.history, handover.reader)
    required(not there.is_written_to(handover.tensor) or not handover.reader.site.discarded)
    return operand_code(program, there, handover.tensor)


def passings(context: Context, handover: Handover) -> list[Passing]:
    """For a tensor that is a parameter: the arguments that it came in by, innermost first."""
    found: list[Passing] = []
    program, site = context.program, handover.reader.site
    with suppress(NoEdit):
        use = code_at(program, context, handover)[0]
        for line in within_program(site.callers):
            parameter, *others = required(isinstance(use.node, ast.Name) and program.definitions(use))
            required(not others and isinstance(parameter.node, ast.arg))
            call = _call_of(program, parameter.scope, line, site)
            names = [each.arg for each in parameter.scope.node.args.args]
            names = names[1:] if names[:1] == ["self"] else names
            required(use.text in names)
            use = required(call.argument(names.index(use.text), use.text))
            found.append(Passing(line, call, use))
    return found


def _call_of(program: Program, function: Code, line: Location, site: Site) -> Code:
    """The call on a line that entered a function. A module's is written with the name of the module."""
    calls, names = (
        [code for code in program.on_line(line) if code.called],
        {getattr(function.node, "name", "")},
    )
    for module in (each for each in site.modules if each.location == line):
        names.add((module.path or site.model).rpartition(".")[2])
    named = [call for call in calls if not names.isdisjoint(program.last_names(call))]
    call, *others = required(named or calls)
    required(not others)
    return call
