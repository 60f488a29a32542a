"""The parts from which the catalogue builds its demands and axis rules."""

from __future__ import annotations

import math
from collections.abc import Iterable
from itertools import combinations

from tensortrace.lineage.operators.description import Call, Clash
from tensortrace.lineage.operators.traits import NEW, Derivation, Trait, axis_of, taken_from
from tensortrace.lineage.records import Version
from tensortrace.support.words import counted


def first_of(clashes: Iterable[Clash | None]) -> Clash | None:
    return next(filter(None, clashes), None)


def equal(first: Version, i: int, second: Version, j: int) -> Clash | None:
    return None if first.shape[i] == second.shape[j] else Clash(axis_of(first, i), axis_of(second, j))


def sized(tensor: Version, number: int, size: int) -> Clash | None:
    return (
        None if tensor.shape[number] == size else Clash(axis_of(tensor, number), None, size, f"size {size}")
    )


def has_ndim(tensor: Version, *allowed: int) -> Clash | None:
    if len(tensor.shape) in allowed:
        return None
    demand = "1 dimension" if allowed == (1,) else f"{' or '.join(map(str, allowed))} dimensions"
    return Clash(Trait(tensor, "ndim"), None, allowed[-1], demand)


def has_ndim_from(tensor: Version, least: int) -> Clash | None:
    if len(tensor.shape) >= least:
        return None
    return Clash(Trait(tensor, "ndim"), None, least, f"at least {counted(least, 'dimension')}")


def same_ndim(first: Version, second: Version) -> Clash | None:
    return (
        None if len(first.shape) == len(second.shape) else Clash(Trait(first, "ndim"), Trait(second, "ndim"))
    )


def same_shape(first: Version, second: Version, but: int | None = None) -> Clash | None:
    sizes = (equal(first, n, second, n) for n in range(len(first.shape)) if n != but)
    return same_ndim(first, second) or first_of(sizes)


def broadcast(first: Version, second: Version, skip: int = 0) -> Clash | None:
    shared = range(-1 - skip, -1 - min(len(first.shape), len(second.shape)), -1)
    return first_of(equal(first, n, second, n) for n in shared if 1 not in (first.shape[n], second.shape[n]))


def all_broadcast(tensors: Iterable[Version]) -> Clash | None:
    return first_of(broadcast(first, second) for first, second in combinations(tensors, 2))


def expands_to(source: Version, target: Version) -> Clash | None:
    if len(source.shape) > len(target.shape):
        return same_ndim(target, source)
    return first_of(equal(target, n, source, n) for n in range(-len(source.shape), 0) if source.shape[n] != 1)


def element_count(tensor: Version) -> int:
    return math.prod(size or 0 for size in tensor.shape)


def in_same_places(call: Call, result: Version, dimension: int) -> Derivation:
    """Each dimension of the input stays in its place, and may change its size."""
    if len(call.input.shape) != len(result.shape):
        return NEW
    return taken_from(call.input, dimension, result, dimension)


def all_new(call: Call, result: Version, dimension: int) -> Derivation:
    return NEW
