"""Compares a statement with its copies, as a training loop's with a test loop's. A slip is in only one."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from difflib import SequenceMatcher
from itertools import islice
from typing import NamedTuple

from tensortrace.diagnose.engine.candidates import Candidate, lead_at
from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.leads.lines_run import lines_run
from tensortrace.diagnose.engine.naming import shortened
from tensortrace.diagnose.engine.signs import Sign
from tensortrace.diagnose.engine.trail import Trail
from tensortrace.syntax.code import Code
from tensortrace.syntax.files import NoEdit

_MOST_LINES = 50
_MOST_COMPARED = 800
_CLOSE = 4
"""Statements so few lines apart are often one pattern with other names, as for queries, keys and values."""
_SIMPLE = (ast.Assign, ast.AugAssign, ast.Return, ast.Expr)
_TOKEN = re.compile(r"\w+|'[^']*'|\S")
_EVERYWHERE = frozenset({"self", "torch", "nn", "F", "return"})


class _Statement(NamedTuple):
    code: Code
    tokens: list[str]
    names: frozenset[str]


def against_copies(context: Context, trail: Trail, accounts: Iterable[Candidate]) -> Iterator[Candidate]:
    """For the lines that these accounts name, and the others that ran on the way."""
    named = {each.location: each.op or context.op for each in accounts if each.location and each.text}
    lines = named | dict(reversed(lines_run(context).items()))
    own = {}
    for line in islice(lines, _MOST_LINES):
        with suppress(NoEdit):
            if isinstance((code := context.program.statement(line)).node, _SIMPLE):
                own[line] = _read(code)
    compared = list(map(_read, _beside(context, [each.code for each in own.values()])))
    for line, statement in own.items():
        others = (each for each in compared if each.code != statement.code)
        found = dict(reversed([each for other in others if (each := _difference(statement, other))]))
        for sign in [Sign.HAS_A_COPY] if Sign.HAS_A_COPY in found else found:
            yield lead_at(trail, lines[line], line, found[sign], sign)


def _beside(context: Context, codes: list[Code]) -> list[Code]:
    """The statements of the same functions, and then of the same files."""
    modules = (module for code in codes for module in context.program.modules(code))
    holders = dict.fromkeys((*(code.scope for code in codes), *modules))
    found = (code for holder in holders for code in holder.inside(*_SIMPLE))
    return list(dict.fromkeys(islice(found, _MOST_COMPARED)))


def _read(code: Code) -> _Statement:
    tokens = _TOKEN.findall(ast.unparse(code.node))
    return _Statement(code, tokens, frozenset(filter(str.isidentifier, tokens)) - _EVERYWHERE)


def _difference(own: _Statement, other: _Statement) -> tuple[Sign, str] | None:
    """None unless the two are copies, but for a name or a few, and for at most one more thing."""
    is_close = (
        own.code.parent == other.code.parent and abs(own.code.node.lineno - other.code.node.lineno) <= _CLOSE
    )
    most_renamed = 4 if is_close else 1
    if len(own.names & other.names) < 2 - is_close or len(own.names - other.names) > most_renamed:
        return None
    renamed, changes = 0, []
    for how, start, end, their_start, their_end in SequenceMatcher(
        None, own.tokens, other.tokens, False
    ).get_opcodes():
        mine, theirs = own.tokens[start:end], other.tokens[their_start:their_end]
        is_function = own.tokens[end : end + 1] == ["("] and own.tokens[start - 2 : start] != ["self", "."]
        if (
            how == "replace"
            and len(mine + theirs) == 2
            and all(map(str.isidentifier, mine + theirs))
            and not is_function
        ):
            renamed += 1
        elif how != "equal":
            changes.append(("".join(mine), "".join(theirs)))
    where = f"The like line at {other.code.location}"
    if (
        own.tokens != other.tokens
        and sorted(own.tokens) == sorted(other.tokens)
        and renamed + len(changes) <= 4
    ):
        return Sign.COPY_IN_OTHER_ORDER, ""
    if renamed > most_renamed or len(changes) > 1:
        return None
    if not changes:
        return Sign.HAS_A_COPY, ""
    mine_text, their_text = changes[0]
    steps = len(re.findall(r"\.\w+\(|:.*]", their_text))
    if not mine_text and steps and (not renamed or (is_close and steps == 1)):
        sign = Sign.LACKS_STEP_OF_NEIGHBOUR if renamed else Sign.LACKS_STEP_OF_COPY
        return sign, f"{where} has a step more: {shortened(other.code.at(other.code.node.value).one_line)}"
    is_number = all(each.removeprefix("-").isdigit() for each in changes[0])
    if is_number and not (renamed or is_close or own.code.inside(ast.List)):  # A list may hold data.
        return Sign.COPY_HAS_OTHER_NUMBER, f"{where} has {their_text} in place of {mine_text}"
    return None
