"""The values of recorded tensors: a living one's own, or else worked out again from living ones.

Only PyTorch's own deterministic operators are run, on copies, and only once a NaN has been seen.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from tensortrace.capture.recorder import metadata, read_values
from tensortrace.capture.recorder.recorder import Recorder
from tensortrace.lineage.operators import families
from tensortrace.lineage.shared_memory import SharedMemory
from tensortrace.lineage.store.packing import (
    DETAILS,
    KEYWORDS,
    NAME,
    OTHER,
    SEQUENCE,
    SLICE,
    VALUES,
    Packed,
    inputs_of,
)

_MOST_ELEMENTS = 2**26
_MOST_OPERATIONS = 2_000
_SAME_VALUES = families.names("Parameter data detach detach_ requires_grad_ clone contiguous")
_RANDOM = ("rand", "drop", "rrelu", "bernoulli", "normal", "uniform", "poisson", "gumbel", "empty", "gamma")
_REPEATABLE = (
    families.BROADCASTING
    | families.UNARY
    | families.CASTS
    | families.MOVES
    | families.TRANSPOSES
    | families.RESHAPES
    | families.REDUCTIONS
    | families.JOINS
    | families.SPLITS
    | families.MATRIX_PRODUCTS
    | families.POINTWISE_LOSSES
    | families.CLASS_LOSSES
    | families.names(
        "getitem setitem gather index_select linear softmax log_softmax layer_norm masked_fill where clamp "
        "zeros ones full eye arange zeros_like ones_like full_like tril triu squeeze unsqueeze expand "
        "flatten min max cumsum cumprod one_hot normalize cosine_similarity cdist invert diagonal"
    )
)
_CANNOT = (RuntimeError, TypeError, ValueError, IndexError, KeyError)


class PastValues:
    """Use it inside ``read_values.unobserved``, and drop it at once, since it holds tensors."""

    def __init__(self, recorder: Recorder) -> None:
        self._records = recorder.store.records
        self.living = {version[:2]: tensor for tensor, version in recorder.tensors.living()}
        self.memory = SharedMemory(recorder.operations())
        self._known: dict[Packed, Tensor | None] = {}
        self._kinds: dict[Packed, str | None] = {}
        self._elements = 0

    def kind(self, version: Packed) -> str | None:
        """``nan``, ``inf`` or nothing. None if the values are gone."""
        if "float" not in version[2][1]:
            return ""
        if version[:2] not in self._kinds:
            value = self.get(version)
            self._kinds[version[:2]] = None if value is None else read_values.nonfinite_kind(value)
        return self._kinds[version[:2]]

    def is_as_read(self, version: Packed, reader: float) -> bool:
        """Whether the values to be had are those that an operation read. Other views may have written."""
        if version[:2] in self.living:
            return not self.memory.writes(version, after=reader)
        return not self.memory.writes(version, before=reader)

    def get(self, wanted: Packed) -> Tensor | None:
        stack = [wanted]
        while stack:
            version = stack[-1]
            key, record = version[:2], self._records.get(version[0])
            if key in self._known:
                stack.pop()
            elif (tensor := self.living.get(key)) is not None:
                self._known[key] = _readable(tensor)
            elif (
                type(record) is not tuple
                or record[DETAILS]
                or len(stack) > _MOST_OPERATIONS
                or not self._may_repeat(record[NAME], version)
                or not all(self.is_as_read(given, version[0]) for given in inputs_of(record))
            ):
                self._known[key] = None
            elif missing := [given for given in inputs_of(record) if given[:2] not in self._known]:
                stack.append(missing[0])
            else:
                self._known[key] = self._repeat(record, version)
        return self._known[wanted[:2]]

    def _may_repeat(self, name: str, version: Packed) -> bool:
        size = math.prod(size or 1 for size in version[2][2] or ())
        if self._elements + size > _MOST_ELEMENTS or len(self._known) > _MOST_OPERATIONS:
            return False
        is_known = name in _SAME_VALUES or families.family(name) in _REPEATABLE
        return is_known and not any(word in name for word in _RANDOM)

    def _repeat(self, record: Packed, version: Packed) -> Tensor | None:
        name, keywords = record[NAME], record[KEYWORDS]
        try:
            values = [self._argument(value) for value in record[VALUES:]]
        except KeyError:
            return None
        if name in _SAME_VALUES:
            return values[0] if values and isinstance(values[0], Tensor) else None
        positional = len(values) - len(keywords)
        args, kwargs = values[:positional], dict(zip(keywords, values[positional:], strict=True))
        if {"out", "base"} & kwargs.keys():
            return None
        if name in ("to", "cuda", "cpu"):  # A move changes no value, and its device may be a rehearsed one.
            return args[0].to(getattr(torch, version[2][1]))  # type: ignore[no-any-return]
        kwargs.pop("device", None)
        for function in _functions_named(name):
            try:
                result = _call(function, name, args, kwargs)
                result = result[version[1]] if isinstance(result, tuple | list) else result
            except _CANNOT:
                continue
            if isinstance(result, Tensor) and metadata.read(result)[2] == version[2][2]:
                self._elements += result.numel()
                return result.to(getattr(torch, version[2][1]))  # Autocast may have chosen the dtype.
        return None

    def _argument(self, value: Any) -> Any:
        """Raises KeyError for one that the record does not hold."""
        if type(value) is not tuple:
            return value
        if value[0] == SEQUENCE:
            return tuple(map(self._argument, value[1:]))
        if value[0] == SLICE:
            return slice(*value[1:])
        if value[:2] == (OTHER, "ellipsis"):
            return ...
        if value[0] == OTHER or (tensor := self._known[value[:2]]) is None:
            raise KeyError(value)
        return tensor


def _readable(tensor: Tensor) -> Tensor | None:
    """Always on the CPU, so that no kernel is launched that could fail."""
    if hasattr(tensor, "_fix_weakref"):
        tensor._fix_weakref()
    return read_values.after_failure(tensor)


def _call(function: Any, name: str, args: list[Any], kwargs: dict[str, Any]) -> Any:
    if args and (families.is_in_place(name) or kwargs.get("inplace")):
        args = [args[0].clone(), *args[1:]]
    result = function(*args, **kwargs)
    return args[0] if name == "setitem" else result


def _functions_named(name: str) -> Iterator[Any]:
    """Never a wrapper that the program has put in an operator's place."""
    yield from filter(callable, (getattr(torch._C.TensorBase, n, None) for n in (name, f"__{name}__")))
    for function in (getattr(torch.nn.functional, name, None), vars(Tensor).get(f"__{name}__")):
        if getattr(function, "__globals__", {}).get("__name__") in ("torch.nn.functional", "torch._tensor"):
            yield function
    owners = torch._C._VariableFunctions, torch._C._nn, torch._C._linalg  # type: ignore[attr-defined]
    yield from filter(callable, (getattr(owner, name, None) for owner in owners))
