"""``torch.func`` wraps tensors on the way in and unwraps them on the way out. No mode sees either."""

from __future__ import annotations

from collections.abc import Iterable

import torch
from torch import Tensor

from tensortrace.capture.mode.private_names import find
from tensortrace.capture.recorder.tensor_table import InnerEntry, TensorTable
from tensortrace.lineage.store.packing import Packed

_functorch = find("torch._C:_functorch")
is_running = find("torch._C:_are_functorch_transforms_active")


def is_wrapped(tensor: Tensor) -> bool:
    return type(tensor) is Tensor and _functorch.is_functorch_wrapped_tensor(tensor)


def follow(tensors: TensorTable, results: Iterable[Tensor]) -> None:
    """Note what each wrapper holds while it lives. Being watched, it brings its own results here too."""
    for wrapper in filter(is_wrapped, results):
        if (version := tensors.version(wrapper)) is not None:
            tensors.watch(wrapper)
            for inner in _contents(wrapper):
                for held in (inner, inner._base):
                    if held is not None:
                        entry = InnerEntry(held)
                        entry.version = version
                        tensors.unwrapped[id(held)] = entry


def source_of(tensors: TensorTable, tensor: Tensor) -> Packed | None:
    """For a tensor that is new to us: the one that it wraps, or that wrapped it."""
    if type(tensor) is not Tensor or not (tensors.unwrapped or is_wrapped(tensor)):
        return None
    for layer in (tensor, *_contents(tensor)):
        for held in (layer, layer._base):
            if held is None:
                continue
            entry = tensors.unwrapped.get(id(held))
            known = tensors.version(held) if layer is not tensor else None
            if version := known or (entry.version if entry is not None and entry() is held else None):
                return version
    return None


def _contents(tensor: Tensor) -> list[Tensor]:
    layers = []
    while is_wrapped(tensor):
        tensor = _functorch.get_unwrapped(tensor)
        layers.append(tensor)
    return [layer for layer in layers if type(layer) is Tensor or type(layer) is torch.nn.Parameter]
