"""What a tensor on a pretend GPU says about itself, and what it will not hand over to the host."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from tensortrace.rehearsal.core import gpus, placement
from tensortrace.rehearsal.core.gpus import HOST
from tensortrace.rehearsal.core.placement import place_of
from tensortrace.rehearsal.ops import composites
from tensortrace.rehearsal.ops.calls import RehearsedCall

Handler = Callable[[RehearsedCall], Any]


def _on_gpu(answer: Callable[[RehearsedCall, int], Any]) -> Handler:
    def handle(call: RehearsedCall) -> Any:
        place = place_of(call.argument(0, "input"))
        return call.run() if place == HOST else answer(call, place)

    return handle


def _numpy(call: RehearsedCall, place: int) -> Any:
    if call.name == "numpy" and call.kwargs.get("force"):
        return call.run().copy()
    raise TypeError(
        f"can't convert cuda:{place} device type tensor to numpy. "
        "Use Tensor.cpu() to copy the tensor to host memory first."
    )


def _host_only(call: RehearsedCall, place: int) -> Any:
    raise TypeError(f"{call.name} is only implemented on CPU tensors")


def _raw_memory(call: RehearsedCall, place: int) -> Any:
    raise gpus.not_imitated("handing GPU memory to another library")


def _describe(call: RehearsedCall, place: int) -> Any:
    return composites.enter(call)


def _pickle(call: RehearsedCall, place: int) -> Any:
    """A wrapper is pickled with its device, and any other tensor with its storage's."""
    return composites.enter(call) if placement.is_wrapper(call.args[0]) else call.run()


def _get_grad(call: RehearsedCall) -> Any:
    grad = call.run()
    if grad is not None:  # Autograd made it in C++, out of the mode's sight.
        placement.put(grad, place_of(call.args[0]))
    return grad


def _set_grad(call: RehearsedCall) -> Any:
    owner, grad = call.args
    if isinstance(grad, torch.Tensor) and not grad.is_meta and place_of(grad) != place_of(owner):
        given, wanted = gpus.device_at(place_of(grad)), gpus.device_at(place_of(owner))
        if given.type == wanted.type:
            raise RuntimeError(
                f"attempting to assign a gradient located on device with index '{given.index}' to a tensor "
                f"located on device with index '{wanted.index}'. "
                "Please ensure that the gradient and the tensor are on the same device"
            )
        raise RuntimeError(
            f"attempting to assign a gradient with device type '{given.type}' to a tensor with device type "
            f"'{wanted.type}'. Please ensure that the gradient and the tensor are on the same device"
        )
    return call.run()


HANDLERS: dict[str, Handler] = {
    "device.get": _on_gpu(lambda call, place: gpus.device_at(place)),
    "is_cuda.get": _on_gpu(lambda call, place: True),
    "is_cpu.get": _on_gpu(lambda call, place: False),
    "get_device": _on_gpu(lambda call, place: place),
    "is_shared": _on_gpu(lambda call, place: True),
    "share_memory_": _on_gpu(lambda call, place: call.args[0]),
    "record_stream": _on_gpu(lambda call, place: None),
    "is_pinned": lambda call: placement.is_pinned(call.args[0]),
    "numpy": _on_gpu(_numpy),
    "__array__": _on_gpu(_numpy),
    "__dlpack__": _on_gpu(_raw_memory),
    "apply_": _on_gpu(_host_only),
    "map_": _on_gpu(_host_only),
    "__repr__": _on_gpu(_describe),
    "__format__": _on_gpu(_describe),
    "__reduce_ex__": _on_gpu(_pickle),
    "grad.get": _get_grad,
    "_grad.get": _get_grad,
    "grad.set": _set_grad,
    "_grad.set": _set_grad,
    # These give no new tensor, and are called too often to be looked into.
    **dict.fromkeys(
        ("shape.get", "dtype.get", "ndim.get", "requires_grad.get", "size", "dim", "numel", "tolist"),
        RehearsedCall.run,
    ),
    # The tensor takes the new data's storage, and with it the device.
    "data.set": RehearsedCall.run,
}
