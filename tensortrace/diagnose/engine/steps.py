"""A method call that is added to a tensor, such as ``.float()``, and what it makes of the tensor."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from tensortrace.diagnose.engine.context import Context
from tensortrace.diagnose.engine.dtypes import cast_to
from tensortrace.diagnose.engine.effects import Argued, Cast, Effect, Move
from tensortrace.lineage.records import Meta, Shape, Version


class Step(NamedTuple):
    text: str
    result: Callable[[Meta], Meta]
    is_harmless_twice: bool = False
    """It does nothing to a tensor that is right already, as a cast or a move does."""

    def effect(self, context: Context, tensor: Version) -> Effect:
        """Of this step on an operand of the failing call."""
        after = self.result(tensor.meta)
        if after.device != tensor.meta.device:
            return Move((tensor,), after.device)
        return Cast((tensor,), after.dtype) if after.shape == tensor.meta.shape else Argued("given")


def reshaping(text: str, new_shape: Callable[[Shape], Sequence[int | None]]) -> Step:
    return Step(text, lambda meta: meta._replace(shape=tuple(new_shape(meta.shape or ()))))


def casting(dtype: str) -> Step:
    return Step(cast_to(dtype), lambda meta: meta._replace(dtype=dtype), True)


def moving(text: str, device: str) -> Step:
    return Step(text, lambda meta: meta._replace(device=device), True)


def resizing(text: str, axis: int, size: int) -> Step:
    return reshaping(text, lambda shape: (*shape[:axis], size, *shape[axis + 1 :]))


def squeeze(axis: int) -> Step:
    return reshaping(f".squeeze({axis})", lambda shape: (*shape[:axis], *shape[axis + 1 :]))


def unsqueeze(axis: int) -> Step:
    def grown(shape: Shape) -> Shape:
        place = axis % (len(shape) + 1)
        return (*shape[:place], 1, *shape[place:])

    return reshaping(f".unsqueeze({axis})", grown)


def reordering(order: Sequence[int]) -> Step:
    changed = [n for n, source in enumerate(order) if n != source]
    text = f".transpose{tuple(changed)}" if len(changed) == 2 else f".permute{tuple(order)}"
    return reshaping(text, lambda shape: [shape[n] for n in order])


FLATTEN = reshaping(".flatten(1)", lambda shape: (shape[0], math.prod(size or 0 for size in shape[1:])))
