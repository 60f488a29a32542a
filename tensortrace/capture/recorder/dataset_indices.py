"""Follows an index through the wrappers round a dataset, without running any of their code."""

from __future__ import annotations

import ast
import bisect
from collections.abc import Sequence
from functools import lru_cache, partial
from operator import countOf
from types import CodeType, FunctionType
from typing import Any, NamedTuple

import numpy
from torch import Tensor
from torch.utils.data import ConcatDataset, Dataset, Subset, TensorDataset
from torch.utils.data import dataset as dataset_module

from tensortrace.capture.recorder import metadata, read_values
from tensortrace.capture.source.running_code import definition_of
from tensortrace.syntax.assignments import targets_in

_DEEPEST = 16
_MOST_TENSORS = 64


class SampleOrigin(NamedTuple):
    maker: Any
    """The outermost dataset that builds the sample itself, and so decides its keys."""
    name: str
    """The class of the dataset that holds the sample."""
    position: int | str | None
    """The sample's index there."""
    holder: Any = None
    """The dataset that holds it."""


def underlying(dataset: Any, index: Any) -> SampleOrigin:
    maker, part = None, ""
    index = _plain_index(index)
    for _ in range(_DEEPEST):
        if type(index) is not int:
            break
        lookup = getattr(type(dataset), "__getitem__", None)
        if lookup is ConcatDataset.__getitem__ and (found := _in_concatenation(vars(dataset), index)):
            number, dataset, index = found
            part = f" (datasets[{number}] of the ConcatDataset)"
        elif lookup is Subset.__getitem__ and (inner := _inside(dataset, index, "dataset", "indices")):
            dataset, index = inner
        elif (names := _wrapped_names(lookup)) and (inner := _inside(dataset, index, *names)):
            maker = dataset if maker is None else maker
            dataset, index = inner
        else:
            break
    return SampleOrigin(dataset if maker is None else maker, type(dataset).__name__ + part, index, dataset)


def underlying_all(dataset: Any, indices: Sequence[Any]) -> tuple[list[str], list[int | str | None]]:
    """The name and the position of each. Most datasets pass all their indices on alike."""
    inner, positions, _ = below_subsets(dataset, indices)
    if positions and not _passes_on(getattr(type(inner), "__getitem__", None)):
        return [type(inner).__name__] * len(positions), positions
    if positions and (first := underlying(dataset, indices[0])).holder is inner:
        return [first.name] * len(positions), positions
    if positions and type(inner) is ConcatDataset and (joined := _all_in_concatenation(inner, positions)):
        return joined
    found = [underlying(dataset, index) for index in indices]
    return [source.name for source in found], [source.position for source in found]


def _passes_on(lookup: object) -> bool:
    return lookup is ConcatDataset.__getitem__ or lookup is Subset.__getitem__ or bool(_wrapped_names(lookup))


def _all_in_concatenation(whole: Any, indices: list[int]) -> tuple[list[str], list[int | str | None]] | None:
    """None unless each part that is met holds its samples itself."""
    ends, parts = vars(whole).get("cumulative_sizes"), vars(whole).get("datasets")
    if type(ends) is not list or type(parts) is not list or min(indices) < 0 or max(indices) >= ends[-1]:
        return None
    numbers = list(map(partial(bisect.bisect_right, ends), indices))
    origins = {n: (ends[n - 1] if n else 0, underlying(whole, ends[n] - 1)) for n in set(numbers)}
    if any(origin.holder is not parts[n] for n, (_, origin) in origins.items()):
        return None
    names = [origins[n][1].name for n in numbers]
    return names, [index - origins[n][0] for n, index in zip(numbers, indices, strict=True)]


def below_subsets(dataset: Any, indices: Any) -> tuple[Any, list[Any], int]:
    """The dataset inside PyTorch's own subsets, the indices into it, and how many subsets there are.

    There are no indices unless all are plain integers.
    """
    positions, depth = _integers(indices), 0
    while positions and type(dataset) is Subset and depth < _DEEPEST:
        table: Any = vars(dataset).get("indices")
        dataset = vars(dataset).get("dataset")
        positions, depth = _integers(_entries_at(table, positions)), depth + 1
    return dataset, positions, depth


