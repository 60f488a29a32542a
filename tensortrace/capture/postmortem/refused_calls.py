"""Lines that fail on a layer, an optimizer or a tensor before any operator runs."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence
from types import FunctionType
from typing import Any, NamedTuple

import numpy
import torch
from torch import nn

from tensortrace.capture.postmortem.frame_values import MISSING, attributes_of, locals_of, named_values
from tensortrace.capture.postmortem.objects import handovers
from tensortrace.capture.postmortem.objects.values import Names, in_class, names_in, peek
from tensortrace.capture.postmortem.tracebacks import TracebackEntry
from tensortrace.capture.recorder import metadata
from tensortrace.capture.source.running_code import definition_of
from tensortrace.capture.source.user_code import is_user_code, location_in
from tensortrace.lineage.evidence import RefusedCall
from tensortrace.lineage.records import Location, Meta
from tensortrace.syntax.assignments import contributions
from tensortrace.syntax.code import Code

_MISCOUNTED = "(takes|missing|got an unexpected|got multiple)"
_ARGUMENTS = re.compile(rf"forward\(\) {_MISCOUNTED}")
_PICTURE = re.compile(r"Invalid shape \(([\d, ]*)\) for image data")
_ARRAY_LIBRARIES = ("matplotlib", "numpy", "pandas", "PIL", "scipy", "seaborn", "sklearn", "torchvision")
_OF_ARRAYS = re.compile(r"shape|dim|\d-?D\b|data type|dtype|numbers? of samples|size|length", re.I)
_MOST_FOLLOWED = 30


class Refusal(NamedTuple):
    evidence: RefusedCall
    tensors: tuple[Any, ...] = ()


def find_refusal(
    error: BaseException,
    steps: Sequence[TracebackEntry],
    own: Sequence[TracebackEntry],
    user_packages: frozenset[str],
) -> Refusal | None:
    code = own[-1].code if own and isinstance(error, IndexError | KeyError | TypeError | ValueError) else None
    if code is None:
        return None
    names, below = names_in(own[-1].frame), steps[steps.index(own[-1]) + 1 :]
    if isinstance(error, KeyError):  # Its message would run the key's __repr__.
        return None if below else _tensor_as_key(code, names, error)
    message = str(error)
    if isinstance(error, IndexError) and not below:
        return _missing_size(code, names)
    if isinstance(error, TypeError) and isinstance(code.node, ast.Call) and not below:
        return _no_such_form(code, names, message)
    if [step.frame.f_code for step in below] == [nn.Module.__setattr__.__code__]:
        return _no_parameter(locals_of(below[0].frame)) if "as parameter" in message else None
    if not (below and isinstance(code.node, ast.Call) and isinstance(error, TypeError | ValueError)):
        return None
    if _ARGUMENTS.search(message) and handovers.passes_arguments_on(below[-1]):
        return _other_arguments(locals_of(below[-1].frame).get("self"), user_packages)
    if message == "optimizer got an empty parameter list":
        return _no_parameters(code, names, user_packages)
    entry = next((step for step in below if not handovers.passes_arguments_on(step)), below[0])
    package = str(entry.frame.f_globals.get("__name__")).partition(".")[0]
    if package not in _ARRAY_LIBRARIES or not _OF_ARRAYS.search(message):
        return None
    given = list(handovers.arguments_of(code, names, below))
    if _PICTURE.search(message) and given:
        return _picture(code, given[0], own[-1])
    tensors = tuple(each.value for each in given if metadata.is_tensor(each.value))
    return Refusal(RefusedCall("library", code.called), tensors) if tensors else None


def _no_parameter(assigned: dict[str, Any]) -> Refusal | None:
    name, value = assigned["name"], assigned["value"]
    return Refusal(RefusedCall("parameter", name), (value,)) if metadata.is_tensor(value) else None


def _missing_size(code: Code, names: Names) -> Refusal | None:
    """``x.shape[2]`` and ``x.size()[2]`` index a tuple, so no operator sees them."""
    match code.node:
        case ast.Subscript(ast.Attribute(owner, "shape") | ast.Call(ast.Attribute(owner, "size"), [], [])):
            if metadata.is_tensor(tensor := peek(owner, names)):
                return Refusal(RefusedCall("shape", code.one_line), (tensor,))
    return None


def _tensor_as_key(code: Code, names: Names, error: KeyError) -> Refusal | None:
    """A dict finds a tensor by its identity, so one that holds a number never matches that number."""
    if not (isinstance(code.node, ast.Subscript) and error.args and metadata.is_tensor(error.args[0])):
        return None
    table = peek(code.node.value, names)
    if not (issubclass(type(table), dict) and type(next(iter(dict.keys(table)), None)) is int):
        return None
    given = code.at(code.node.slice).one_line
    return Refusal(RefusedCall("dict", code.at(code.node.value).one_line, given=given), error.args[:1])


def _no_such_form(call: Code, names: Names, message: str) -> Refusal | None:
    """Where the line itself fixes the number and the classes of an operator's arguments."""
    function = call.node.func
    owner = peek(function.value, names) if isinstance(function, ast.Attribute) else MISSING
    given = [*call.node.args, *(keyword.value for keyword in call.node.keywords)]
    is_spread = call.inside(ast.Starred) or not all(keyword.arg for keyword in call.node.keywords)
    # Only PyTorch has these words, so a method of something that cannot be looked at is a tensor's.
    is_method = owner is MISSING and message.startswith(f"{call.called}() received an invalid combination")
    is_method &= isinstance(function, ast.Attribute)
    if is_spread or not (owner is torch or metadata.is_tensor(owner) or is_method):
        return None
    has_subject = owner is torch and "got (Tensor," in message
    values = [peek(each, {}) for each in (given[1:] if has_subject else given)]
    is_literal = "invalid combination" in message and not any(value is MISSING for value in values)
    is_unlisted = call.called in ("cat", "stack") and [
        metadata.is_tensor(peek(each, names)) for each in given[:2]
    ] == [True, True]
    if not (is_literal or is_unlisted or re.match(rf"{call.called}\(\) {_MISCOUNTED}", message)):
        return None
    return Refusal(RefusedCall("operator", call.called), (owner,) if metadata.is_tensor(owner) else ())


