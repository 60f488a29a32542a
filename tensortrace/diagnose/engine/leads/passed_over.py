"""The lines that went past an unread variable, and may have taken another in its place."""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from tensortrace.diagnose.engine.candidates import Candidate, Level, Side, lead_at
from tensortrace.diagnose.engine.causes import cause
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import Substitute
from tensortrace.diagnose.engine.handovers import Handover, code_at, passings
from tensortrace.diagnose.engine.leads.lines_run import datasets_behind
from tensortrace.diagnose.engine.leads.unread_variables import Unread, unread_variables
from tensortrace.diagnose.engine.operands import fits, with_operands
from tensortrace.diagnose.engine.signs import Sign, holding, points_of
from tensortrace.diagnose.engine.trials import would_fit
from tensortrace.lineage.axes.window import data_of
from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.dtypes import misfit_of
from tensortrace.lineage.records import Location, Op, Version
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import Change, NoEdit, required
from tensortrace.syntax.program import Program

_MOST_VARIABLES = 6
_MOST_TRIED = 12
_MEASURING = ("size", "shape", "dim", "numel", "device")
_TAKING_NO_TENSOR = families.names("len range print to cuda view reshape expand repeat")


class _Taker(NamedTuple):
    """A line of the variable's function, with the first call on the way that ran under it."""

    op: Op
    line: Location


@cause("run/result-never-read", Level.LIKELY, "lead")
def result_never_read(context: Context, side: Side) -> Candidate | None:
    """A tensor is put in a variable that no code reads, and a line after it goes on from another.

        pooled = self.pool(maps)
        return self.head(maps)

    Use it, if it is the one that is meant.
    """
    found: dict[Location | None, Candidate] = {}
    for unread in unread_variables(context)[:_MOST_VARIABLES]:
        with suppress(NoEdit):
            lead = lead_past(context, side, unread)
            if lead.location not in found or points_of(lead.signs) > points_of(found[lead.location].signs):
                found[lead.location] = lead
    leads = sorted(found.values(), key=lambda lead: points_of(lead.signs), reverse=True)
    return leads[0].or_else(*leads[1:]) if leads else None


def lead_past(context: Context, side: Side, unread: Unread) -> Candidate:
    """Raises NoEdit if no line on the way can have meant this variable."""
    variable, tensor = unread
    takers = _takers(context, unread)
    heard = {line: _signs(context, unread, line) for _, line in takers}
    mending = {
        line: replaced
        for op, line in takers[-_MOST_TRIED:]
        if tensor and (replaced := _stood_in_for(context, tensor, op))
    }

    def likelihood(taker: _Taker) -> tuple[bool, ...]:
        signs = heard[taker.line]
        return (
            Sign.REPEATS_BESIDE_UNREAD in signs,
            taker.line in mending and Sign.TAKES_SHARED_VARIABLE in signs,
            Sign.REPLACES_UNREAD in signs,
            Sign.TAKES_ITS_SIBLING in signs,
            taker.line in mending,
            Sign.TAKES_SHARED_VARIABLE in signs and taker.op.name not in families.MOVES,
        )

    op, line = taker = max(required(takers), key=likelihood)
    required(unread.is_computed or any(likelihood(taker)))
    signs = {
        Sign.SKIPS_UNREAD_TENSOR: unread.is_computed,
        Sign.SKIPS_UNREAD_PART: not unread.is_computed,
        Sign.SKIPS_FIRST_PART: not unread.is_computed and unread.comes_first,
        Sign.SKIPPED_TENSOR_MENDS: line in mending,
        Sign.SKIPS_FITTING_TENSOR: tensor and _has_wanted_size(context, tensor),
    }
    text = f"This goes past {variable.text}, made at {variable.location} and never read"
    found = lead_at(side.trail, op, line, text, *holding(signs), *heard[line])
    if not tensor or len(mending.get(line, ())) != 1:
        return found.fixed_by(f"use {variable.text}, if that is the tensor meant.")
    return _using(context, found.fixed_by(f"use {variable.text}."), variable, tensor, mending[line][0])


def _takers(context: Context, unread: Unread) -> list[_Taker]:
    """The lines that can have taken another variable in this one's place, in the order in which they ran."""
    variable, program = unread.variable, context.program
    here, since = variable.location, unread.tensor.op if unread.tensor else -1
    node = variable.statement.node
    last = required((node.iter if isinstance(node, ast.For) else node).end_lineno)
    ops = sorted((*context.window.ancestors.values(), context.op), key=lambda op: op.id)
    ran = [(op, op.site.lines) for op in ops if op.id > since]
    ran += [(op, (call.statement.location,)) for call, op in datasets_behind(context)]
    takers: dict[Location, _Taker] = {}
    for op, lines in ran:
        line = next(
            (each for each in lines if (each.file, each.function) == (here.file, here.function)), None
        )
        makers = filter(None, (context.ops.get(tensor.op) for tensor in data_of(op)))
        if line and line.line > last and any(line not in maker.site.lines for maker in makers):
            takers.setdefault(line, _Taker(op, line))
    later = (each.statement for each in program.bindings(variable, variable.text))
    again = min((each for each in later if each.node.lineno > last), key=_last_line, default=None)
    if again is None:
        return list(takers.values())
    # Past the line that assigns the name again, no code can mean this value.
    before = [each for each in takers.values() if each.line.line <= _last_line(again)]
    if any(each.line.line >= again.node.lineno for each in before):
        return before
    # That line may have run no operation, as a dropout that is switched off does.
    reading = (op for op, line in takers.values() if variable.text in program.statement(line).names_read)
    return before + [_Taker(op, again.location) for op in islice(reading, 1)]