def _entries_at(table: Any, rows: list[int]) -> Any:
    if (kind := type(table)) is Tensor:
        return read_values.integers_at(table, rows)
    if kind not in (list, tuple, range, numpy.ndarray) or getattr(table, "ndim", 1) != 1:
        return []
    if min(rows) < 0 or max(rows) >= len(table):
        return []
    return table[rows].tolist() if kind is numpy.ndarray else list(map(table.__getitem__, rows))


def tensors_held(dataset: Any) -> tuple[Any, ...] | None:
    """Those of a TensorDataset, unless other code than PyTorch's takes the samples from them."""
    kind = type(dataset)
    if not issubclass(kind, TensorDataset) or hasattr(kind, "__getitems__"):
        return None
    if getattr(kind.__getitem__, "__globals__", None) is not vars(dataset_module) or hasattr(kind, "tensors"):
        return None
    tensors = vars(dataset).get("tensors")
    return tensors if type(tensors) is tuple and 0 < len(tensors) <= _MOST_TENSORS else None


def _integers(indices: Any) -> list[Any]:
    return (
        indices.copy() if type(indices) is list and countOf(map(type, indices), int) == len(indices) else []
    )


def indices_in(given: Any) -> Sequence[Any]:
    """Nothing for a sequence that only the user's own code could read."""
    if type(given) in (list, tuple, range):
        return given  # type: ignore[no-any-return]
    is_array = type(given) is numpy.ndarray or read_values.is_readable(given)
    return given if is_array and given.ndim == 1 else ()


def _in_concatenation(held: dict[str, Any], index: int) -> tuple[int, Any, int] | None:
    ends = indices_in(held.get("cumulative_sizes"))
    if type(held.get("datasets")) is not list or not len(ends) or not -ends[-1] <= index < ends[-1]:
        return None
    index %= ends[-1]
    number = bisect.bisect_right(ends, index)
    return number, held["datasets"][number], index - (ends[number - 1] if number else 0)


def _inside(wrapper: Any, index: int, attribute: str, table: str) -> tuple[Any, Any] | None:
    """``wrapper.attribute`` and the index into it, looked up in ``wrapper.table`` if there is one."""
    held = object.__getattribute__(wrapper, "__dict__") if type(wrapper).__dictoffset__ else {}
    inner = held.get(attribute)
    if inner is None or not (issubclass(type(wrapper), Subset) or issubclass(type(inner), Dataset)):
        return None
    if not table:
        return inner, index
    indices = indices_in(held.get(table))
    return (inner, _plain_index(indices[index])) if -len(indices) <= index < len(indices) else None


def _wrapped_names(lookup: object) -> tuple[str, str] | None:
    return _read_wrapper(lookup.__code__) if type(lookup) is FunctionType else None


@lru_cache(maxsize=256)
def _read_wrapper(code: CodeType) -> tuple[str, str] | None:
    """For a ``__getitem__`` whose first lookup is ``self.base[i]`` or ``self.base[self.rows[i]]``."""
    function = definition_of(code)
    if function is None or code.co_argcount != 2:
        return None
    owner, index = code.co_varnames[:2]
    if len(targets_in(function, index)) > 1:
        return None

    def attribute_of(node: ast.AST) -> str:
        value = node.value if isinstance(node, ast.Subscript) else None
        return value.attr if isinstance(value, ast.Attribute) and ast.unparse(value.value) == owner else ""

    lookups = [each.node for each in function.inside(ast.Subscript) if attribute_of(each.node)]
    first = min(lookups, key=lambda node: (node.lineno, node.col_offset), default=None)
    # A dataset that reads its base twice, as mixup does, has no one sample behind its own.
    if first is None or sum(attribute_of(node) == attribute_of(first) for node in lookups) > 1:
        return None
    table = attribute_of(first.slice)
    is_plain = ast.unparse(first.slice) == (f"{owner}.{table}[{index}]" if table else index)
    return (attribute_of(first), table) if is_plain else None


def _plain_index(index: Any) -> Any:
    kind = type(index)
    if kind is int or kind is str:
        return index
    if issubclass(kind, numpy.integer | numpy.str_):
        return index.item()
    is_one_integer = (
        read_values.is_readable(index) and index.numel() == 1 and "int" in metadata.read(index)[1]
    )
    return int(index) if is_one_integer else None
