"""Finds in the user's source what ran no operator, such as the line that built a transform."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator

from tensortrace.capture.postmortem.scene import Scene
from tensortrace.syntax.assignments import contributions
from tensortrace.syntax.code import Code

_MOST_FOLLOWED = 200


def only_call(scene: Scene, matches: Callable[[Code], object]) -> Code | None:
    """The one call in the source that matches. Of cells that assign to one name, the latest counts."""
    found: dict[object, Code] = {}
    for module in scene.modules:
        is_cell = module.file.location.cell is not None
        for call in filter(matches, module.inside(ast.Call)):
            if not (is_cell and any(_supersedes(newer, call) for newer in found.values())):
                found.setdefault((call.file, call.node.lineno), call)
    return next(iter(found.values())) if len(found) == 1 else None


def _supersedes(newer: Code, older: Code) -> bool:
    return newer.file is not older.file and _assigned(newer) == _assigned(older)


def _assigned(code: Code) -> str:
    """The target of the statement that some code is part of, or else all of the statement."""
    statement = code.statement.node
    return ast.unparse(statement.targets[0] if isinstance(statement, ast.Assign) else statement)


def feeding(scene: Scene, start: Code) -> Iterator[Code]:
    """An expression, and those that its variables were computed from, nearest first."""
    queue = [start]
    for code in queue:
        yield code
        for earlier in (*contributions(code), *_results_of_calls(scene, code)):
            if len(queue) < _MOST_FOLLOWED and earlier not in queue:
                queue.append(earlier)


def _results_of_calls(scene: Scene, code: Code) -> Iterator[Code]:
    called = {call.called for call in code.inside(ast.Call) if isinstance(call.node.func, ast.Name)}
    for module in scene.modules if called else ():
        for function in module.node.body:
            if isinstance(function, ast.FunctionDef) and function.name in called:
                called.remove(function.name)
                yield from module.at(function).results
