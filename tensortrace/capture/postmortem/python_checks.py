"""Errors that no operator raised: checks written in Python."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence
from typing import Any

from torch import Size
from torch.distributions import Distribution

from tensortrace.capture.mode.private_names import DisableTorchFunction
from tensortrace.capture.postmortem.frame_values import contents, locals_of, named_values
from tensortrace.capture.postmortem.tracebacks import TracebackEntry
from tensortrace.capture.recorder import metadata
from tensortrace.lineage.errors import Complaint, complaint_in

_OPERATORS = {ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div", ast.MatMult: "matmul", ast.Pow: "pow"}
_NEAREST = 3
_METADATA = ("shape", "size", "dim", "ndim", "dtype", "device", "is_cuda", "is_floating_point")
_SPEAKS_OF_METADATA = re.compile(
    r"\b((\w+_)?shapes?|sizes?|dims?|dimensions?|dtypes?|floating|devices?|channels?|\dD)\b", re.I
)


def checked_tensors(error: BaseException, last: TracebackEntry, is_users: bool) -> tuple[str, list[Any]]:
    """The test that failed, and the tensors that it was about, if it was about any."""
    if (failed := last.code) is None:
        return "", []
    statement = failed.statement.node
    test: ast.expr | None = None
    if isinstance(statement, ast.Assert):
        test = statement.test
    elif isinstance(statement, ast.Raise):
        test = next(
            (each.node.test for each in failed.outward_in_scope() if isinstance(each.node, ast.If)), None
        )
    elif isinstance(statement, ast.Assign) and complaint_in(str(error)) is Complaint.UNPACKING:
        test = statement.value
    if test is None:
        return "", []
    text = failed.at(test).one_line
    named = named_values(failed.at(test), last.frame)
    values = [value for _, value in named]
    tensors = list({id(value): value for value in values if metadata.is_tensor(value)}.values())
    if isinstance(statement, ast.Assign) and metadata.is_tensor(dict(named).get(text)):
        return f"iter({text})", tensors[:1]
    if tensors and any(each.node.attr in _METADATA for each in failed.at(test).inside(ast.Attribute)):
        return text, tensors
    if isinstance(statement, ast.Assign) and type(shape := dict(named).get(text)) is Size:
        # The shape was put in a variable, as in ``batch, steps = input_shape``.
        in_reach = filter(metadata.is_tensor, locals_of(last.frame).values())
        return text, [tensor for tensor in in_reach if metadata.read(tensor)[2] == shape][:1]
    if not is_users and _SPEAKS_OF_METADATA.search(str(error)):
        given, code = locals_of(last.frame), last.frame.f_code
        arguments = [given.get(name) for name in code.co_varnames[: code.co_argcount]]
        distributions = [value for value in arguments if issubclass(type(value), Distribution)]
        held = [item for value in distributions for _, item in contents("", value)]
        return text, list(filter(metadata.is_tensor, [*arguments, *held]))
    return "", []


def raising_text(step: TracebackEntry) -> str | None:
    """The source of the ``assert`` or ``raise`` that failed, if it was one."""
    statement = step.code.statement if step.code else None
    return statement.text if statement and isinstance(statement.node, ast.Assert | ast.Raise) else None


def operation_on(step: TracebackEntry) -> tuple[str, list[Any]]:
    """The operator and the tensors of a line that failed unrecorded, as one in a gradient hook does."""
    if (failed := step.code) is None:
        return "", []
    if isinstance(node := failed.node, ast.Call) and isinstance(node.func, ast.Attribute):
        name = node.func.attr
    elif isinstance(node, ast.BinOp | ast.AugAssign):
        name = _OPERATORS.get(type(node.op), "add")
    else:
        return "", []
    found = sorted(named_values(failed, step.frame), key=lambda pair: failed.one_line.find(pair[0]))
    return name, list({id(value): value for _, value in found if metadata.is_tensor(value)}.values())


def tensor_without_grad(complaint: Complaint | None, step: TracebackEntry) -> tuple[str, Any] | None:
    """On a line that failed on a None: a tensor whose ``.grad`` it reads, and that can have none."""
    failed = step.code if complaint in (Complaint.NONE_GIVEN, Complaint.NONE_USED) else None
    if failed is None:
        return None
    values = dict(named_values(failed, step.frame))
    for part in failed.inside(ast.Attribute):
        if part.node.attr == "grad":
            tensor: Any = values.get(part.at(part.node.value).one_line)
            with DisableTorchFunction():
                if not metadata.is_tensor(tensor) or tensor.retains_grad:
                    continue
                if not tensor.is_leaf or (not tensor.requires_grad and tensor.grad is None):
                    return part.one_line, tensor
    return None


def refused_non_leaf(complaint: Complaint | None, last: TracebackEntry) -> list[Any]:
    """The tensor that an optimizer would not take."""
    is_refused = last.frame.f_code.co_name == "add_param_group" and complaint is Complaint.NON_LEAF
    return list(filter(metadata.is_tensor, [locals_of(last.frame).get("param")])) if is_refused else []


def checked_by_library(error: BaseException, below: Sequence[TracebackEntry]) -> list[Any]:
    """The nearest tensor that a library was given, for a check that it makes on plain sizes."""
    if _SPEAKS_OF_METADATA.search(str(error)) or re.search(r"\b(height|width)\b", str(error)):
        for step in reversed(below[-_NEAREST:]):
            given, code = locals_of(step.frame), step.frame.f_code
            if tensors := list(
                filter(metadata.is_tensor, map(given.get, code.co_varnames[: code.co_argcount]))
            ):
                return tensors if len(tensors) == 1 else []
    return []


def given_to_compiled(steps: Sequence[TracebackEntry]) -> list[Any] | None:
    """The tensors of the outermost compiled call, if the error came out of one."""
    for step in steps:
        code = step.frame.f_code
        if code.co_name in ("compile_wrapper", "_fn") and code.co_filename.endswith("eval_frame.py"):
            given = locals_of(step.frame)
            if "prior_skip_guard_eval_unsafe" in given:  # torch.compiler.disable has a wrapper too.
                values = (*given.get("args", ()), *given.get("kwargs", {}).values())
                return list(filter(metadata.is_tensor, values))
    return None
