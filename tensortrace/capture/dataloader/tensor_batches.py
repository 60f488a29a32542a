"""Records a batch of a ``TensorDataset`` as one sample and its stack.

Its samples are alike and run none of the user's code. So once one batch has been recorded in full, later ones
are fetched without the function mode, and recorded at the places that the first one showed.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeAlias

import torch
from torch import Tensor
from torch.utils.data import Subset, TensorDataset

from tensortrace.capture.dataloader.samples import POSITIONS
from tensortrace.capture.dataloader.survey import Entries, Form, Survey
from tensortrace.capture.mode import private_names
from tensortrace.capture.recorder.dataset_indices import below_subsets, tensors_held
from tensortrace.capture.recorder.recorder import Recorder
from tensortrace.capture.source.call_tree import CallPoint
from tensortrace.lineage.store.packing import NAME, SEQUENCE, SITE, Packed

collate = private_names.find("torch.utils.data._utils.collate")
_MOST_LOOPS = 1_000
_MAY_HOLD_TENSORS = (TensorDataset, Subset)


@dataclass(slots=True)
class Plan:
    """How one loop takes rows of some tensors."""

    tensors: tuple[Packed, ...]
    length: int
    """How many rows can be taken unseen."""
    dataset: str
    sites: tuple[int, int] | None = None
    """Where a row is taken and where the rows are stacked, once a batch has shown it."""


Rows: TypeAlias = tuple[Plan, list[int]]
"""A fetch that cannot go wrong."""


class TensorBatches:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._plans: dict[object, Plan] = {}

    def rows_of(self, fetcher: Any, index: Any, place: CallPoint) -> Rows | None:
        recorder = self._recorder
        if not issubclass(type(fetcher.dataset), _MAY_HOLD_TENSORS) or recorder.needs_checks:
            return None
        dataset, positions, depth = below_subsets(fetcher.dataset, index)
        if not (positions and has_default_collate(fetcher)) or (tensors := tensors_held(dataset)) is None:
            return None
        table = recorder.tensors
        versions: Any = tuple(map(table.version, tensors))
        if None in versions or (table.watched and not table.watched.keys().isdisjoint(map(id, tensors))):
            return None
        plan = self._plans.get(loop := (place, depth, type(dataset)))
        if plan is None or plan.tensors != versions:
            if len(self._plans) > _MOST_LOOPS:
                self._plans.clear()
            with recorder.paused():
                length = min(map(_length_of, tensors, versions))
            sites = plan.sites if plan else None
            plan = self._plans[loop] = Plan(versions, length, type(dataset).__name__, sites)
        return (plan, positions) if min(positions) >= 0 and max(positions) < plan.length else None

    def learn(self, plan: Plan, survey: Survey, data: Any) -> None:
        """From a batch that was recorded in full."""
        recorder = self._recorder
        versions = survey.versions and survey.versions[0][0], recorder.tensors.version(data[0])
        records: list[Any] = [version and recorder.store.records.get(version[0]) for version in versions]
        if [type(record) is tuple and record[NAME] for record in records] == ["getitem", "stack"]:
            plan.sites = records[0][SITE], records[1][SITE]

    def record(self, plan: Plan, positions: list[int]) -> tuple[Survey, list[Packed]]:
        """It also gives the stacks' versions, which their tensors have yet to get."""
        assert plan.sites
        (taken, stacked), (form, columns) = plan.sites, _form_of(plan.dataset, plan.tensors, len(positions))
        records, next_id = self._recorder.store.records, self._recorder.next_id
        samples, stacks = [], []
        for whole, of_sample, of_stack, details in columns:
            sample, stack = (next_id(), 0, of_sample[0]), (next_id(), 0, of_stack[0])
            records[sample[0]] = ("getitem", taken, of_sample, (), details, None, whole, positions[0])
            records[stack[0]] = ("stack", stacked, of_stack, (), None, None, (SEQUENCE, sample), 0)
            samples.append((sample,))
            stacks.append(stack)
        return Survey(form, positions, tuple(samples)), stacks


@lru_cache(maxsize=256)
def _form_of(dataset: str, tensors: tuple[Packed, ...], count: int) -> tuple[Form, list[Packed]]:
    """And for each tensor: itself, the outputs of a sample and of a stack, and the sample's details."""
    form, columns = Form(dataset, [dataset] * count, {}, {}, False), list[Packed]()
    for key, whole in zip(POSITIONS, tensors, strict=False):
        device, dtype, (_, *shape) = whole[2]
        meta = device, dtype, tuple(shape)
        form.columns[key] = Entries.alike(range(count), ("Tensor", meta))
        # With its key, the record is not taken for a call that could be repeated to get the batch's values.
        columns.append((whole, (meta,), ((device, dtype, (count, *shape)),), {"key": key}))
    return form, columns


def _length_of(tensor: Any, version: Packed) -> int:
    shape = version[2][2]
    is_plain = type(tensor) is Tensor and not tensor.requires_grad and tensor.layout == torch.strided
    return shape[0] if is_plain and shape and None not in shape else 0


def has_default_collate(fetcher: Any) -> bool:
    return (
        fetcher.auto_collation
        and fetcher.collate_fn is collate.default_collate
        and collate.default_collate_fn_map.get(Tensor) is collate.collate_tensor_fn
    )
