"""How the modules that were running at a failure hold their tensors."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from torch import Tensor, nn

from tensortrace.capture.postmortem.frame_values import contents
from tensortrace.capture.recorder import metadata
from tensortrace.capture.source.module_paths import unregistered_layers
from tensortrace.lineage.events import ModuleSlot

_TABLES = {"_parameters": "parameter", "_former_parameters": "parameter", "_buffers": "buffer"}
"""A replica in DataParallel has the second in place of the first."""


class Held(NamedTuple):
    path: str
    tensor: Tensor
    slot: ModuleSlot


def held_by(
    module: nn.Module, path: str = "", outsider: ModuleSlot | None = None, seen: set[int] | None = None
) -> Iterator[Held]:
    """Every tensor in a module and below it, registered or not. ``outsider`` marks an unregistered branch."""
    seen = set() if seen is None else seen
    if id(module) in seen:
        return
    seen.add(id(module))
    attributes, owner = vars(module), type(module).__name__
    for table, kind in _TABLES.items():
        for name, tensor in attributes.get(table, {}).items():
            if tensor is not None:
                yield Held(f"{path}.{name}", tensor, outsider or ModuleSlot(kind, owner, name))  # type: ignore[arg-type]
    for name, child in attributes.get("_modules", {}).items():
        if child is not None:
            yield from held_by(child, f"{path}.{name}", outsider, seen)
    for name, child in unregistered_layers(module):
        yield from held_by(
            child, f"{path}.{name}", ModuleSlot("unregistered", owner, name.partition(".")[0]), seen
        )
    for name, value in list(attributes.items()):
        if name not in (*_TABLES, "_flat_weights", *attributes.get("_former_parameters", ())):
            for text, item in ((name, value), *contents(name, value)):
                if metadata.is_tensor(item):
                    own = ModuleSlot("attribute" if item is value else "contained", owner, name)
                    yield Held(f"{path}.{text}", item, outsider or own)
