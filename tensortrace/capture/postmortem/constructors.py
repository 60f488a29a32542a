"""The lines that built layers and transforms with no weights, which left no record as they were built."""

from __future__ import annotations

import ast
from functools import partial

from tensortrace.capture.postmortem import source_search
from tensortrace.capture.postmortem.scene import Scene
from tensortrace.lineage.records import Location
from tensortrace.syntax.code import Code

_MOST_SEARCHED = 50_000


def in_place_layers(scene: Scene, since: int) -> dict[str, Location]:
    """By class, the line that built a layer which has run with ``inplace=True``, if there is just one."""
    ran = filter(None, map(scene.ops.get, range(since, min(scene.op.id, since + _MOST_SEARCHED))))
    found = {}
    for name in {op.site.module_type for op in ran if op.kwargs.get("inplace") is True}:
        if call := source_search.only_call(scene, partial(_builds_in_place, name)):
            found[name] = call.location
    return found


def _builds_in_place(layer: str, call: Code) -> bool:
    if call.called != layer:
        return False
    named = [keyword.value for keyword in call.node.keywords if keyword.arg == "inplace"]
    return "True" in map(ast.unparse, call.node.args) or any(ast.unparse(value) != "False" for value in named)
