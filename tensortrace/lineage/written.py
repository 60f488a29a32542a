"""The expressions that the user's line gave for an operation's tensors and results."""

from __future__ import annotations

import ast
import builtins
from functools import lru_cache

from tensortrace.lineage.operators.description import Family, Role
from tensortrace.lineage.operators.signatures import canonical
from tensortrace.lineage.operators.table import call_of
from tensortrace.lineage.records import Argument, Op, Version, versions_in

_LONGEST_NAME = 44


def tensor_name(version: Version, producer: Op | None) -> str:
    """The variable that the user's line put this tensor in, where that is certain."""
    if producer is None or producer.site.via or producer.role == "preexisting":
        return ""
    names = [name.strip() for name in producer.site.target.split(" , ")]
    return names[version.output] if len(names) == len(producer.outputs) > version.output else ""


def written_arguments(op: Op) -> dict[Version, str]:
    """The expression that the user's line gave for each tensor, where the line shows it."""
    node, names = parsed_expression(op.site.expression), dict[Version, str]()
    for argument, expression in _written_pairs(op, node) if node else ():
        items = list(versions_in(argument))
        parts = expression.elts if isinstance(expression, ast.List | ast.Tuple) else []
        if isinstance(argument, Version):
            items, parts = [argument], [expression]
        for item, part in zip(items, parts, strict=True) if len(items) == len(parts) else ():
            names.setdefault(item, ast.get_source_segment(op.site.expression, part) or ast.unparse(part))
    return {version: name for version, name in names.items() if len(name) <= _LONGEST_NAME and name[0] != "*"}


@lru_cache(maxsize=256)
def parsed_expression(expression: str) -> ast.AST | None:
    try:
        statement = ast.parse(expression).body[0]
    except (SyntaxError, ValueError, IndexError, RecursionError):
        return None
    return statement.value if isinstance(statement, ast.Expr) else statement


def _written_pairs(op: Op, node: ast.AST) -> list[tuple[Argument, ast.expr]]:
    if op.name == "check":  # Its tensors are only mentioned in the test, as in ``x.shape[1] == 3``.
        return []
    if isinstance(node, ast.Call):
        return _call_pairs(op, node)
    if isinstance(node, ast.Assign) and isinstance(target := node.targets[0], ast.Subscript):
        return list(zip(op.args, (target.value, target.slice, node.value), strict=False))
    if isinstance(node, ast.Subscript):
        return list(zip(op.args, (node.value, node.slice), strict=False)) if op.name == "getitem" else []
    sides, tensors = _sides(node), call_of(op).tensors
    if len(tensors) < len(sides):
        sides = [side for side in sides if not isinstance(side, ast.Constant)]
    return (
        list(zip(tensors, sides, strict=True)) if len(tensors) == len(sides) and len(op.site.via) < 2 else []
    )


def _call_pairs(op: Op, node: ast.Call) -> list[tuple[Argument, ast.expr]]:
    call, written = call_of(op), list(node.args)
    if len(op.site.via) > 2 or op.name in ("array", "load_state_dict"):
        return []
    if isinstance(node.func, ast.Name) and hasattr(builtins, node.func.id) and node.func.id != call.name:
        return []  # Such as the additions of sum(tensors).
    if op.site.via and op.site.via[0].endswith(".forward"):
        # A layer passes on the data that it was given in the same order, ahead of its weights.
        shown = 2 if call.in_role(Role.TARGET, Role.CLASSES) else int(call.is_a(Family.LAYER))
        written = written[:shown]
    elif op.site.via and canonical(op.site.via[0].rpartition(".")[2]) != call.name:
        return []
    elif op.site.method and isinstance(node.func, ast.Attribute):
        written.insert(0, node.func.value)
    # A function written in Python passes by keyword what it was given by position.
    if len(op.args) < len(written) and not op.kwargs:
        return []
    given = op.args if len(op.args) >= len(written) else tuple(call.arguments.values())
    by_keyword = {**call.arguments, **op.kwargs}
    named = [(by_keyword.get(keyword.arg or ""), keyword.value) for keyword in node.keywords]
    return [*zip(given, written, strict=False), *named]


def _sides(node: ast.AST) -> list[ast.expr]:
    if isinstance(node, ast.BinOp):
        return [node.left, node.right]
    if isinstance(node, ast.AugAssign):
        return [node.target, node.value]
    if isinstance(node, ast.Compare):
        return [node.left, *node.comparators]
    return [node.operand] if isinstance(node, ast.UnaryOp) else []
