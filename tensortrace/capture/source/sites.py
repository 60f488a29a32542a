"""Turns a place into a Site, with source text and names. This runs only when somebody asks."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterator
from dataclasses import fields
from functools import lru_cache
from itertools import groupby
from types import CodeType
from typing import Any

from tensortrace.capture.mode.debuggers import STAND_IN_NAME
from tensortrace.capture.source.call_tree import CallPoint
from tensortrace.capture.source.code_text import line_of, lines_of
from tensortrace.capture.source.module_paths import CALL_CODE
from tensortrace.capture.source.names_used import is_method_call, size_names, sizes_read
from tensortrace.capture.source.running_code import code_at
from tensortrace.capture.source.user_code import is_user_code, location_in
from tensortrace.lineage.records import Location, ModuleCall, Site
from tensortrace.support.internal_errors import OWN_FOLDER
from tensortrace.syntax.assignments import targets_of
from tensortrace.syntax.code import Code

_PLUMBING = frozenset({STAND_IN_NAME, "__torch_function__", "handle_torch_function"})
_WRAPPERS = frozenset({"_call_impl", "_wrapped_call_impl", "_bootstrap", "_bootstrap_inner"})
_FIELDS = tuple(field.name for field in fields(Site))
_OF_THE_STACK = ("location", "via", "library", "callers", "module", "module_type")
_OF_THE_CALLERS = ("model", "autocast", "modules")
_MOST_CALLERS = 8
_MOST_VIA = 10
_LONGEST_EXPRESSION = 400


def site_of(place: CallPoint, user_packages: Collection[str]) -> Site:
    if place.site is None:
        place.site = _LazySite(place, user_packages)
    return place.site


class _LazySite(Site):
    """Works out its fields when one is first read. Diagnosis passes many operations, and asks about few."""

    __slots__ = ("_place", "_user_packages")
    _place: CallPoint
    _user_packages: Collection[str]

    def __init__(self, place: CallPoint, user_packages: Collection[str]) -> None:
        object.__setattr__(self, "_place", place)
        object.__setattr__(self, "_user_packages", user_packages)

    def __getattr__(self, name: str) -> Any:
        if name not in _FIELDS:
            raise AttributeError(name)
        stack = list(_outward(self._place))
        own = [place for place in stack if _is_users(place, self._user_packages)]
        if name in _OF_THE_STACK:
            values = _from_stack(self._place, stack, own)
        elif name in _OF_THE_CALLERS:
            values = _of_the_callers(stack, own)
        elif name == "method":  # Every operation is asked this, and few the rest.
            code = _expression(own)
            values = {name: bool(code and is_method_call(code, own[0].context.function.module_name))}
        else:
            values = _as_written(_expression(own))
        for field, value in values.items():
            object.__setattr__(self, field, value)
        return values[name]

    @property  # type: ignore[misc]
    def __class__(self) -> type[Site]:  # type: ignore[override]
        """So that it equals a Site, and ``dataclasses.replace`` makes one."""
        return Site

    def __reduce__(self) -> tuple[Any, ...]:
        return Site, tuple(getattr(self, name) for name in _FIELDS)


def _is_users(place: CallPoint, user_packages: Collection[str]) -> bool:
    function = place.context.function
    return is_user_code(function.code.co_filename, function.module_name, user_packages)


def _from_stack(place: CallPoint, stack: list[CallPoint], own: list[CallPoint]) -> dict[str, Any]:
    below = stack[: stack.index(own[0])] if own else stack
    label = place.context.label
    return {
        "location": _location(own[0]) if own else None,
        "via": _via(below),
        "library": _location(below[0]) if below else None,
        "callers": tuple(map(_location, own[1 : 1 + _MOST_CALLERS])),
        "module": label.path if label else "",
        "module_type": label.type if label else "",
    }


def _expression(own: list[CallPoint]) -> Code | None:
    code = _code(own[0]) if own else None
    if code and isinstance(code.node, ast.stmt) and not isinstance(code.node, ast.AugAssign | ast.Assign):
        code = code.at(code.node.iter) if isinstance(code.node, ast.For) else None
    return code


@lru_cache(maxsize=4096)
def _as_written(code: Code | None) -> dict[str, Any]:
    """Every layer of one class has the same."""
    return {
        "expression": code.one_line[:_LONGEST_EXPRESSION] if code else "",
        "target": target_text(code) if code else "",
        "discarded": bool(code and isinstance(code.parent.node, ast.Expr)),
        "sizes": sizes_read(code) if code else (),
        "size_names": size_names(code) if code else (),
    }


def _of_the_callers(stack: list[CallPoint], own: list[CallPoint]) -> dict[str, Any]:
    """For these, the source of every function on the stack has to be read."""
    return {
        "model": _model_name(stack, own),
        "autocast": next(filter(None, map(_autocast, own)), None),
        "modules": tuple(reversed(list(_module_calls(stack, own)))),
    }


def _module_calls(stack: list[CallPoint], own: list[CallPoint]) -> Iterator[ModuleCall]:
    for place in stack:
        context = place.context
        if context.function.code is CALL_CODE and context.label:
            caller, location, target = context.parent, None, ""
            if caller and caller in own and (call := _code(caller)):
                location = _location(caller)
                target = target_text(call)
            yield ModuleCall(context.label.path, context.label.type, location, target)


def _outward(place: CallPoint | None) -> Iterator[CallPoint]:
    while place is not None:
        if not is_plumbing(place.context.code):
            yield place
        place = place.context.parent


def is_plumbing(code: CodeType) -> bool:
    """Whether a frame is on the stack only because of a function mode."""
    return code.co_name in _PLUMBING or code.co_filename.startswith(OWN_FOLDER)


def target_text(value: Code) -> str:
    """For ``Site.target``, in which the names of a tuple are joined by " , "."""
    return " , ".join(target.one_line for target in targets_of(value))


def _code(place: CallPoint) -> Code | None:
    return code_at(place.context.function.code, place.instruction)


def _location(place: CallPoint, line: int | None = None) -> Location:
    function = place.context.function
    line = line or line_of(function.code, place.instruction, place.line)
    if line not in function.locations:
        function.locations[line] = location_in(function.code, line, function.cell)
    return function.locations[line]


def _via(below: list[CallPoint]) -> tuple[str, ...]:
    names = []
    for place in reversed(below):
        code = place.context.function.code
        if "<" not in code.co_qualname and code.co_name not in _WRAPPERS:
            package = place.context.function.module_name.partition(".")[0]
            names.append(code.co_qualname if "." in code.co_qualname else f"{package}.{code.co_qualname}")
    names = [name for name, _ in groupby(names)]
    return tuple(names if len(names) <= _MOST_VIA else [*names[: _MOST_VIA - 4], *names[-4:]])


def _model_name(stack: list[CallPoint], own: list[CallPoint]) -> str:
    inside = [place for place in stack if place.context.label]
    if not inside or (root := inside[-1].context.label) is None:
        return ""
    caller = inside[-1].context.parent
    call = _code(caller) if caller in own and caller else None
    function = call.node.func if call and isinstance(call.node, ast.Call) else None
    if call and isinstance(function, ast.Name | ast.Attribute | ast.Subscript):
        name = call.at(function).one_line
        if "(" not in name and name != "self":
            return name
    return root.type


@lru_cache(maxsize=64)
def _mentions_autocast(text: str) -> bool:
    return "autocast" in text


def _autocast(place: CallPoint) -> Location | None:
    code = _code(place) if _mentions_autocast(lines_of(place.context.code).text) else None
    for manager in code.managers() if code else ():
        if any("autocast" in word for word in manager.words):
            return _location(place, manager.node.lineno)
    return None
