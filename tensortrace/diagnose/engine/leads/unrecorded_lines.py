"""The lines that had the value and left no record: those that rename it, and those that shape an array."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, pairwise

from tensortrace.diagnose.engine import batches, naming
from tensortrace.diagnose.engine.candidates import Candidate, lead_at
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.handovers import Handover, code_at
from tensortrace.diagnose.engine.signs import Sign, holding
from tensortrace.diagnose.engine.source_way import SourceWay
from tensortrace.diagnose.engine.trail import Trail
from tensortrace.lineage import gradients
from tensortrace.lineage.axes.window import is_one_call
from tensortrace.lineage.operators import families
from tensortrace.lineage.records import Op, Site
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import NoEdit, required

_MOST_HANDOVERS = 24
_MOST_ARRAY_LINES = 3
_NAMES = (ast.Name, ast.Attribute)
_HOLDING = (*_NAMES, ast.Subscript, ast.Tuple, ast.List, ast.ListComp, ast.IfExp, ast.Starred)
"""Anything else that a tensor went through would have left a record."""
_SHAPING = families.names(
    "reshape resize transpose swapaxes moveaxis flatten ravel squeeze expand_dims atleast_2d "
    "concatenate stack hstack vstack pad repeat tile"
)


def renamings(context: Context, trail: Trail) -> Iterator[Candidate]:
    """``last = outputs`` is where a slice, a reshape or a move would stand."""
    steps = [(context.op, trail.start.tensor), *((op, trait.tensor) for op, trait in trail.hops)]
    apart = (
        (Handover(tensor, reader), maker)
        for (reader, _), (maker, tensor) in pairwise(steps)
        if not is_one_call(maker, reader)
    )
    for handover, maker in islice(apart, _MOST_HANDOVERS):
        for code in filter(_is_only_renamed, _way_from(context, handover, maker)):
            text = f"This only gives {naming.shortened(code.one_line)} another name. A step may be missing"
            yield lead_at(trail, handover.reader, code.statement.location, text, Sign.ONLY_RENAMES)


def _way_from(context: Context, handover: Handover, maker: Op) -> list[Code]:
    """The shortest way through the source from the line that made a tensor to the call that read it."""
    with suppress(NoEdit):
        program = context.program
        read, made = code_at(program, context, handover)[0], program.statement(maker.site.location)
        callers = {program.statement(line) for line in maker.site.callers[:2]}
        ends = [
            held
            for held in SourceWay(program, handover.reader.site).behind(read, _HOLDING)
            if held.code.statement in (made, *callers) and _makes_a_value(held.code)
        ]
        end = max(
            required(ends),
            key=lambda each: (each.code.statement == made, each.code.one_line == maker.site.expression),
        )
        return [held.code for held in end.way()][1:]
    return []


def _makes_a_value(code: Code) -> bool:
    return not isinstance(code.node, (*_NAMES, ast.Tuple)) or isinstance(code.statement.node, ast.For)


def _is_only_renamed(code: Code) -> bool:
    """An unpacking or an assignment to an attribute has a purpose of its own."""
    is_item = isinstance(code.parent.node, ast.Tuple)
    match (code.parent.parent if is_item else code.parent).node:
        case ast.Assign([target]) if isinstance(code.node, _NAMES):
            return isinstance(target, ast.Tuple if is_item else ast.Name)
    return False


def array_lines(context: Context, trail: Trail) -> Iterator[Candidate]:
    """For a size that came in with an array, or with a sample that was one. Nearest first."""
    with suppress(NoEdit):
        op, program = required(trail.hops)[-1].op, context.program
        if (entry := batches.sample_line(trail, "shape")) and entry.column.site:
            site = Site(entry.column.site.location, entry.column.site.expression)
        else:
            required(trail.origin and not op.inputs and gradients.data_of(op))
            site = op.site
        start = next(
            (each for each in program.on_line(site.location) if each.one_line == site.expression), None
        )
        held = SourceWay(program, site).behind(required(start), (ast.expr,))
        shaping = {each.code.statement: each.code for each in held if _shapes_an_array(each.code)}
        for place, (statement, code) in enumerate(islice(shaping.items(), _MOST_ARRAY_LINES)):
            text = f"By the source, the array went through {naming.shortened(code.one_line)}"
            yield lead_at(trail, op, statement.location, text, *holding({Sign.SHAPED_THE_ARRAY: not place}))


def _shapes_an_array(code: Code) -> bool:
    is_sliced = isinstance(code.node, ast.Subscript) and isinstance(code.node.slice, ast.Slice | ast.Tuple)
    return is_sliced or code.called in _SHAPING or _is_only_renamed(code)
