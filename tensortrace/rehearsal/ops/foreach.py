"""The ``_foreach`` and fused operators of optimizers, whose lists may span several devices."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from tensortrace.rehearsal.core import gpus, placement
from tensortrace.rehearsal.core.gpus import HOST
from tensortrace.rehearsal.core.placement import place_of
from tensortrace.rehearsal.ops import device_rules
from tensortrace.rehearsal.ops.calls import RehearsedCall
from tensortrace.rehearsal.ops.operands import PlacedOperand
from tensortrace.support.patching import Patches, require


def takes_lists(call: RehearsedCall) -> bool:
    return call.name.startswith(("_foreach_", "_fused_adam", "_fused_sgd"))


def run_row_by_row(call: RehearsedCall) -> Any:
    columns = [value for value in call.args if isinstance(value, list | tuple) and value]
    rows = [
        [PlacedOperand("self", item, place_of(item)) for item in row if isinstance(item, Tensor)]
        for row in zip(*columns, strict=False)
    ]
    places = [
        row[0].place if call.family == "_foreach_copy" else device_rules.common_place(call, row)
        for row in rows
    ]
    results = call.run()
    for result, place in zip(results or (), places, strict=False):
        placement.put(result, place)
    return results


def install(patches: Patches) -> None:
    """Optimizers and gradient clipping sort tensors by device in C++, which would see only the CPU."""
    group = require(torch._C, "_group_tensors_by_device_and_dtype")

    def group_by_pretend_device(columns: list[list[Any]], with_indices: bool = False) -> Any:
        groups: dict[Any, Any] = {}
        for (device, dtype), (lists, indices) in group(columns, True).items():
            for row, first in enumerate(lists[0]):
                place = place_of(first)
                key = (device if place == HOST else gpus.device_at(place), dtype)
                grouped, grouped_indices = groups.setdefault(key, ([[] for _ in lists], []))
                for column, source in zip(grouped, lists, strict=True):
                    column.extend(source[row : row + 1])
                if with_indices:
                    grouped_indices.append(indices[row])
        return groups

    patches.set(torch._C, "_group_tensors_by_device_and_dtype", group_by_pretend_device)
