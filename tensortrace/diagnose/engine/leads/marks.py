"""Signs that a line bears by itself, whichever account named it."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice

from tensortrace.diagnose.engine.candidates import Candidate, lead_at
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.effects import Substitute
from tensortrace.diagnose.engine.leads.line_up import Lead
from tensortrace.diagnose.engine.leads.lines_run import builder_of, has_served_another_line
from tensortrace.diagnose.engine.oddities import swaps_with_itself
from tensortrace.diagnose.engine.signs import Sign, holding
from tensortrace.diagnose.engine.trail import Trail
from tensortrace.diagnose.engine.trials import would_fit
from tensortrace.lineage.axes.window import data_of
from tensortrace.lineage.operators import families
from tensortrace.lineage.operators.table import call_of
from tensortrace.lineage.records import Location, Op
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import NoEdit

_MOST_LINES = 60
_MOST_IN_REACH = 12
_LATELY = 300
_NEAR = 4
_SIZED_LAYER = re.compile(r"Linear|Conv(Transpose)?\dd|(LSTM|GRU|RNN)(Cell)?")


def idle_transposes(context: Context, trail: Trail) -> Iterator[Candidate]:
    """Also one whose result only lent its sizes."""
    for op in filter(swaps_with_itself, context.window.ops.values()):
        yield lead_at(
            trail,
            op,
            op.site.location,
            "This transpose swaps a dimension with itself",
            Sign.SWAPS_WITH_ITSELF,
        )


def marked(context: Context, accounts: Iterable[Candidate]) -> Iterator[Lead]:
    by_line = {each.location: each for each in accounts if each.location and each.text}
    here, ran = context.location, defaultdict(list)
    for op in (context.op, *context.window.ancestors.values()):
        ran[op.site.location].append(op)
    tried = _tried_before(context, ran)
    latest = sorted({each.op.id for each in by_line.values() if each.op}, reverse=True)[:_NEAR]
    for line, account in list(by_line.items())[:_MOST_LINES]:
        signs: dict[Sign, object] = {
            Sign.IDLE_STEP: any(map(_is_idle, ran[line])),
            Sign.IN_CONSTRUCTOR: line.function.endswith("__init__"),
            Sign.IN_FAILING_FUNCTION: here and (line.file, line.function) == (here.file, here.function),
            Sign.CALLED_THE_FAILURE: line in context.op.site.callers,
            Sign.RAN_BEFORE: line in tried,
            Sign.FAR_BACK: account.op and account.op.id not in latest,
        }
        statement = None
        with suppress(NoEdit):
            statement, codes = context.program.statement(line), context.program.on_line(line)
            calls = [code for code in codes if isinstance(code.node, ast.Call)]
            signs[Sign.HEADS_A_LOOP] = isinstance(statement.node, ast.For)
            signs[Sign.BUILDS_A_LAYER] = any(_SIZED_LAYER.fullmatch(call.called) for call in calls)
            # In a flat script, that a layer is built beside its use says nothing.
            signs[Sign.IN_FAILING_FUNCTION] = (
                signs[Sign.IN_FAILING_FUNCTION] and not signs[Sign.BUILDS_A_LAYER]
            )
            signs[Sign.MAKES_NO_CALL] = not calls
            signs[Sign.REPEATS_ARGUMENT] = any(map(_repeats_an_argument, calls))
            signs[Sign.TAKES_A_SLICE] = any(isinstance(code.node, ast.Slice) for code in codes)
        if line == here:
            signs[Sign.ANOTHER_IN_REACH] = context.clash and _has_another_in_reach(context)
            signs[Sign.LAYER_SERVED_OTHER_LINE] = has_served_another_line(context)
        found = lead_at(account.trail, account.op or context.op, line, "", *holding(signs))
        # The layers that one statement lists are each chosen by themselves.
        is_one_step = statement and not any(
            each.called == "Sequential" for each in statement.inside(ast.Call)
        )
        yield Lead(found, statement=statement if is_one_step and not signs[Sign.IN_CONSTRUCTOR] else None)


def _tried_before(context: Context, ran: Mapping[Location | None, list[Op]]) -> set[Location | None]:
    """The lines that an earlier pass got through, or whose layers it did, where the failing line is new."""
    tried = set[Location | None]()
    # A check that passes leaves no record, so the line before it, or those after it, have to tell.
    if context.op.name == "check" and _was_passed(context):
        return tried
    latest = list(islice(ran, 2 if context.op.name == "check" else 1))
    for line, (op, *_) in islice(ran.items(), _MOST_LINES):
        earlier = [
            each
            for each in context.same_code(op)
            if each.id < op.id
            and each.id not in context.window.ancestors
            and each.site.module == op.site.module
        ]
        if earlier and line in latest:
            return set()
        if _kinds(op) in map(_kinds, earlier):
            built = builder_of(context, op)
            tried |= {line, built.site.location if built else None}
    return tried


def _was_passed(context: Context) -> bool:
    here = context.location
    lately = filter(None, map(context.ops.get, range(context.op.id - _LATELY, context.op.id)))
    lines = filter(None, (op.site.location for op in lately))
    return here is not None and any(
        (line.file, line.function) == (here.file, here.function) and line.line > here.line for line in lines
    )


def _kinds(op: Op) -> list[tuple[str, int]]:
    return [(tensor.meta.dtype, len(tensor.shape)) for tensor in op.outputs]


def _is_idle(op: Op) -> bool:
    is_squeeze = op.name == "squeeze" and not op.site.via and call_of(op).get("dim") is not None
    return is_squeeze and [each.shape for each in op.outputs] == [op.inputs[0].shape]


def _repeats_an_argument(call: Code) -> bool:
    """A size, or attention's input, is often rightly given twice."""
    if call.called[:1].isupper() or call.called in families.RESHAPES or re.search("[Aa]tt", call.called):
        return False
    names = [each.id for each in call.node.args if isinstance(each, ast.Name)]
    return len(set(names)) < len(names)


def _has_another_in_reach(context: Context) -> bool:
    """Whether the failing call would take another variable in the place of one that it names."""
    names = context.failure.names
    others = [each for each, name in names.items() if name.isidentifier() and each not in context.inputs]
    others = sorted(others, key=lambda each: -each.op)[:_MOST_IN_REACH]
    for tensor in (each for each in data_of(context.window.last) if names.get(each, "").isidentifier()):
        if len(context.window.readers(tensor)) > 1 and any(
            would_fit(context, [Substitute({tensor: other}, context.window.last)], by_message=False)
            for other in others
            if other.shape and other.shape != tensor.shape
        ):
            return True
    return False
