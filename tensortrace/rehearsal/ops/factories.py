"""Calls that make a tensor in a place of their own choosing: ``device=``, or the default device."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch.utils._device import DeviceContext, _device_constructors

from tensortrace.rehearsal.core import gpus, placement, stand_ins
from tensortrace.rehearsal.core.gpus import CPU, HOST
from tensortrace.rehearsal.ops import generators
from tensortrace.rehearsal.ops.calls import RehearsedCall
from tensortrace.support.patching import Patches, require

# These keep the device of a tensor that they are given, and may share memory with their data.
_FROM_DATA = {"tensor", "as_tensor", "asarray"}


def is_factory(call: RehearsedCall) -> bool:
    if call.kwargs.get("device") is not None or call.func in _device_constructors():
        return True
    return call.name == "normal" and (len(call.args) > 2 or "size" in call.kwargs)


def create(call: RehearsedCall) -> Any:
    data, named, out = _data(call), call.kwargs.get("device"), call.kwargs.get("out")
    if named is None and call.func in _device_constructors():
        named = _default_device()
    if named is None:
        model = data if out is None else out
        place = placement.place_of(model) if isinstance(model, Tensor) else HOST
    elif isinstance(gpus.as_device(named), str | torch.device):
        place = gpus.place_named(named)
    else:
        return call.run()  # PyTorch has the words for a device that is none.
    generators.check(call, place)
    pinned = bool(call.kwargs.get("pin_memory"))
    if pinned and place != HOST:
        raise RuntimeError("Only dense CPU tensors can be pinned")
    if pinned:
        call = call.with_keywords(pin_memory=False)
    result = (call if place == HOST else call.with_keywords(device=CPU)).run()
    if not isinstance(result, Tensor):
        placement.put_all(result, place)
        return result
    if data is not None and call.name != "tensor" and _place_of_data(data) != place:
        result = _own_copy(result, data)
    placement.put(result, place, pinned=pinned)
    return result


def _data(call: RehearsedCall) -> Any:
    if call.name in _FROM_DATA:
        return call.argument(0, "data", "obj")
    if call.name.startswith("sparse_"):
        return call.argument(1 if call.name == "sparse_coo_tensor" else 2, "values")
    return None


def _place_of_data(data: Any) -> int:
    return placement.place_of(data) if isinstance(data, Tensor) else HOST


def _own_copy(result: Tensor, data: Any) -> Tensor:
    if result.is_leaf and result is not data:
        return result.detach().clone().requires_grad_(result.requires_grad)
    return result.clone()


def _default_device() -> torch.device | None:
    """The device of ``set_default_device``, whose mode lies below ours and has not had its say yet."""
    for mode in reversed(torch.overrides._get_current_function_mode_stack()):
        if isinstance(mode, DeviceContext):
            return mode.device
    return None


def install(patches: Patches) -> None:
    _hold_back_default_device(patches)
    _place_nested_tensors(patches)


def _place_nested_tensors(patches: Patches) -> None:
    """This constructor is the one factory that asks no function mode."""
    constructors = require(torch._C, "_nested")
    construct = constructors.nested_tensor

    def construct_and_place(parts: Any, *, device: Any = None, **options: Any) -> Any:
        place = _place_of_data(next(iter(parts), None)) if device is None else gpus.place_named(device)
        result = construct(parts, device=device if place == HOST else CPU, **options)
        placement.put(result, place)
        return result

    stand_ins.replace(patches, constructors, {"nested_tensor": construct_and_place})


def _hold_back_default_device(patches: Patches) -> None:
    """Keep a CUDA default device from reaching the real, CPU-only calls that we make."""
    add_default = DeviceContext.__torch_function__
    defaults = torch._GLOBAL_DEVICE_CONTEXT
    before = getattr(defaults, "device_context", None)

    def add_default_above_us(self: Any, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if self.device.type == "cuda" and gpus.count() and not torch._C._len_torch_function_stack():
            return func(*args, **(kwargs or {}))
        return add_default(self, func, types, args, kwargs)

    def restore_default() -> None:
        default = getattr(defaults, "device_context", None)
        if default is not None and default is not before and default.device.type == "cuda":
            torch.set_default_device(before and before.device)
        if getattr(defaults, "device_context", False) is None:
            del defaults.device_context  # Older releases fail on the None that they leave here.

    patches.set(DeviceContext, "__torch_function__", add_default_above_us)
    patches.on_undo(restore_default)
