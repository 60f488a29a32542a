"""Writes PyTorch's names as the program imported them."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable

from tensortrace.syntax.code import Code
from tensortrace.syntax.files import required
from tensortrace.syntax.imports import path_of
from tensortrace.syntax.scopes import name_bound_by

_TORCH_NAME = re.compile(r"(?<![\w.])torch(?:\.\w+)+")


def spelled(code: Code, text: str, imports: Iterable[Code]) -> str:
    """``imports`` are the aliases in the code's file, or in its notebook."""
    around = set(code.parent.outward())
    visible = [
        alias for alias in imports if isinstance(alias.scope.node, ast.Module) or alias.scope in around
    ]
    # An import under ``if __name__ == "__main__":`` has not run when the file is imported.
    visible = [
        alias
        for alias in visible
        if all(each in around for each in alias.outward() if isinstance(each.node, ast.If))
    ]
    return _TORCH_NAME.sub(lambda found: _shortest(found[0], visible), text)


def _shortest(name: str, aliases: list[Code]) -> str:
    spellings = []
    for alias in aliases:
        full = ".".join(path_of(alias).parts)
        if f"{name}.".startswith(f"{full}."):
            spellings.append(f"{name_bound_by(alias.node)}{name.removeprefix(full)}")
    return min(required(spellings), key=lambda spelling: spelling.count("."))
