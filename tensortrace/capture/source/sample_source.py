"""Reads from a dataset's source which line puts a value into its samples.

A Python float or a NumPy array has no lineage until collate makes a tensor of it, far from the user's code.
"""

from __future__ import annotations

import ast
import inspect
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from types import CodeType, FunctionType
from typing import Any

from tensortrace.capture.source import code_text
from tensortrace.capture.source.branches_taken import Outcomes, can_run, outcomes_in, runs_before
from tensortrace.capture.source.notebook_cells import file_of
from tensortrace.capture.source.running_code import definition_of
from tensortrace.capture.source.sites import target_text
from tensortrace.capture.source.user_code import is_user_code, location_in
from tensortrace.lineage.records import Site
from tensortrace.syntax.assignments import targets_in, value_for
from tensortrace.syntax.code import Code

_STEP = re.compile(r'\["(.*?)"\]|\[(\d+)\]|\.(\w+)')
_MOST_RENAMES = 8
_MOST_VALUES = 8
_MOST_ALTERNATIVES = 2


def site_of_key(
    dataset: object, key: str, iterable: bool, user_packages: Collection[str], *, is_rare: bool
) -> Site | None:
    try:
        settings = object.__getattribute__(dataset, "__dict__")
    except AttributeError:
        settings = {}
    return site_in_class(type(dataset), key, iterable, user_packages, is_rare=is_rare, settings=settings)


def site_in_class(
    kind: type,
    key: str,
    iterable: bool,
    user_packages: Collection[str],
    *,
    is_rare: bool,
    settings: Mapping[str, Any] | None = None,
) -> Site | None:
    for name in ("__iter__",) if iterable else ("__getitem__", "__getitems__"):
        method = inspect.getattr_static(kind, name, None)
        for _ in range(_MOST_RENAMES):
            if (wrapped := inspect.getattr_static(method, "__wrapped__", None)) is None:
                break
            method = wrapped
        if type(method) is FunctionType:
            code = method.__code__
            if is_user_code(code.co_filename, str(method.__module__), user_packages):
                code_text.note(code, method.__globals__)
                if (function := _definition(code, file := file_of(code))) is None:
                    return None
                return _site(code, file, key, is_rare, outcomes_in(function, settings or {}))
    return None


@lru_cache(maxsize=256)
def _definition(code: CodeType, file: str) -> Code | None:
    """``file`` is for the cache: equal code can come from two files."""
    return definition_of(code)


@lru_cache(maxsize=256)
def _site(code: CodeType, file: str, key: str, is_rare: bool, outcomes: Outcomes) -> Site | None:
    """Which line ran may not be known. A rare sample likely took a special branch, and a usual one none."""
    function = _definition(code, file)
    given = function.inside(ast.Return, ast.Yield) if function else []
    given = [each for each in given if each.scope == function and each.node.value and can_run(each, outcomes)]
    results = [result for each in given if (result := each.at(each.node.value)).text != "None"]
    values = [
        (result, value)
        for result in results
        for value in _values_under(result, key, code.co_name == "__getitems__", outcomes)
    ]
    values.sort(key=lambda pair: (any(map(_is_special, pair)) == is_rare, pair[0].node.lineno), reverse=True)
    sites: dict[int, Site] = {}
    for _, value in values:
        line = value.node.lineno
        sites.setdefault(line, Site(location_in(code, line), value.one_line, target_text(value)))
    if not sites:
        return None
    likeliest, *others = sites.values()
    return replace(likeliest, callers=tuple(s.location for s in others[:_MOST_ALTERNATIVES] if s.location))


def _is_special(result: Code) -> bool:
    return any(
        isinstance(outer, ast.ExceptHandler) or (isinstance(outer, ast.If) and inner in outer.body)
        for inner, outer in pairwise(each.node for each in result.outward_in_scope())
    )


def _values_under(result: Code, key: str, is_batch: bool, outcomes: Outcomes) -> list[Code]:
    values = [result]
    if is_batch and isinstance(samples := _resolved(values, outcomes)[0].node, ast.ListComp):
        values = [result.at(samples.elt)]
    whole: list[Code] = []
    for text, number, attribute in _STEP.findall(key):
        step, entries = int(number) if number else text or attribute, list[Code]()
        for value in values:
            stored, is_sure = _assigned(value, outcomes, f"[{step!r}]")
            entries += stored
            for sample in () if is_sure else _resolved([value], outcomes):
                if entry := _entry(sample.node, step):
                    entries.append(value.at(entry))
                elif not stored:
                    whole.append(sample)
        values = entries[:_MOST_VALUES]
    return [*_resolved(values, outcomes), *whole]


def _resolved(values: list[Code], outcomes: Outcomes) -> list[Code]:
    for _ in range(_MOST_RENAMES):
        values = [each for value in values for each in _assigned(value, outcomes)[0] or [value]][
            :_MOST_VALUES
        ]
    return values


def _assigned(name: Code, outcomes: Outcomes, subscript: str = "") -> tuple[list[Code], bool]:
    """What ``sample = ...`` or ``sample["age"] = ...`` can have left, last first, and whether one has run."""
    found: list[Code] = []
    targets = targets_in(name.scope, name.node.id + subscript) if isinstance(name.node, ast.Name) else []
    for target in reversed([each for each in targets if each.statement.node.lineno < name.node.lineno]):
        if (value := value_for(target)) and (has_run := runs_before(target, name, outcomes)) is not False:
            found.append(value)
            if has_run:
                return found, True
    return found, False


def _entry(node: ast.expr, step: int | str) -> ast.expr | None:
    if isinstance(node, ast.Dict):
        pairs = zip(node.keys, node.values, strict=True)
        return next(
            (value for key, value in pairs if isinstance(key, ast.Constant) and key.value == step), None
        )
    if isinstance(node, ast.Call):
        return next((keyword.value for keyword in node.keywords if keyword.arg == step), None)
    if isinstance(node, ast.Tuple | ast.List) and isinstance(step, int) and step < len(node.elts):
        return node.elts[step]
    return None
