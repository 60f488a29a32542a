"""Reads a tensor's metadata without running any code of the user's."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import torch
from torch import Tensor
from torch.nn import Parameter
from torch.nn.parameter import UninitializedTensorMixin  # type: ignore[attr-defined]

from tensortrace.capture.mode.private_names import (
    DisableTorchFunction,
    DisableTorchFunctionSubclass,
    TensorBase,
    find,
)
from tensortrace.capture.recorder import op_flags
from tensortrace.lineage.store.packing import LEAF, Packed

_TRACING_TYPES = frozenset({"FakeTensor", "FunctionalTensor"})
next_node = find("torch._C:_autograd._get_sequence_nr")
_MOST_SHAPES = 10_000

Table: TypeAlias = dict[torch.dtype, dict[Any, tuple[Packed]]]
on_cpu: Table = {}
by_device: dict[torch.device, Table] = {}
"""Interned metadata by dtype and shape, each in a tuple of one: the outputs of a record, ready made."""


def dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def is_tensor(value: object) -> bool:
    """A real tensor, not one that a compiler traces with."""
    kind = type(value)
    return issubclass(kind, Tensor) and kind.__name__ not in _TRACING_TYPES


def is_empty(meta: Packed) -> bool:
    return meta[2] is not None and 0 in meta[2]


def forget_empty() -> None:
    """For a trace that knows no tensor yet."""
    for table in (on_cpu, *by_device.values()):
        for by_shape in table.values():
            for shape in [shape for shape in by_shape if shape and 0 in shape]:
                del by_shape[shape]
    op_flags.expect_empty_tensors(False)


def read(tensor: Tensor) -> Packed:
    return outputs_of(tensor)[0]


def outputs_of(tensor: Tensor) -> tuple[Packed]:
    """The outputs of a record that has this one result."""
    if type(tensor) is Tensor or type(tensor) is Parameter:
        try:
            return (on_cpu if tensor.is_cpu else by_device[tensor.device])[tensor.dtype][tensor.shape]
        except (KeyError, RuntimeError, TypeError):  # It is new, nested or symbolic.
            pass  # An interrupt during a call in here would show this error as its context.
        return _intern(tensor)
    with DisableTorchFunctionSubclass():
        return _intern(tensor)


def of_even_pieces(pieces: Sequence[Tensor]) -> Packed:
    """The outputs of a split in which only the last piece can differ."""
    return outputs_of(pieces[0]) * (len(pieces) - 1) + outputs_of(pieces[-1])


def place_in_graph(tensors: Iterable[Tensor]) -> int | None:
    """What a record keeps of its results' part in autograd's graph."""
    for tensor in tensors:
        if type(tensor) is Tensor and not tensor.requires_grad:
            continue
        if type(tensor) is Parameter and tensor.requires_grad and tensor._base is None and tensor.is_leaf:
            return LEAF
        with DisableTorchFunction():
            if TensorBase.requires_grad.__get__(tensor):
                # Asked of a view, is_leaf can rebuild its node, or raise.
                base = TensorBase._base.__get__(tensor)
                is_leaf = (
                    TensorBase.is_leaf.__get__(tensor)
                    if base is None
                    else not TensorBase.requires_grad.__get__(base)
                )
                return LEAF if is_leaf else next_node()
    return None


def _intern(tensor: Tensor) -> tuple[Packed]:
    """It reads through the base class, since a subclass may have properties of its own."""
    device, dtype, shape = TensorBase.device.__get__(tensor), TensorBase.dtype.__get__(tensor), _shape(tensor)
    table = on_cpu if device.type == "cpu" else by_device.setdefault(device, {})
    by_shape = table.setdefault(dtype, {})
    if known := by_shape.get(shape):
        return known
    outputs = ((str(device), dtype_name(dtype), shape),)
    if is_empty(outputs[0]):
        op_flags.expect_empty_tensors(True)
    if len(by_shape) > _MOST_SHAPES:
        by_shape.clear()
    by_shape[shape] = outputs
    return outputs


def _shape(tensor: Tensor) -> tuple[int | None, ...] | None:
    if issubclass(type(tensor), UninitializedTensorMixin) and not TensorBase.numel(tensor):
        return None
    if TensorBase.is_nested.__get__(tensor) and TensorBase.layout.__get__(tensor) is torch.strided:
        rank = TensorBase.dim(tensor)
        return (TensorBase.size(tensor, 0), *[None] * (rank - 1)) if rank else ()
    return tuple([size if type(size) is int else None for size in TensorBase.shape.__get__(tensor)])
