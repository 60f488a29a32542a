"""Rebuilds the failing call from the traceback of an error that was raised while nothing was recording."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from types import ModuleType
from typing import Any, NamedTuple

from tensortrace.capture.postmortem.frame_values import MISSING, evaluate, locals_of
from tensortrace.capture.postmortem.tracebacks import TracebackEntry, steps_of
from tensortrace.capture.recorder import metadata
from tensortrace.capture.recorder.recorder import Recorder, marks_of

_WRITTEN_IN_PYTHON = ("torch.nn.functional", "torch.functional", "torch._tensor")
_OPERATORS = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "div",
    ast.MatMult: "matmul",
    ast.Pow: "pow",
    ast.BitAnd: "and",
    ast.BitOr: "or",
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
}


class _FailedCall(NamedTuple):
    name: str
    args: Sequence[Any]
    kwargs: dict[str, Any]


def record_failed_call(recorder: Recorder, error: BaseException) -> None:
    """It records nothing if an operand was a temporary, which the traceback does not hold."""
    steps = steps_of(error)
    if not steps or any(failed.marks == marks_of(error) for failed in recorder.failures):
        return
    with recorder.paused():
        # A recording would have seen PyTorch's outermost function, and not the calls inside it.
        inside = next((n for n, step in enumerate(steps) if _is_an_operator(step)), 0)
        call = _call_into(steps[inside]) if inside else _call_on(steps[-1])
        if call is None or not any(map(_holds_a_tensor, call.args)):
            return
        frames = [(step.frame, step.instruction, step.line) for step in steps[: inside or None]]
        place = recorder.places.locate_raised(frames)
        named = tuple(zip(call.kwargs, recorder.pack(call.kwargs.values(), place), strict=True))
        recorder.note_failure(error, call.name, place, recorder.pack(call.args, place), named)


def _is_an_operator(step: TracebackEntry) -> bool:
    code = step.frame.f_code
    is_public = not code.co_name.startswith("_") and "<" not in code.co_qualname
    return is_public and step.frame.f_globals.get("__name__") in _WRITTEN_IN_PYTHON


def _call_into(step: TracebackEntry) -> _FailedCall:
    code, given = step.frame.f_code, locals_of(step.frame)
    args = [given.get(name) for name in code.co_varnames[: code.co_argcount]]
    return _FailedCall(code.co_name, args, {})


def _call_on(step: TracebackEntry) -> _FailedCall | None:
    scope = {**step.frame.f_globals, **locals_of(step.frame)}
    keywords: list[ast.keyword] = []
    operands: list[ast.expr]
    match step.code and step.code.node:
        case ast.BinOp(left, operator, right) | ast.AugAssign(left, operator, right):
            name, operands = _OPERATORS.get(type(operator), ""), [left, right]
        case ast.Compare(left, [comparison], [right]):
            name, operands = _OPERATORS.get(type(comparison), ""), [left, right]
        case ast.Subscript(left, right):
            name, operands = "getitem", [left, right]
        case ast.Call(ast.Attribute(left, name), arguments, keywords):
            is_function = issubclass(type(evaluate(_root_of(left), scope)), ModuleType)
            operands = arguments if is_function else [left, *arguments]
        case _:
            return None
    args = [_value(operand, scope) for operand in operands]
    kwargs = {keyword.arg: _value(keyword.value, scope) for keyword in keywords if keyword.arg}
    if not name or any(value is MISSING for value in args):
        return None
    return _FailedCall(name, args, {key: value for key, value in kwargs.items() if value is not MISSING})


def _value(node: ast.expr, scope: dict[str, Any]) -> Any:
    if isinstance(node, ast.Tuple | ast.List):
        items = [_value(item, scope) for item in node.elts]
        return MISSING if any(item is MISSING for item in items) else tuple(items)
    return evaluate(node, scope)


def _root_of(node: ast.expr) -> ast.expr:
    return _root_of(node.value) if isinstance(node, ast.Attribute) else node


def _holds_a_tensor(value: Any) -> bool:
    return metadata.is_tensor(value) or (type(value) in (list, tuple) and any(map(metadata.is_tensor, value)))
