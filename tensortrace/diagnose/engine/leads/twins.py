"""Compares a line's calls with the program's other calls. People repeat what is right, and slip once."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from tensortrace.diagnose.engine.candidates import Candidate, lead_at
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.leads.lines_run import lines_run
from tensortrace.diagnose.engine.signs import Sign
from tensortrace.lineage.operators import families
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import NoEdit

_MOST_LINES = 40
_MOST_COMPARED = 200
_IN_ANY_ORDER = families.RESHAPES | families.TRANSPOSES
"""One program rightly gives these the same numbers in several orders."""


def compared(context: Context, accounts: Iterable[Candidate]) -> Iterator[Candidate]:
    """Further signs for the lines that these accounts name."""
    by_line = {each.location: each for each in accounts if each.location and each.text}
    files = {line.file for line in (*by_line, *lines_run(context))}
    for line, account in list(by_line.items())[:_MOST_LINES]:
        with suppress(NoEdit):
            on_line = [code for code in context.program.on_line(line) if code.called]
            calls = [call for call in on_line if _given(call) and call.called != "Sequential"]
            others = {call: _others(context, call, on_line, files) for call in calls}
            alone = [call for call in calls if _given(call) not in map(_given, others[call])]
            op = account.op or context.op
            if calls and not alone:
                yield lead_at(account.trail, op, line, "", Sign.WRITTEN_ELSEWHERE_TOO)
            for call in (call for call in alone if _has_roles(call)):
                if twin := next((each for each in others[call] if _is_reordering(call, each)), None):
                    text = f"The {call.called} at {twin.location} gets the same arguments in another order"
                    yield lead_at(account.trail, op, line, text, Sign.REORDERS_OTHER_CALL)


def _others(context: Context, call: Code, on_line: list[Code], files: set[str]) -> list[Code]:
    """A file that had no part in the failure, such as another test's, says nothing about it."""
    near = (
        each
        for each in context.program.calls(call.called)
        if each.location.file in files or each.location.cell is not None
    )
    return [each for each in islice(near, _MOST_COMPARED) if each not in on_line]


def _given(call: Code) -> list[str]:
    return [ast.dump(each) for each in (*getattr(call.node, "args", ()), *getattr(call.node, "keywords", ()))]


def _has_roles(call: Code) -> bool:
    """A layer's two sizes are often those of another layer, reversed."""
    return call.called not in _IN_ANY_ORDER and not call.called.startswith(("Linear", "Conv"))


def _is_reordering(call: Code, other: Code) -> bool:
    return sorted(_given(call)) == sorted(_given(other))
