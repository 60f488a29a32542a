"""Finds the array, list or tuple that was passed where a tensor was needed, and its assignment."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from types import FunctionType
from typing import Any

from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from tensortrace.capture.postmortem.frame_values import contents, locals_of, named_values
from tensortrace.capture.postmortem.tracebacks import TracebackEntry
from tensortrace.capture.recorder.arguments import describe
from tensortrace.capture.recorder.dataset_indices import underlying
from tensortrace.capture.source.notebook_cells import file_of
from tensortrace.capture.source.running_code import definition_of
from tensortrace.capture.source.sample_source import site_of_key
from tensortrace.capture.source.user_code import location_in
from tensortrace.lineage.events import NonTensor
from tensortrace.lineage.records import Location, OtherArgument
from tensortrace.syntax.assignments import last_value
from tensortrace.syntax.code import Code

_WANTS_A_TENSOR = re.compile(
    r"(must be|[Ee]xpected) (a |tuple of )?Tensor|invalid combination of arguments"
    r"|unsupported operand type.*Tensor|Concatenation operation is not implemented"
)
_LACKS = re.compile(r"'(?:numpy\.)?(ndarray|list|tuple|Image|\w+ImageFile)' object has no attribute '(\w+)'")
_MOST_DECORATORS = 4
_GIVEN = re.compile(r"(?:not|got) \(?(list|tuple|NoneType|Image|\w+ImageFile)\b")


def find_non_tensor(error: BaseException, own: Sequence[TracebackEntry]) -> NonTensor | None:
    step = own[-1] if own and isinstance(error, TypeError | AttributeError) else None
    failed = step.code if step else None
    if step is None or failed is None or not (kind := _wrong_type(str(error), failed)):
        return None
    found = named_values(failed, step.frame)
    found += [entry for name, value in found for entry in contents(name, value)]
    for name, value in found:
        if type(value).__name__ == kind and (described := _described(value)):
            if described.text == "str":
                # Texts are everywhere, so they count only if a loader gave them.
                line = _dataset_line(name, step)
                return NonTensor(name, described, line) if line else None
            # Every None is the same object, so it is known by its name alone.
            places = (
                assignment_of(value, outer, name if value is None else "")
                for outer in own[:: -1 if value is None else 1]
            )
            return NonTensor(
                name, described, _attribute_assignment(name, step) or next(filter(None, places), None)
            )
    return None


def _wrong_type(message: str, failed: Code) -> str:
    if lacking := _LACKS.search(message):
        return lacking[1] if hasattr(Tensor, lacking[2]) else ""
    if "tuple indices must be integers or slices, not tuple" in message:
        return "tuple"
    if "'int' object is not callable" in message:
        return "ndarray" if _calls(failed, "size") else ""
    if not _WANTS_A_TENSOR.search(message):
        return ""
    return "ndarray" if "numpy" in message else given[1] if (given := _GIVEN.search(message)) else ""


def _described(value: Any) -> OtherArgument | None:
    """None for a list of things that no tensor could be made of."""
    described = OtherArgument(*describe(value)[1:])
    if (
        described.type == "ndarray"
        or described.text in ("Tensor", "int", "float", "str")
        or value is None
        or type(value).__module__.startswith("PIL.")
        or "numpy" in described.text
    ):
        return replace(described, type=type(value).__name__)
    return None


def _attribute_assignment(name: str, step: TracebackEntry) -> Location | None:
    """``self.table`` is usually assigned in another method of the class."""
    method = definition_of(step.frame.f_code) if name.startswith("self.") else None
    owner = method.file.parents.get(method.node) if method else None
    for other in owner.body if isinstance(owner, ast.ClassDef) else ():
        if method and (value := last_value(method.at(other), name, sys.maxsize)):
            return _location(value, step)
    return None


def _dataset_line(name: str, step: TracebackEntry) -> Location | None:
    """For a variable of ``for x, y in loader``: the line of the loader's dataset that gives that entry."""
    for loop in step.code.outward_in_scope() if step.code else ():
        targets = loop.at(loop.node.target).inside(ast.Tuple) if isinstance(loop.node, ast.For) else []
        names = [ast.unparse(item) for item in targets[-1].node.elts] if targets else []
        if name in names:
            given = [value for _, value in named_values(loop.at(loop.node.iter), step.frame)]
            datasets = [vars(value)["dataset"] for value in given if issubclass(type(value), DataLoader)]
            datasets += [value for value in given if issubclass(type(value), Dataset)]
            makers = (underlying(dataset, 0).maker for dataset in datasets)
            sites = (
                site_of_key(maker, f"[{names.index(name)}]", False, (), is_rare=False) for maker in makers
            )
            return next((site.location for site in sites if site), None)
    return None


def assignment_of(
    array: Any, step: TracebackEntry, only: str = "", made_by: Callable[[Code], bool] | None = None
) -> Location | None:
    """``only`` is the variable to look for, and ``made_by`` a test for one of its value's calls."""
    scope = definition_of(step.frame.f_code)
    for name, value in locals_of(step.frame).items():
        holds_it = value is array or any(item is array for _, item in contents(name, value))
        if scope and holds_it and only in ("", name) and (assigned := last_value(scope, name, step.line)):
            made = _returned_by(assigned, step) or assigned
            return (
                _location(made, step) if made_by is None or any(map(made_by, made.inside(ast.Call))) else None
            )
    return None


def _returned_by(value: Code, step: TracebackEntry) -> Code | None:
    """For ``codes = extract(...)``: where a function of the same file turns a tensor into its result."""
    name = value.called if isinstance(getattr(value.node, "func", None), ast.Name) else ""
    function = step.frame.f_globals.get(name)
    for _ in range(_MOST_DECORATORS):
        function = vars(function).get("__wrapped__", function) if type(function) is FunctionType else None
    if type(function) is not FunctionType or file_of(function.__code__) != file_of(step.frame.f_code):
        return None
    scope = definition_of(function.__code__)
    if scope is None or len(scope.results) != 1:
        return None
    (result,) = scope.results
    made = last_value(scope, result.text, result.node.lineno) if isinstance(result.node, ast.Name) else None
    return made or result if _calls(made or result, "numpy", "tolist") else None


def _calls(code: Code, *names: str) -> bool:
    return any(call.called in names for call in code.inside(ast.Call))


def _location(code: Code, step: TracebackEntry) -> Location:
    """With the rest of a statement that goes on over several lines."""
    return replace(location_in(step.frame.f_code, code.node.lineno), function=code.location.function)
