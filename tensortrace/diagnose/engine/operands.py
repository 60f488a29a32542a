"""Whether a recorded call would take other operands, by their devices, dtypes and shapes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from tensortrace.lineage.operators.description import Call, Role
from tensortrace.lineage.operators.dtypes import misfit_of
from tensortrace.lineage.operators.table import find_clash
from tensortrace.lineage.records import Argument, Version

_ACROSS_DEVICES = ("copy", "setitem")


def with_operands(call: Call, new: Mapping[Version, Version]) -> Call:
    def put_in(argument: Argument) -> Argument:
        if isinstance(argument, Version):
            return new.get(argument, argument)
        return tuple(map(put_in, argument)) if isinstance(argument, tuple) else argument

    return replace(call, arguments={name: put_in(value) for name, value in call.arguments.items()})


def is_on_one_device(call: Call) -> bool:
    """A tensor with no dimensions, and a subscript, may stay on the CPU beside any device."""
    devices = set()
    for tensor in call.tensors:
        is_on_cpu = tensor.meta.device == "cpu"
        if call.parameter_of(tensor) in call.operator.on_host:
            if not is_on_cpu:
                return False
        elif not is_on_cpu or (tensor.shape and call.role_of(tensor) is not Role.SUBSCRIPT):
            devices.add(tensor.meta.device)
    return len(devices) < 2 or call.name in _ACROSS_DEVICES


def fits(call: Call) -> bool:
    return is_on_one_device(call) and not misfit_of(call) and not find_clash(call)
