"""Records a batch of a ``TensorDataset`` as one sample and its stack.

Its samples are alike and run none of the user's code. So once one batch has been recorded in full, later ones
are fetched without the function mode, and recorded at the places that the first one showed.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor
from torch.utils.data import Subset, TensorDataset

from tensortrace.capture.dataloader.samples import POSITIONS
from tensortrace.capture.dataloader.survey import MOST_LEAVES_PER_SAMPLE, Entries, Kind, Survey
from tensortrace.capture.mode import private_names
from tensortrace.capture.recorder.dataset_indices import below_subsets
from tensortrace.capture.recorder.recorder import Recorder
from tensortrace.capture.source.call_tree import CallPoint
from tensortrace.lineage.store.packing import NAME, SEQUENCE, SITE, Packed

collate = private_names.find("torch.utils.data._utils.collate")
_MOST_LOOPS = 1_000
_OWN_MODULE = vars(torch.utils.data.dataset)


@dataclass(slots=True)
class Rows:
    """A fetch that takes some rows of some tensors, and cannot go wrong."""

    loop: object
    """What decides the places of its operations."""
    dataset: str
    positions: list[Any]
    tensors: tuple[Packed, ...]
    sites: tuple[int, int] | None
    """Where a row is taken and where the rows are stacked, once a batch has shown it."""


class TensorBatches:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._sites: dict[object, tuple[int, int]] = {}
        self._lengths: dict[tuple[Packed, ...], int] = {}

    def rows_of(self, fetcher: Any, index: Any, place: CallPoint) -> Rows | None:
        recorder = self._recorder
        if not has_default_collate(fetcher) or recorder.needs_checks:
            return None
        if not issubclass(type(fetcher.dataset), (TensorDataset, Subset)):
            return None
        dataset, positions, depth = below_subsets(fetcher.dataset, index)
        if not positions or (tensors := _tensors_of(dataset)) is None:
            return None
        versions: Any = tuple(map(recorder.tensors.version, tensors))
        if None in versions or not recorder.tensors.watched.keys().isdisjoint(map(id, tensors)):
            return None
        if (length := self._lengths.get(versions)) is None:
            if len(self._lengths) > _MOST_LOOPS:
                self._lengths.clear()
            with recorder.paused():
                length = self._lengths[versions] = min(map(_length_of, tensors, versions))
        if min(positions) < 0 or max(positions) >= length:
            return None
        loop = place, depth
        return Rows(loop, type(dataset).__name__, positions, versions, self._sites.get(loop))

    def learn(self, rows: Rows, survey: Survey, data: Any) -> None:
        """From a batch that was recorded in full."""
        recorder, first = self._recorder, survey.columns.get("[0]")
        versions = first and first.versions[0], recorder.tensors.version(data[0])
        records: list[Any] = [version and recorder.store.records.get(version[0]) for version in versions]
        if [type(record) is tuple and record[NAME] for record in records] == ["getitem", "stack"]:
            if len(self._sites) > _MOST_LOOPS:
                self._sites.clear()
            self._sites[rows.loop] = records[0][SITE], records[1][SITE]

    def record(self, rows: Rows) -> tuple[Survey, list[Packed]]:
        """It also gives the stacks' versions, which their tensors have yet to get."""
        assert rows.sites
        (taken, stacked), count, first = rows.sites, len(rows.positions), rows.positions[0]
        records, next_id = self._recorder.store.records, self._recorder.next_id
        columns, stacks, numbers = {}, [], range(count)
        for key, whole in zip(POSITIONS, rows.tensors, strict=False):
            meta, of_stack, kind, details = _column_of(key, whole[2], count)
            sample, stack = (next_id(), 0, meta), (next_id(), 0, of_stack)
            records[sample[0]] = ("getitem", taken, (meta,), (), details, None, whole, first)
            records[stack[0]] = ("stack", stacked, (of_stack,), (), None, None, (SEQUENCE, sample), 0)
            columns[key] = Entries.alike(numbers, kind, (sample,))
            stacks.append(stack)
        return Survey(rows.dataset, [rows.dataset] * count, rows.positions, columns, False), stacks


@lru_cache(maxsize=256)
def _column_of(key: str, whole: Packed, count: int) -> tuple[Packed, Packed, Kind, dict[str, str]]:
    """The metadata of a sample and of its stack, the sample's kind, and the details of its record."""
    device, dtype, (_, *shape) = whole
    meta = device, dtype, tuple(shape)
    # With its key, the record is not taken for a call that could be repeated to get the batch's values.
    return meta, (device, dtype, (count, *shape)), ("Tensor", meta), {"key": key}


def _length_of(tensor: Any, version: Packed) -> int:
    """How many rows can be taken unseen."""
    shape = version[2][2]
    is_plain = type(tensor) is Tensor and not tensor.requires_grad and tensor.layout == torch.strided
    return shape[0] if is_plain and shape and None not in shape else 0


def has_default_collate(fetcher: Any) -> bool:
    return (
        fetcher.auto_collation
        and fetcher.collate_fn is collate.default_collate
        and collate.default_collate_fn_map.get(Tensor) is collate.collate_tensor_fn
    )


def _tensors_of(dataset: Any) -> tuple[Any, ...] | None:
    """None unless PyTorch's own code takes the samples from them."""
    kind = type(dataset)
    if not issubclass(kind, TensorDataset) or hasattr(kind, "__getitems__"):
        return None
    if getattr(kind.__getitem__, "__globals__", None) is not _OWN_MODULE or hasattr(kind, "tensors"):
        return None
    tensors = vars(dataset).get("tensors")
    return tensors if type(tensors) is tuple and 0 < len(tensors) <= MOST_LEAVES_PER_SAMPLE else None
