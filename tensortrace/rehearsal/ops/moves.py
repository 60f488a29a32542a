"""Moves between places. Each gives a new tensor with its own storage, as a real transfer does."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from tensortrace.rehearsal.core import gpus, placement
from tensortrace.rehearsal.core.gpus import CPU, HOST
from tensortrace.rehearsal.core.placement import place_of
from tensortrace.rehearsal.ops.calls import RehearsedCall


def arrive(result: Tensor, source: Tensor, place: int) -> Tensor:
    """Put the result of a CPU-to-CPU conversion in its place, copying it if nothing else did."""
    if place_of(source) != place and placement.address_of(result) == placement.address_of(source):
        result = result.to(result.dtype, copy=True)
    placement.put(result, place, keep=placement.held_by([source]))
    if place_of(source) != place and result.grad_fn is not None:
        result.grad_fn.register_hook(partial(_move_gradient_back, place_of(source)))
    return result


def _move_gradient_back(place: int, gradients: tuple[Tensor | None], _: object) -> tuple[Tensor] | None:
    """Autograd would pass one tensor across the move, and it cannot be in both places."""
    if gradients[0] is None or not gpus.count():
        return None
    with torch._C.DisableTorchFunction():
        moved = gradients[0].clone()
    placement.put(moved, place)
    return (moved,)


def type_name(tensor: Tensor) -> str:
    with torch._C.DisableTorchFunction():
        name = tensor.type()
    return name if place_of(tensor) == HOST else name.replace("torch.", "torch.cuda.", 1)


def _to(call: RehearsedCall) -> Any:
    source, target = call.args[0], call.argument(1, "device", "tensor", "other")
    if isinstance(target, Tensor):
        return arrive(call.run(), source, place_of(target))
    if not isinstance(gpus.as_device(target), str | torch.device):
        return arrive(call.run(), source, place_of(source))
    place = gpus.place_named(target)
    if place != HOST:
        call = call.with_argument(1, CPU) if len(call.args) > 1 else call.with_keywords(device=CPU)
    return arrive(call.run(), source, place)


def _cuda(call: RehearsedCall) -> Any:
    source, target = call.args[0], call.argument(1, "device")
    place = gpus.place_named("cuda" if target is None else target)
    if place == HOST:
        raise RuntimeError("Invalid device, must be cuda device")
    layout = call.kwargs.get("memory_format", torch.preserve_format)
    return arrive(source.to(CPU, memory_format=layout), source, place)


def _cpu(call: RehearsedCall) -> Any:
    return arrive(call.run(), call.args[0], HOST)


def _type_as(call: RehearsedCall) -> Any:
    return arrive(call.run(), call.args[0], place_of(call.argument(1, "other")))


def _type(call: RehearsedCall) -> Any:
    source, target = call.args[0], call.argument(1, "dtype")
    if target is None:
        return type_name(source)
    if isinstance(target, torch.dtype):
        return arrive(call.run(), source, place_of(source))
    if getattr(target, "is_cuda", False) is True:
        target = f"{target.__module__}.{target.__name__}"
    if not (isinstance(target, str) and target.startswith("torch.cuda.")):
        return arrive(call.run(), source, HOST)
    place = gpus.place_named("cuda") if place_of(source) == HOST else place_of(source)
    return arrive(source.type(target.replace(".cuda.", ".")), source, place)


def _pin_memory(call: RehearsedCall) -> Any:
    source = call.args[0]
    if place_of(source) != HOST:
        raise RuntimeError(f"cannot pin '{type_name(source)}' only dense CPU tensors can be pinned")
    if placement.is_pinned(source):
        return source
    pinned = source.clone()
    placement.put(pinned, HOST, pinned=True)
    return pinned


def _device(call: RehearsedCall) -> Any:
    if len(call.args) == 1 and not call.kwargs:
        call = call.with_argument(0, gpus.as_device(call.args[0]))
    return call.run()


def _parse_to(call: RehearsedCall) -> Any:
    """How ``Module.to`` reads its arguments."""
    target = call.argument(0, "device", "tensor")
    if isinstance(target, Tensor):
        device, *rest = call.run()
        return (device if place_of(target) == HOST else gpus.device_at(place_of(target)), *rest)
    if call.args:
        return call.with_argument(0, gpus.as_device(target)).run()
    return (call if target is None else call.with_keywords(device=gpus.as_device(target))).run()


HANDLERS: dict[str, Callable[[RehearsedCall], Any]] = {
    "to": _to,
    "cuda": _cuda,
    "cpu": _cpu,
    "type": _type,
    "type_as": _type_as,
    "pin_memory": _pin_memory,
    "device": _device,
    "_parse_to": _parse_to,
}
