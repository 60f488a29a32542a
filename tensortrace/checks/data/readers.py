"""Datasets that read the user's samples and give surveys in their place, so that workers send little."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import accumulate, chain, islice, pairwise
from typing import Any

import torch
from torch.utils import data

from tensortrace.capture.recorder.dataset_indices import below_subsets, tensors_held
from tensortrace.checks.data.survey import Group, Groups, Place, Raised, Survey
from tensortrace.checks.data.tally import tally, tally_rows
from tensortrace.checks.recording import unrecorded
from tensortrace.checks.user_lines import error_text, failing_line
from tensortrace.support.garbage import collector_paused

_MOST_SAMPLES = 2048
_MOST_BYTES = 2 << 20
_MOST_SECONDS = 0.25
_UNREAD = object()


def next_size(survey: Survey) -> int:
    """How many samples to take at once after these: many for speed, yet few for memory and for the bar."""
    growth = min(_MOST_BYTES / max(survey.bytes, 1), _MOST_SECONDS / max(survey.seconds, 1e-6), 2)
    return max(1, min(int(growth * survey.count), _MOST_SAMPLES))


@contextmanager
def _filling(survey: Survey) -> Iterator[None]:
    """Samples that wait for their survey would set off one garbage collection after another."""
    start = time.perf_counter()
    with unrecorded(), collector_paused():
        yield
    survey.seconds = time.perf_counter() - start


class _Reader:
    """A ``worker_init_fn`` finds this as its dataset, so attributes are passed on to the user's."""

    _dataset: Any
    _collate: Callable[[list[Any]], Any] | None
    _batch_size: int
    _packages: frozenset[str]
    _collated: set[object]

    def __init__(self, dataset: Any, collate: Any, batch_size: int, packages: frozenset[str]) -> None:
        vars(self).update(
            _dataset=dataset, _collate=collate, _batch_size=batch_size, _packages=packages, _collated=set()
        )

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name == "_dataset":
            raise AttributeError(name)
        return getattr(self._dataset, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._dataset, name, value)

    def _note(self, survey: Survey, groups: Groups[Raised], index: Any, error: Exception) -> None:
        raised = Raised(type(error).__name__, failing_line(error, self._packages))
        groups.note(raised, Group.of([index]))
        survey.messages.setdefault(raised, error_text(error))

    def _survey(
        self, survey: Survey, indices: list[Any], samples: list[Any], batch_sizes: list[int]
    ) -> Survey:
        survey.count = len(samples)
        rows = (
            [row for row, sample in enumerate(samples) if sample is not _UNREAD]
            if survey.unreadable
            else None
        )
        read = (
            (indices, samples)
            if rows is None
            else ([indices[row] for row in rows], [samples[row] for row in rows])
        )
        tally(survey, *read, partial(self._note, survey, survey.unreadable))
        if self._collate is None or survey.is_interrupted:
            return survey
        survey.batches = len(batch_sizes)
        form = self._collate is data.default_collate and _one_form(survey)
        if form in self._collated:
            return survey  # It has batched samples just like these.
        for start, end in pairwise(accumulate(batch_sizes, initial=0)):
            try:
                if batch := [sample for sample in samples[start:end] if sample is not _UNREAD]:
                    self._collate(batch)
            except Exception as error:
                self._note(survey, survey.unbatchable, indices[start:end], error)
        if form and not survey.unbatchable and len(self._collated) < _MOST_SAMPLES:
            self._collated.add(form)
        return survey


