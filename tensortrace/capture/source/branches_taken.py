"""Which statements of a dataset's method can have run, going by the dataset's own settings."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any, TypeAlias

from tensortrace.syntax.code import Code

Outcomes: TypeAlias = frozenset[tuple[int, bool]]
"""For each ``if`` whose test is known: its line, and whether it holds."""

_UNKNOWN: Any = object()
_PLAIN = (type(None), bool, int, float, str)
_LEAVING = ast.Return | ast.Raise


def outcomes_in(function: Code, attributes: Mapping[str, Any]) -> Outcomes:
    """Of tests such as ``self.train``, ``self.transform is not None`` and ``self.split == "test"``."""
    own = {argument.arg for argument in function.node.args.args[:1]}
    set_here = {each.node.attr for each in function.inside(ast.Attribute) if not each.is_read}

    def value(node: ast.expr) -> Any:
        match node:
            case ast.Constant(constant):
                return constant
            case ast.Attribute(ast.Name(owner), name) if owner in own and name not in set_here:
                return attributes.get(name, _UNKNOWN)
            case ast.UnaryOp(ast.Not(), operand) if (holds := _truth(value(operand))) is not None:
                return not holds
            case ast.Compare(left, [ast.Is() | ast.IsNot() | ast.Eq() | ast.NotEq() as how], [right]):
                return _compared(value(left), how, value(right))
        return _UNKNOWN

    tests = ((each.node.lineno, _truth(value(each.node.test))) for each in function.inside(ast.If))
    return frozenset((line, holds) for line, holds in tests if holds is not None)


def _truth(value: Any) -> bool | None:
    """Without running the user's code."""
    if type(value) in (*_PLAIN, list, tuple, dict):
        return bool(value)
    has_own = any("__bool__" in vars(kind) or "__len__" in vars(kind) for kind in type(value).__mro__)
    return None if has_own or value is _UNKNOWN else True


def _compared(left: Any, how: ast.cmpop, right: Any) -> Any:
    if left is _UNKNOWN or right is _UNKNOWN:
        return _UNKNOWN
    if isinstance(how, ast.Is | ast.IsNot):
        return (left is right) == isinstance(how, ast.Is)
    return (left == right) == isinstance(how, ast.Eq) if {type(left), type(right)} <= {*_PLAIN} else _UNKNOWN


def _blocks_around(code: Code) -> Iterator[tuple[ast.AST, list[ast.stmt], int]]:
    """Innermost first: a statement, its block that holds the code, and the position in that block."""
    for inner, outer in pairwise(each.node for each in code.outward()):
        for block in (getattr(outer, part, None) for part in ("body", "orelse", "finalbody")):
            if type(block) is list and inner in block:
                yield outer, block, block.index(inner)
        if outer is code.scope.node:
            return


def _taken(statement: ast.AST, outcomes: Outcomes) -> list[ast.stmt] | None:
    if not isinstance(statement, ast.If) or (holds := dict(outcomes).get(statement.lineno)) is None:
        return None
    return statement.body if holds else statement.orelse


def _leaves(block: list[ast.stmt], outcomes: Outcomes) -> bool:
    return any(
        isinstance(each, _LEAVING) or _leaves(_taken(each, outcomes) or [], outcomes) for each in block
    )


def can_run(code: Code, outcomes: Outcomes) -> bool:
    return not any(
        _leaves(block[:position], outcomes) or _taken(outer, outcomes) not in (None, block)
        for outer, block, position in _blocks_around(code)
    )


def runs_before(earlier: Code, use: Code, outcomes: Outcomes) -> bool | None:
    """Whether a statement above the use has run whenever that does. None if it only may have."""
    shared = {outer: block for outer, block, _ in _blocks_around(use)}
    is_sure = True
    for outer, block, position in _blocks_around(earlier):
        if shared.get(outer) is block:
            break
        if _leaves(block[position:], outcomes) or (isinstance(outer, ast.If) and outer in shared):
            return False
        is_sure &= isinstance(outer, ast.With) or _taken(outer, outcomes) is block
    return can_run(earlier, outcomes) and (is_sure or None)
