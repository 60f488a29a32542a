"""Lines up the ranks' collectives, and finds the first at which they disagree."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import takewhile
from typing import Literal, TypeAlias

from tensortrace.lineage.history import History
from tensortrace.lineage.records import Op, Version, versions_in

Aspect: TypeAlias = Literal["name", "count", "dtype", "shape"]
Calls: TypeAlias = dict[int, Op]
"""One collective, as each rank called it."""


@dataclass(frozen=True)
class RankMismatch:
    calls: Calls
    aspect: Aspect
    position: int = 0
    """Which of the collective's tensors."""

    def tensor(self, rank: int) -> Version:
        return agreed_tensors(self.calls[rank])[self.position]

    def value(self, op: Op) -> object:
        tensors = agreed_tensors(op)
        if self.aspect in ("name", "count"):
            return op.name if self.aspect == "name" else len(tensors)
        meta = tensors[self.position].meta
        # A scalar and a tensor of one element travel alike, and programs mix the two on purpose.
        return meta.dtype if self.aspect == "dtype" else tuple(size for size in meta.shape or () if size != 1)

    def camps(self) -> list[list[int]]:
        """The ranks that agree with each other, the largest camp first."""
        camps = defaultdict(list)
        for rank, op in sorted(self.calls.items()):
            camps[self.value(op)].append(rank)
        return sorted(camps.values(), key=len, reverse=True)


def group_collectives(ranks: Mapping[int, History]) -> dict[str, dict[int, Calls]]:
    """The collectives by group and by number within the group."""
    groups: dict[str, dict[int, Calls]] = defaultdict(lambda: defaultdict(dict))
    for rank, history in ranks.items():
        for op in history.in_order():
            if op.role == "collective" and isinstance(number := op.kwargs.get("number"), int):
                groups[str(op.kwargs.get("group"))][number][rank] = op
    return {group: dict(sorted(numbered.items())) for group, numbered in groups.items()}


def in_step(numbered: Mapping[int, Calls]) -> dict[int, Calls]:
    """A group's collectives, up to where its ranks began to record at different points.

    From there on, one number is not one collective.
    """

    def is_one_call(entry: tuple[int, Calls]) -> bool:
        return len({op.kwargs.get("start") for op in entry[1].values()}) == 1

    return dict(takewhile(is_one_call, numbered.items()))


def first_mismatch(groups: Mapping[str, Mapping[int, Calls]]) -> RankMismatch | None:
    firsts = [next(filter(None, map(_clash, numbered.values())), None) for numbered in groups.values()]
    clashes = [mismatch for mismatch in firsts if mismatch]

    def earlier_ones(mismatch: RankMismatch) -> int:
        """Ranks share no clock, so two groups' collectives are ordered only by a rank that is in both."""
        return sum(
            any(
                other.calls[rank].id < mismatch.calls[rank].id
                for rank in other.calls.keys() & mismatch.calls.keys()
            )
            for other in clashes
        )

    return min(clashes, key=earlier_ones, default=None)


def agreed_tensors(op: Op) -> list[Version]:
    """The tensors that every member of the group must match."""
    into, sent = _buffers(op)
    return into if op.name == "scatter" or not sent else sent


def _buffers(op: Op) -> tuple[list[Version], list[Version]]:
    return list(versions_in(op.args[:1])), list(versions_in(op.args[1:]))


def _may_differ_in_shape(op: Op) -> bool:
    slots = {version.meta.shape for version in _buffers(op)[0]}
    return bool(op.kwargs.get("uneven")) or (op.name == "all_gather" and len(slots) > 1)


def _clash(calls: Calls) -> RankMismatch | None:
    if len({(op.name, *(tensor.meta[1:] for tensor in agreed_tensors(op))) for op in calls.values()}) == 1:
        return None
    aspects: list[Aspect] = (
        ["dtype"] if all(map(_may_differ_in_shape, calls.values())) else ["dtype", "shape"]
    )
    shared = min(len(agreed_tensors(op)) for op in calls.values())
    candidates = (
        RankMismatch(calls, "name"),
        *(RankMismatch(calls, aspect, position) for position in range(shared) for aspect in aspects),
        RankMismatch(calls, "count"),
    )
    return next((mismatch for mismatch in candidates if len(mismatch.camps()) > 1), None)
