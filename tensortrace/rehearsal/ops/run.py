"""Runs an ordinary operator as CUDA would: check the places, compute on the CPU, place the results."""

from __future__ import annotations

from typing import Any

from tensortrace.rehearsal.core import gpus, placement
from tensortrace.rehearsal.core.gpus import HOST
from tensortrace.rehearsal.core.placement import address_of, place_of, tensors_in
from tensortrace.rehearsal.ops import (
    autocast,
    composites,
    device_rules,
    foreach,
    generators,
    kernel_demands,
    kernels,
    recurrent,
)
from tensortrace.rehearsal.ops.calls import RehearsedCall
from tensortrace.rehearsal.ops.dtype_names import scalar_type_name

# Which results stay on the host, though the operands are on a GPU.
_HOST_RESULT = {
    "_pack_padded_sequence": 1,
    "_pad_packed_sequence": 1,
    "_nested_tensor_size": 0,
    "_nested_tensor_strides": 0,
    "_nested_tensor_storage_offsets": 0,
}


def run(call: RehearsedCall) -> Any:
    tensors = call.tensors()
    places = {place_of(tensor) for tensor in tensors}
    if places <= {HOST}:
        generators.check(call, HOST)
        return call.run()
    if foreach.takes_lists(call):
        return foreach.run_row_by_row(call)
    if (len(places) > 1 or autocast.is_on()) and composites.can_enter(call):
        return composites.enter(call)
    kernels.check_exists(call)
    _check_host_operands(call)
    place = device_rules.place_of_result(call) if len(places) > 1 else places.pop()
    generators.check(call, place)
    if place == HOST:
        return call.run()
    elsewhere = {address_of(tensor) for tensor in tensors if place_of(tensor) != place} if places else ()
    held = placement.held_by(tensors)
    result = autocast.cast_result(call, _compute(autocast.cast(call, place)))
    for position, tensor in enumerate(tensors_in((result,))):
        if gpus.in_bad_fork():
            raise gpus.driver_error("initialization error")
        # A result may be a view of an operand that is somewhere else.
        if position != _HOST_RESULT.get(call.name) and not (elsewhere and address_of(tensor) in elsewhere):
            placement.put(tensor, place, keep=held)
    return result


def _compute(call: RehearsedCall) -> Any:
    kernel_demands.check(call)
    if not recurrent.uses_cudnn(call):
        return _on_cpu(call)
    result = _on_cpu(call)  # A state of the wrong shape is found first.
    recurrent.check_states(call)
    recurrent.refuse_backward_in_eval(call, result)
    return result


def _on_cpu(call: RehearsedCall) -> Any:
    try:
        with autocast.cpu_autocast_off():
            return kernels.run(call)
    except NotImplementedError as error:
        if "from the 'CPU' backend" not in str(error):
            raise
    raise gpus.not_imitated(f"{call.name}, which has no CPU kernel")


def _check_host_operands(call: RehearsedCall) -> None:
    counts = next((tensor for tensor in call.host_operands() if place_of(tensor) != HOST), None)
    if counts is None:
        return
    device = gpus.device_at(place_of(counts))
    if call.name == "tensor_split":
        raise RuntimeError(
            f"tensor_split expected tensor_indices_or_sections to be on cpu, but it's on {device}"
        )
    raise RuntimeError(
        "'lengths' argument should be a 1D CPU int64 tensor, "
        f"but got {counts.dim()}D {device} {scalar_type_name(counts.dtype)} tensor"
    )
