"""Whether a piece of code makes one thing, so that a change to it reaches nothing else."""

from __future__ import annotations

import ast
from collections.abc import Callable

from tensortrace.syntax.code import Code

_CALLED_FOR_EACH = ("__getitem__", "__iter__", "__init__", "forward", "main")


def serves_one_purpose(code: Code, references: Callable[[Code], list[Code]]) -> bool:
    if any(map(_goes_over_different_things, code.outward())):
        return False
    name = getattr(code.scope.node, "name", "")
    if isinstance(code.scope.node, ast.Module) or name in _CALLED_FOR_EACH:
        return True
    calls = references(code.scope) if name else []
    if len(calls) != 1 or calls[0].parent.called == "map":
        return False
    return not any(map(_goes_over_different_things, calls[0].outward()))


def _goes_over_different_things(code: Code) -> bool:
    """A comprehension over ``(features, labels)`` or a dict's items, and not over the rows of one thing."""
    loops = getattr(code.node, "generators", ())
    sources = (code.at(loop.iter) for loop in loops)
    return any(
        isinstance(source.node, ast.Tuple | ast.List)
        or source.called in ("items", "values", "train_test_split")
        for source in sources
    ) or (bool(loops) and isinstance(getattr(code.statement.node, "targets", [None])[0], ast.Tuple))
