"""A method call that is added to a tensor, such as ``.float()``, and what it makes of the tensor."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from tensortrace.diagnose.engine.dtypes import cast_to
from tensortrace.diagnose.engine.effects import Added, Cast, Effect, Move, Relayout
from tensortrace.lineage.records import Argument, Location, Meta, Op, Slice, Version


class Step(NamedTuple):
    text: str
    result: Callable[[Meta], Meta]
    is_harmless_twice: bool = False
    """It does nothing to a tensor that is right already, as a cast or a move does."""
    added: Added | None = None
    """For a step that changes the shape, in place of ``result``."""

    def effect(self, tensor: Version, reader: Op | None = None, caller: Location | None = None) -> Effect:
        if self.added:
            return Relayout((tensor,), self.added, reader, caller)
        after = self.result(tensor.meta)
        is_moved = after.device != tensor.meta.device
        return Move((tensor,), after.device) if is_moved else Cast((tensor,), after.dtype)


def casting(dtype: str) -> Step:
    return Step(cast_to(dtype), lambda meta: meta._replace(dtype=dtype), True)


def moving(text: str, device: str) -> Step:
    return Step(text, lambda meta: meta._replace(device=device), True)


def reshaping(text: str, name: str, *args: Argument) -> Step:
    return Step(text, lambda meta: meta, added=Added(name, args))


def calling(name: str, *args: int | tuple[int, ...]) -> Step:
    return reshaping(f".{name}({', '.join(map(str, args))})", name, *args)


def indexing(*items: int | Slice | None) -> Step:
    written = ", ".join(":" if isinstance(item, Slice) else str(item) for item in items)
    return reshaping(f"[{written}]", "getitem", items)


def reordering(order: Sequence[int]) -> Step:
    changed = [n for n, source in enumerate(order) if n != source]
    return calling("transpose", *changed) if len(changed) == 2 else calling("permute", *order)


ALL = Slice(None, None, None)
FLATTEN = calling("flatten", 1)
