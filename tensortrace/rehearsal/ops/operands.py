"""Tells a call's operands from tensors that merely stand for a number, such as a size or a ``k``."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, NamedTuple

import torch
from torch import Tensor

from tensortrace.rehearsal.core.placement import address_of, place_of, tensors_in
from tensortrace.rehearsal.ops.calls import RehearsedCall


class PlacedOperand(NamedTuple):
    name: str
    tensor: Tensor
    place: int


def is_builtin(name: str) -> bool:
    return bool(_overloads(name))


def operands_of(call: RehearsedCall) -> list[PlacedOperand]:
    given: list[tuple[int | str, Any]] = [*enumerate(call.args), *call.kwargs.items()]
    found: list[PlacedOperand] = []
    for slot, value in given:
        name = _tensor_parameter(call.name, "self" if slot == "input" else slot)
        if call.name in ("einsum", "meshgrid"):  # Python passes one by one what these take as a list.
            name = "tensors"
        if name is None and is_builtin(call.name) and slot != "input":
            continue
        found += [
            PlacedOperand(name or str(slot), x, place_of(x)) for x in tensors_in((value,)) if _has_place(x)
        ]
    return found


def _has_place(tensor: Tensor) -> bool:
    """False on a real device such as meta, for a tensor with no storage, and for a data-less causal mask."""
    return tensor.is_cpu and bool(address_of(tensor)) and type(tensor).__module__ != "torch.nn.attention.bias"


@lru_cache(maxsize=4096)
def _tensor_parameter(operator: str, slot: int | str) -> str | None:
    """The name of the tensor that some overload of the operator takes at this position or keyword."""
    for parameters in _overloads(operator):
        for position, parameter in enumerate(parameters):
            here = parameter.name == slot or (position == slot and not parameter.kwarg_only)
            if here and "Tensor" in str(parameter.type):
                return str(parameter.name)
    return None


@lru_cache(maxsize=4096)
def _overloads(operator: str) -> list[list[Any]]:
    if not operator.isidentifier():
        return []
    return [schema.arguments for schema in torch._C._jit_get_schemas_for_operator(f"aten::{operator}")]
