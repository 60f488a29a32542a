"""Random generators. Every pretend GPU draws from the CPU's stream, so a seed gives the CPU's numbers."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from tensortrace.rehearsal.core import gpus, stand_ins
from tensortrace.rehearsal.core.gpus import HOST
from tensortrace.rehearsal.core.placement import place_of
from tensortrace.rehearsal.ops.calls import RehearsedCall
from tensortrace.support.patching import Patches

_RealGenerator: Any = torch._C.Generator


class _GpuGenerator(_RealGenerator):
    _device: torch.device

    def __new__(cls, device: torch.device) -> Any:
        generator = super().__new__(cls, "cpu")
        generator._device = device
        return generator

    @property
    def device(self) -> torch.device:
        return self._device

    def set_state(self, new_state: Tensor) -> Any:
        _check_state(new_state)
        return super().set_state(new_state)

    def __reduce__(self) -> Any:
        return (_GpuGenerator, (self._device,), super().__reduce__()[2])


def _check_state(state: Tensor) -> None:
    """``torch.load(map_location="cuda")`` moves a checkpoint's random state too."""
    if isinstance(state, Tensor) and place_of(state) != HOST:
        raise TypeError("RNG state must be a torch.ByteTensor")


def _make_on_gpu(device: Any = "cpu") -> _GpuGenerator | None:
    place = gpus.place_named(device)
    return None if place == HOST else _GpuGenerator(gpus.device_at(place))


def check(call: RehearsedCall, place: int) -> None:
    generator = call.kwargs.get("generator")
    if not isinstance(generator, _RealGenerator):
        return
    wanted, found = gpus.device_at(place).type, generator.device.type
    # The host stands for other real devices too, whose generators are none of our business.
    if (place != HOST) != isinstance(generator, _GpuGenerator):
        raise RuntimeError(f"Expected a '{wanted}' device type for generator but found '{found}'")


def install(patches: Patches) -> None:
    shared = torch.default_generator

    def seed_with(seed: int) -> None:
        shared.manual_seed(int(seed))

    def set_host_state(new_state: Tensor) -> None:
        _check_state(new_state)
        shared.set_state(new_state)

    def set_state(new_state: Tensor, device: Any = "cuda") -> None:
        _check_state(new_state)
        # A state saved on a real GPU is for another algorithm.
        if new_state.numel() == shared.get_state().numel():
            shared.set_state(new_state)

    stand_ins.replace(patches, torch.random, {"set_rng_state": set_host_state})
    patches.set(torch, "set_rng_state", torch.random.set_rng_state)
    patches.set(torch, "Generator", stand_ins.device_aware(_RealGenerator, _make_on_gpu))
    patches.set(
        torch.cuda, "default_generators", tuple(_GpuGenerator(gpus.device_at(i)) for i in range(gpus.count()))
    )
    stand_ins.replace(
        patches,
        torch.cuda,
        {
            "manual_seed": seed_with,
            "manual_seed_all": seed_with,
            "seed": stand_ins.answer(None),
            "seed_all": stand_ins.answer(None),
            "initial_seed": shared.initial_seed,
            "get_rng_state": lambda device="cuda": shared.get_state(),
            "set_rng_state": set_state,
        },
    )
