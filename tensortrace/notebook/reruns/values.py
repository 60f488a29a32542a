"""What the notebook's variables hold, as far as a rerun cares. It runs none of the user's code."""

from __future__ import annotations

import io
import math
from collections.abc import Iterator, Mapping
from itertools import islice
from types import FunctionType, ModuleType
from typing import Any

from torch import Tensor, nn

from tensortrace.capture.recorder import read_values

_DEEPEST = 5
"""A scheduler holds an optimizer, whose list of groups has a dict with a list of weights."""
_HUGE = 1e6
_MOST_ITEMS = 2_000
_MOST_VISITED = 5_000
_DATA_LIBRARIES = ("builtins", "numpy", "pandas", "matplotlib", "PIL", "collections", "pathlib")


class Values:
    def __init__(self, variables: Mapping[str, Any]) -> None:
        self._variables = variables
        self._weights: dict[str, dict[int, Tensor]] = {}

    def exists(self, name: str) -> bool:
        return name in self._variables

    def is_module(self, name: str) -> bool:
        return issubclass(type(self._variables.get(name)), ModuleType)

    def is_layer(self, name: str) -> bool:
        return issubclass(type(self._variables.get(name)), nn.Module)

    def is_model(self, name: str) -> bool:
        return issubclass(type(self._variables.get(name)), nn.Module | Tensor) and bool(self.weights(name))

    def is_object(self, name: str) -> bool:
        """A model, a dataset, a loader or the like, and not plain data."""
        kind = type(self._variables.get(name))
        is_data = kind.__module__.partition(".")[0] in _DATA_LIBRARIES or issubclass(kind, Tensor)
        return not is_data or issubclass(kind, type | FunctionType) or bool(self.weights(name))

    def is_used_up_by_reading(self, name: str) -> bool:
        """An iterator or a stream. A file is left out, since opening it again may empty it."""
        kind = type(self._variables.get(name))
        is_file = issubclass(kind, io.IOBase) and kind not in (io.BytesIO, io.StringIO)
        return issubclass(kind, Iterator) and not is_file

    def has_graph(self, name: str) -> bool:
        """Whether it is a result that ``backward`` can pass through, or a list of such."""
        value: Any = self._variables.get(name)
        first = value[0] if type(value) in (list, tuple) and value else value
        with read_values.unobserved():
            return issubclass(type(first), Tensor) and first.grad_fn is not None

    def weights(self, name: str) -> dict[int, Tensor]:
        """By their ids. A model, its optimizer and its scheduler have the same ones."""
        if name not in self._weights:
            with read_values.unobserved():
                self._weights[name] = {id(each): each for each in _weights_in(self._variables.get(name))}
        return self._weights[name]

    def spoiled_weights(self, name: str) -> dict[int, str]:
        return {key: how for key, weight in self.weights(name).items() if (how := spoiled_by(weight))}


def spoiled_by(weight: Tensor | None) -> str:
    """``NaN``, ``huge values`` or nothing. Training that has diverged leaves one or the other."""
    if weight is None or not read_values.is_readable(weight, wait=True):
        return ""
    with read_values.unobserved():
        if not (weight.is_floating_point() and weight.numel() and weight.element_size() > 1):
            return ""
        least, most = (each.item() for each in weight.aminmax())
    return "NaN" if most != most else "huge values" if _HUGE < max(most, -least) < math.inf else ""


def _weights_in(value: object) -> Iterator[Tensor]:
    queue, met = [(value, 0)], {id(value)}
    for item, depth in queue:
        kind = type(item)
        if issubclass(kind, nn.Module):
            yield from nn.Module.parameters(item)  # type: ignore[arg-type]
        elif issubclass(kind, Tensor):
            tensor: Any = item
            if issubclass(kind, nn.Parameter) or (tensor.requires_grad and tensor.is_leaf):
                yield tensor
        elif depth < _DEEPEST and len(queue) < _MOST_VISITED:
            inner = {id(each): each for each in islice(_inside(item), _MOST_ITEMS) if id(each) not in met}
            met |= inner.keys()
            queue += ((each, depth + 1) for each in inner.values())


def _inside(value: Any) -> Iterator[object]:
    kind = type(value)
    if kind in (list, tuple):
        # A list of weights or models begins with one. A long list of samples is not worth a look.
        first = type(value[0]) if value else None
        is_long = len(value) > 16 and not (first and issubclass(first, nn.Module | nn.Parameter))
        yield from () if is_long else value
    elif kind is dict:
        yield from list(value.values())
    elif _is_plain_object(kind):
        yield from list(object.__getattribute__(value, "__dict__").values())


def _is_plain_object(kind: type) -> bool:
    library = str(kind.__module__).partition(".")[0]
    is_foreign = library in (*_DATA_LIBRARIES, "IPython", "ipykernel", "tensortrace")
    return not is_foreign and bool(kind.__dictoffset__) and not issubclass(kind, type)