def _last_line(statement: Code) -> int:
    return int(statement.node.end_lineno)


def _signs(context: Context, unread: Unread, line: Location) -> list[Sign]:
    statement, name = context.program.statement(line), unread.variable.text
    codes = [statement.at(statement.node.iter)] if isinstance(statement.node, ast.For) else [statement]
    codes = [] if hasattr(codes[0].node, "body") else codes
    given = [each for code in codes for each in _passed(code)]
    shared = {each.text for each in given if _has_other_use(context, each)}
    targets = {each.text for code in codes for each in code.inside(ast.Name) if not each.is_read}
    # Attention is rightly given one tensor several times.
    by_call = [(each.parent, each.text) for each in given if not re.search("[Aa]tt", each.parent.called)]
    return holding(
        {
            Sign.TAKES_SHARED_VARIABLE: shared,
            Sign.TAKES_ITS_SIBLING: shared & unread.siblings,
            Sign.REPLACES_UNREAD: shared and name in targets and name not in statement.names_read,
            Sign.REPEATS_BESIDE_UNREAD: len(set(by_call)) < len(by_call),
        }
    )


def _passed(code: Code) -> Iterator[Code]:
    """The variables that are arguments of its calls, or whose methods it calls."""
    for call in code.inside(ast.Call):
        given = [getattr(call.node.func, "value", None)] if call.called not in _MEASURING else []
        given += [] if call.called in _TAKING_NO_TENSOR else call.node.args
        yield from (call.at(each) for each in given if isinstance(each, ast.Name))


def _has_other_use(context: Context, read: Code) -> bool:
    definitions = context.program.definitions(read) or ()
    own = (each for each in definitions if isinstance(each.node, ast.Name | ast.arg))
    uses = (use for each in own if each.scope == read.scope for use in context.program.readers(each))
    return any(use != read and not _only_measures(use) for use in uses)


def _only_measures(use: Code) -> bool:
    return use.parent.called == "len" or getattr(use.parent.node, "attr", "") in _MEASURING


def _stood_in_for(context: Context, unread: Version, taker: Op) -> list[Version]:
    """The call's tensors in whose place the unread one would mend the failure."""
    given = list(dict.fromkeys(data_of(taker)))
    if context.clash is None:
        is_failing = taker.id == context.op.id and misfit_of(context.call)
        return [each for each in given if is_failing and fits(with_operands(context.call, {each: unread}))]
    return [
        each for each in given if would_fit(context, [Substitute({each: unread}, taker)], by_message=False)
    ]


def _using(
    context: Context, found: Candidate, variable: Code, unread: Version, replaced: Version
) -> Candidate:
    """With the edit that names the variable, where the line reads the other tensor or passes it on."""
    handover = Handover(replaced, required(found.op))
    reads = [each.argument for each in passings(context, handover) if each.line == found.location]
    caller = found.location if reads else None

    def write(program: Program) -> list[Change]:
        read, *others = reads or code_at(program, context, handover)
        required(not others and isinstance(read.node, ast.Name) and read.scope == variable.scope)
        is_renamed = read.text in {each.text for each in read.statement.inside(ast.Name) if not each.is_read}
        required(_has_other_use(context, read))  # Or else that one would go unread.
        required(not is_renamed or context.window.readers(replaced)[1:])
        between = range(variable.node.lineno + 1, read.statement.node.lineno)
        required(not any(each.node.lineno in between for each in program.bindings(read, variable.text)))
        return [read.replaced(variable.text)]

    effect = Substitute({replaced: unread}, None if caller else found.op, caller)
    return found.proposing(effect, write, reading=f"{variable.text} is the tensor meant")


def _has_wanted_size(context: Context, tensor: Version) -> bool:
    """Whether it has what either side of the clash has, in one dimension or once it is flattened."""
    clash, shape = context.clash, [size or 0 for size in tensor.shape]
    if clash is None:
        return (misfit := misfit_of(context.call)) is not None and misfit[1] == tensor.meta.dtype
    sides = {clash.wanted, clash.first.value, clash.second and clash.second.value}
    return not sides.isdisjoint(
        [len(shape)] if clash.first.property == "ndim" else [*shape, math.prod(shape[1:])]
    )
