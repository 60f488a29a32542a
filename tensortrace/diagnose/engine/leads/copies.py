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
_MOST_TOKENS = 120
_MOST_RENAMED = 4
_CLOSE = 3
"""Statements so few apart are often one pattern with other names, as for queries, keys and values."""
_SIMPLE = (ast.Assign, ast.AugAssign, ast.Return, ast.Expr)
_TOKEN = re.compile(r"\w+|'[^']*'|\S")
_STEP = re.compile(r"\.\w+\(|:.*]")
"""A call of a method, or a slice."""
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
    compared = list(map(_read, _beside([each.code for each in own.values()])))
    for line, statement in own.items():
        others = (each for each in compared if each.code != statement.code)
        found = dict(reversed([each for other in others if (each := _difference(statement, other))]))
        for sign in [Sign.HAS_A_COPY] if Sign.HAS_A_COPY in found else found:
            yield lead_at(trail, lines[line], line, found[sign], sign)


def _beside(codes: list[Code]) -> list[Code]:
    """Those of the same functions, then of the same files or cells. Another cell may be an older draft."""
    modules = (code.at(code.file.tree) for code in codes)
    holders = dict.fromkeys((*(code.scope for code in codes), *modules))
    found = (code for holder in holders for code in holder.inside(*_SIMPLE))
    return list(dict.fromkeys(islice(found, _MOST_COMPARED)))


def _read(code: Code) -> _Statement:
    tokens = _TOKEN.findall(ast.unparse(code.node))
    return _Statement(code, tokens, frozenset(filter(str.isidentifier, tokens)) - _EVERYWHERE)


def _are_close(one: Code, other: Code) -> bool:
    if one.parent != other.parent:
        return False
    block = list(ast.iter_child_nodes(one.parent.node))
    return abs(block.index(one.node) - block.index(other.node)) <= _CLOSE


def _changes(own: list[str], other: list[str]) -> tuple[int, list[tuple[str, str]]]:
    """How many variables or layers have another name, and what else differs."""
    renamed, changes = 0, []
    for how, start, end, first, last in SequenceMatcher(None, own, other, autojunk=False).get_opcodes():
        mine, theirs = own[start:end], other[first:last]
        is_function = own[end : end + 1] == ["("] and own[start - 2 : start] != ["self", "."]
        is_name = len(mine) == len(theirs) == 1 and mine[0].isidentifier() and theirs[0].isidentifier()
        if how == "replace" and is_name and not is_function:
            renamed += 1
        elif how != "equal":
            changes.append(("".join(mine), "".join(theirs)))
    return renamed, changes


def _difference(own: _Statement, other: _Statement) -> tuple[Sign, str] | None:
    """None unless the two are copies, but for a name or a few, and for at most one more thing."""
    shared = len(own.names & other.names)
    if not shared or max(len(own.tokens), len(other.tokens)) > _MOST_TOKENS:
        return None
    is_close = len(own.names) - shared <= _MOST_RENAMED and _are_close(own.code, other.code)
    most_renamed = _MOST_RENAMED if is_close else 1
    if (shared == 1 and not is_close) or len(own.names) - shared > most_renamed:
        return None
    renamed, changes = _changes(own.tokens, other.tokens)
    if 0 < renamed + len(changes) <= _MOST_RENAMED and sorted(own.tokens) == sorted(other.tokens):
        return Sign.COPY_IN_OTHER_ORDER, ""
    if renamed > most_renamed or len(changes) > 1:
        return None
    if not changes:
        return Sign.HAS_A_COPY, ""
    (mine, theirs), where = changes[0], f"The like line at {other.code.location}"
    steps = len(_STEP.findall(theirs))
    if not mine and steps and (not renamed or (is_close and steps == 1)):
        sign = Sign.LACKS_STEP_OF_NEIGHBOUR if renamed else Sign.LACKS_STEP_OF_COPY
        return sign, f"{where} has a step more: {shortened(other.code.at(other.code.node.value).one_line)}"
    is_number = all(each.removeprefix("-").isdigit() for each in (mine, theirs))
    if is_number and not (renamed or is_close or own.code.inside(ast.List)):  # A list may hold data.
        return Sign.COPY_HAS_OTHER_NUMBER, f"{where} has {theirs} in place of {mine}"
    return None
