"""Finds the living dataset behind a batch, without running any of its code."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from torch.utils.data import DataLoader, Dataset

from tensortrace.capture.postmortem.frame_values import attributes_of, locals_of
from tensortrace.capture.postmortem.scene import Scene
from tensortrace.capture.postmortem.tracebacks import TracebackEntry
from tensortrace.capture.recorder.dataset_indices import SampleOrigin, indices_in, underlying

_MOST_VISITED = 5_000


def fetching(steps: Sequence[TracebackEntry]) -> list[SampleOrigin]:
    """The samples of the batch that was being loaded."""
    for step in steps:
        if step.frame.f_code.co_qualname == "_MapDatasetFetcher.fetch":
            given = locals_of(step.frame)
            dataset = attributes_of(given["self"]).get("dataset")
            return [underlying(dataset, index) for index in indices_in(given["possibly_batched_index"])]
    return []


def datasets_named(scene: Scene, name: str) -> Iterator[Any]:
    """Those of this class, nearest to the failure first."""
    queue = scene.in_reach()[::-1]
    seen: set[int] = set()
    while queue and len(seen) < _MOST_VISITED:
        if id(value := queue.pop()) in seen:
            continue
        seen.add(id(value))
        kind = type(value)
        if kind.__name__ == name.partition(" ")[0]:
            yield value
        if issubclass(kind, DataLoader | Dataset) or kind.__name__.endswith("Trainer"):
            queue += [held for held in attributes_of(value).values() if _may_hold_one(held)]
        elif kind in (list, tuple, dict) and len(value) <= 8:
            queue += filter(_may_hold_one, value.values() if kind is dict else value)


def _may_hold_one(value: Any) -> bool:
    return issubclass(type(value), DataLoader | Dataset) or type(value) is list
