"""Packs the arguments that are neither tensors nor plain numbers. Data is described, never kept."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy
import torch
from torch import Size

from tensortrace.lineage.store.packing import OTHER, SLICE, Packed

KEPT = frozenset({int, bool, float, type(None), torch.dtype, torch.device})
"""Small and immutable, so a record holds them as they are."""
SEQUENCES = frozenset({tuple, list, Size})
_NUMBERS = (int, float)
_LONGEST_TEXT = 80
LONGEST_SIZES = 16
_DEEPEST_DATA = 16
_MOST_SHAPES = 4096

described_arrays: dict[numpy.dtype[Any], dict[tuple[int, ...], Packed]] = {}
"""By dtype and shape, for the compiled handler."""


def pack_other(value: Any) -> Any:
    kind = type(value)
    if kind is slice:
        return pack_slice(value)
    return value if kind is str and len(value) <= _LONGEST_TEXT else describe(value)


def pack_slice(value: slice) -> Packed:
    start, stop, step = value.start, value.stop, value.step
    return (
        SLICE,
        start if type(start) is int else None,
        stop if type(stop) is int else None,
        step if type(step) is int else None,
    )


def describe(value: Any) -> Packed:
    """The class, element type and shape of an array, a nested list or anything else."""
    kind = type(value)
    if (kind is list or kind is tuple) and value and type(value[0]) in _NUMBERS:
        return _other("list", type(value[0]).__name__, (len(value),))
    if issubclass(kind, numpy.ndarray):
        return _describe_array(value.dtype, value.shape)
    if issubclass(kind, numpy.generic):
        return _other("numpy scalar", value.dtype.type.__name__, ())
    if kind is not list and kind is not tuple:
        return _other(kind.__name__, "", None)
    shape: list[int] = []
    while type(value) in (list, tuple) and len(shape) < _DEEPEST_DATA:
        shape.append(len(value))
        if not value:
            return _other("list", "", tuple(shape))
        value = value[0]
    if issubclass(type(value), (numpy.ndarray, numpy.generic)):
        return _other("list", f"numpy.{value.dtype.type.__name__}", (*shape, *value.shape))
    return _other("list", type(value).__name__, tuple(shape))


def _describe_array(dtype: numpy.dtype[Any], shape: tuple[int, ...]) -> Packed:
    description = _other("ndarray", dtype.type.__name__, shape)
    if dtype.kind in "biufc":  # Texts and records have dtypes without number.
        if len(by_shape := described_arrays.setdefault(dtype, {})) > _MOST_SHAPES:
            by_shape.clear()
        by_shape[shape] = description
    return description


@lru_cache(maxsize=4096)
def _other(kind: str, element: str, shape: tuple[int, ...] | None) -> Packed:
    """Shared between records, which then stay small and flat."""
    return (OTHER, kind, element, shape)