def _other_arguments(layer: Any, user_packages: frozenset[str]) -> Refusal | None:
    forward = in_class(type(layer), "forward")
    if type(forward) is not FunctionType:
        return None
    parameters = forward.__code__.co_varnames[: forward.__code__.co_argcount]
    defined = _definition(forward, user_packages)
    return Refusal(RefusedCall("forward", type(layer).__name__, defined, parameters=parameters))


def _definition(function: Any, user_packages: frozenset[str]) -> Location | None:
    if type(function) is not FunctionType:
        return None
    code = function.__code__
    is_users = is_user_code(code.co_filename, str(function.__module__), user_packages)
    written = definition_of(code) if is_users else None
    return location_in(code, written.node.lineno) if written else None


def _no_parameters(call: Code, names: Names, user_packages: frozenset[str]) -> Refusal:
    given = next(
        (call.at(each) for each in (*call.node.args, *(each.value for each in call.node.keywords))), call
    )
    asked = (
        each.at(each.node.func.value)
        for code in _feeding(given)
        for each in code.inside(ast.Call)
        if each.called in ("parameters", "named_parameters") and isinstance(each.node.func, ast.Attribute)
    )
    owner = next(asked, None)
    model = peek(owner.node, names) if owner else MISSING
    kind = peek(owner.node.func, names) if owner and owner.called else type(model)
    if not (issubclass(type(kind), type) and nn.Module in kind.__mro__):
        return Refusal(RefusedCall("optimizer", given=given.one_line))
    methods = (_definition(method, user_packages) for method in vars(kind).values())
    weights = None if model is MISSING else _weights_of(model)
    return Refusal(
        RefusedCall(
            "optimizer",
            kind.__name__,
            next(filter(None, methods), None),
            given.one_line,
            weights=None if weights is None else len(weights),
            trainable=sum(weight.requires_grad for weight in weights or ()),
        )
    )


def _weights_of(model: Any) -> list[Any]:
    """A model's own ``parameters`` may be the user's code."""
    layers = {id(model): model}
    for layer in (queue := [model]):
        inner = [each for each in handovers.layers_of(layer) if each is not None and id(each) not in layers]
        layers.update((id(each), each) for each in inner)
        queue += inner
    tables = (attributes_of(layer).get("_parameters", {}) for layer in layers.values())
    return [weight for table in tables for weight in table.values() if weight is not None]


def _picture(call: Code, given: handovers.Given, step: TracebackEntry) -> Refusal | None:
    """An array counts if the source shows that it was a tensor."""
    if metadata.is_tensor(given.value):
        meta, tensors = Meta(*metadata.read(given.value)), [given.value]
    elif type(given.value) is numpy.ndarray:
        meta, sources = Meta("numpy", given.value.dtype.name, given.value.shape), _feeding(given.code)
        values = (value for code in sources for _, value in named_values(code, step.frame))
        if not (any("numpy" in code.words for code in sources) or any(map(metadata.is_tensor, values))):
            return None
        tensors = []
    else:
        return None
    return Refusal(RefusedCall("picture", call.called, given=given.code.one_line, meta=meta), tuple(tensors))


def _feeding(start: Code) -> list[Code]:
    found = [start]
    for code in found:
        found += [each for each in contributions(code) if each not in found][
            : max(_MOST_FOLLOWED - len(found), 0)
        ]
    return found
