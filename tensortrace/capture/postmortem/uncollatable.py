"""Finds the None, picture or text in a batch's samples on which collate failed."""

from __future__ import annotations

import ast
import re
from collections import UserDict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy

from tensortrace.capture.postmortem import source_search
from tensortrace.capture.postmortem.frame_values import attributes_of, locals_of
from tensortrace.capture.postmortem.scene import Scene
from tensortrace.capture.postmortem.tracebacks import TracebackEntry
from tensortrace.capture.recorder.dataset_indices import SampleOrigin
from tensortrace.capture.source.sample_source import site_of_key
from tensortrace.lineage.evidence import Uncollatable
from tensortrace.lineage.records import Location

_DEEPEST = 4
_MOST_ENTRIES = 64
_REFUSAL = re.compile(r"batch must contain|NoneType|too many dimensions 'str'|invalid data type 'str'")
_COLLATORS = ("default_collate", "torch_default_data_collator", "__call__", "torch_call")


def samples_refused(error: BaseException, steps: Sequence[TracebackEntry]) -> list[Any]:
    """What a library's collate function was given, if it failed on something that is no number."""
    if _REFUSAL.search(str(error)):
        for step in steps:
            code = step.frame.f_code
            if code.co_name in _COLLATORS and "collat" in code.co_filename:
                given = locals_of(step.frame)
                samples = given.get("batch" if code.co_name == "default_collate" else "features")
                return samples if type(samples) is list else []
    return []


def find(scene: Scene, sources: list[SampleOrigin], failing_key: str) -> Uncollatable | None:
    samples, message = samples_refused(scene.error, scene.steps), str(scene.error)
    found = [
        (row, key, kind)
        for row, sample in enumerate(samples)
        for key, value in _entries(sample, "", _DEEPEST)
        if (kind := _kind_of(value, message)) and failing_key in ("", key)
    ]
    if not found:
        return None
    row, key, kind = found[0]
    is_in_all = sum(entry[1:] == (key, kind) for entry in found) == len(samples)
    lines = _lines_of(scene, sources[row], key, kind, is_in_all) if len(sources) == len(samples) else ()
    return Uncollatable(key, kind, row, is_in_all, next(iter(lines), None), lines[1:])


def _entries(value: Any, key: str, depth: int) -> Iterator[tuple[str, Any]]:
    yield key, value
    value = attributes_of(value).get("data") if issubclass(type(value), UserDict) else value
    items: Any = ()
    if issubclass(type(value), dict):
        items = ((f'["{name}"]', item) for name, item in dict.items(value) if type(name) is str)
    elif type(value) in (list, tuple):
        items = ((f"[{number}]", item) for number, item in enumerate(value))
    for subscript, item in islice(items, _MOST_ENTRIES if depth else 0):
        yield from _entries(item, key + subscript, depth - 1)


def _kind_of(value: Any, message: str) -> str:
    """What to call a value, if it is of the kind that the error names."""
    kind = type(value)
    if value is None:
        return "None" if "NoneType" in message else ""
    if kind is str:
        return "string" if "'str'" in message else ""
    if kind is numpy.ndarray:
        what = "array of objects" if value.dtype.kind == "O" else "array of strings"
        return what if value.dtype.kind in "OSU" and message.endswith(f"found {value.dtype}") else ""
    if not message.endswith(f"{kind.__qualname__}'>") or "NoneType" in message:
        return ""
    return "PIL Image" if kind.__module__.startswith("PIL.") else kind.__name__


def _lines_of(
    scene: Scene, source: SampleOrigin, key: str, kind: str, is_in_all: bool
) -> tuple[Location, ...]:
    """The lines of the dataset's own method, or for a library's dataset the line that built it."""
    name = type(source.maker).__name__
    if kind == "None" and not key and (line := _returns_none(scene, name)):
        return (line,)
    site = site_of_key(source.maker, key, False, scene.recorder.user_packages, is_rare=not is_in_all)
    built = None if site else source_search.only_call(scene, lambda call: call.called == name)
    return site.lines if site else (built.location,) if built else ()


def _returns_none(scene: Scene, dataset: str) -> Location | None:
    """The one ``return None`` of ``__getitem__``, or else its last line, after which it returns nothing."""
    for method in (each for module in scene.modules for each in module.inside(ast.FunctionDef)):
        if (getattr(method.parent.node, "name", ""), method.node.name) == (dataset, "__getitem__"):
            empty = [
                each
                for each in method.inside(ast.Return)
                if ast.unparse(each.node) in ("return", "return None")
            ]
            if not empty and not isinstance(last := method.node.body[-1], ast.Return):
                return method.at(last).location
            return empty[0].location if len(empty) == 1 else None
    return None