class IndexReader(_Reader, data.Dataset[Survey]):
    _batches_itself = False

    def __getitem__(self, batches: Sequence[list[Any]]) -> Survey:
        with _filling(survey := Survey()):
            return self._read(survey, batches)

    def _read(self, survey: Survey, batches: Sequence[list[Any]]) -> Survey:
        indices, samples = list(chain.from_iterable(batches)), list[Any]()
        if tables := self._rows_at_once(indices):
            survey.count, survey.batches = len(indices), len(batches) if self._collate else 0
            tally_rows(survey, indices, tables, partial(self._note, survey, survey.unreadable))
            return survey
        try:
            samples = self._all_at_once(indices)
            while len(samples) < len(indices):
                self._read_on(survey, indices, samples)
        except KeyboardInterrupt:
            survey.is_interrupted = True
        return self._survey(survey, indices[: len(samples)], samples, list(map(len, batches)))

    def _rows_at_once(self, indices: list[Any]) -> list[torch.Tensor]:
        """Those of a TensorDataset, once there is nothing to learn from collating them."""
        if self._collate is None or self._collated:
            dataset, positions, _ = below_subsets(self._dataset, indices)
            tensors = tensors_held(dataset) or ()
            if positions and all(
                type(each) is torch.Tensor and each.layout is torch.strided for each in tensors
            ):
                with suppress(IndexError, RuntimeError):  # One by one, the error gets its sample.
                    rows = torch.tensor(positions)
                    return [each.detach().index_select(0, rows.to(each.device)) for each in tensors]
        return []

    def _all_at_once(self, indices: list[Any]) -> list[Any]:
        """As a loader would ask. If that fails, it does not say for which sample."""
        with suppress(Exception):
            if self._asks_for_many and not self._batches_itself:
                if type(samples := self._dataset.__getitems__(indices)) is list and len(samples) == len(
                    indices
                ):
                    return samples
                # Its collate function expects such a batch, and no list of samples.
                vars(self).update(_batches_itself=True, _collate=None)
        return []

    @property
    def _asks_for_many(self) -> bool:
        """A subset only passes the request on, and an interrupt inside it would lose what was read."""
        dataset = self._dataset
        while isinstance(dataset, data.Subset):
            dataset = dataset.dataset
        return hasattr(dataset, "__getitems__")

    def _read_on(self, survey: Survey, indices: list[Any], samples: list[Any]) -> None:
        dataset = self._dataset
        try:
            for index in indices[len(samples) :]:
                samples.append(dataset[index])
        except Exception as error:
            self._note(survey, survey.unreadable, indices[len(samples)], error)
            samples.append(_UNREAD)


class StreamReader(_Reader, data.IterableDataset[Survey]):
    def __iter__(self) -> Iterator[Survey]:
        worker, size, done, stream = data.get_worker_info(), 1, 0, None
        index_of: Callable[[int], Any] = (
            partial(Place, worker=worker.id) if worker and worker.num_workers > 1 else int
        )
        while True:
            survey, samples = Survey(), list[Any]()
            batches = -(-size // self._batch_size)
            with _filling(survey):
                try:
                    stream = iter(self._dataset) if stream is None else stream
                    samples.extend(islice(stream, batches * self._batch_size))
                except KeyboardInterrupt:
                    survey.is_interrupted = True
                except Exception as error:
                    survey.has_broken_off = True
                    self._note(survey, survey.unreadable, index_of(done + len(samples)), error)
                    samples.append(_UNREAD)
                indices = list(map(index_of, range(done, done + len(samples))))
                self._survey(
                    survey, indices, samples, [self._batch_size] * -(-len(samples) // self._batch_size)
                )
                samples.clear()
            yield survey
            if survey.has_broken_off or survey.count < batches * self._batch_size:
                return
            size, done = next_size(survey), done + survey.count


def _one_form(survey: Survey) -> object:
    """The form of all of these samples, or None if they differ."""
    columns = survey.columns.values()
    if len(survey.layouts) > 1 or any(
        len(column.sorts) != 1 or "empty" in column.marked for column in columns
    ):
        return None
    if any(len(sizes) > 1 for column in columns for sizes in column.sizes.values()):
        return None
    if any(sort.type == "list" for column in columns for sort in column.sorts):
        return None  # What a list holds may still differ.
    return tuple(
        (key, *column.sorts, *chain(*column.sizes.values())) for key, column in survey.columns.items()
    )
