"""Watches a DataLoader's fetcher, in the main process and in workers, to tie tensors to dataset samples."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from operator import countOf
from traceback import walk_tb
from types import FrameType
from typing import Any, TypeAlias
from weakref import ref

from torch import Tensor

from tensortrace.capture.dataloader.samples import POSITIONS, leaves, survey_columns
from tensortrace.capture.dataloader.survey import Entries, Form, Survey, Tally
from tensortrace.capture.dataloader.tensor_batches import Rows, TensorBatches, has_default_collate
from tensortrace.capture.mode import mode_stack, private_names
from tensortrace.capture.postmortem.frame_values import locals_of
from tensortrace.capture.recorder import metadata
from tensortrace.capture.recorder.dataset_indices import indices_in, underlying, underlying_all
from tensortrace.capture.recorder.recorder import Failed, Recorder, marks_of
from tensortrace.capture.source.call_tree import CallPoint
from tensortrace.capture.source.sample_source import site_of_key
from tensortrace.lineage.events import Alert
from tensortrace.lineage.operators import families
from tensortrace.lineage.records import Batch, Site
from tensortrace.lineage.store.packing import NAME, VALUES, Packed
from tensortrace.support import internal_errors
from tensortrace.support.patching import Patches, hide_frame, require
from tensortrace.support.weak_table import WeakTable

_fetch = private_names.find("torch.utils.data._utils.fetch")
_MOST_LEAVES_PER_BATCH = 4096
_MOST_KINDS = 8
_INDEX_DTYPES = {"int32", "int64"}
"""Labels and indices fit in either, so mixing these changes no value."""
_MERGERS = families.JOINS | {"pad_sequence"}

KeyedTensors: TypeAlias = Sequence[tuple[str, Tensor]]


@dataclass
class Pass:
    """One pass of one fetcher over its dataset."""

    tally: Tally = field(default_factory=Tally)
    batches: int = 0
    samples: int = 0
    sites: dict[object, Site | None] = field(default_factory=dict)
    iterator: ref[Any] | None = None
    form: Form | None = None
    """That of the latest batch."""
    shares_ids: bool = False
    """Its workers began under this recorder, and so know tensors by its ids."""


@dataclass(slots=True)
class Fetched:
    """What was seen of one call of ``fetch``."""

    place: CallPoint
    current: Pass
    number: int | None
    """How many batches the iterator had given, if it runs in this process."""
    iterable: bool
    rows: Rows | None = None
    is_repeat: bool = False
    survey: Survey | None = None
    tensors: KeyedTensors = ()
    """The batch's own, if PyTorch collated it."""
    collating_from: int = 0
    mixed: tuple[int, str] | None = None
    """The operation that merged samples of different dtypes, and their key."""


class _WithCollate:
    """A fetcher with another collate function. The fetcher is not changed, since threads may share it."""

    def __init__(self, fetcher: Any, collate: Callable[[Any], Any]) -> None:
        vars(self).update(vars(fetcher), _fetcher=fetcher, collate_fn=collate)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._fetcher, name)

    def __setattr__(self, name: str, value: Any) -> None:
        vars(self)[name] = value
        setattr(self._fetcher, name, value)


class Loaders:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._tensor_batches = TensorBatches(recorder)
        self.passes = WeakTable(Pass)
        """By fetcher, or by iterator if it has workers."""
        self.send: Callable[[Fetched, Any, Exception | None], None] | None = None
        """In a worker: takes each result, in place of recording the batch here."""

    def install(self, patches: Patches) -> None:
        for name, iterable in (("_MapDatasetFetcher", False), ("_IterableDatasetFetcher", True)):
            fetcher = require(_fetch, name)
            patches.set(fetcher, "fetch", self._observed(require(fetcher, "fetch"), iterable))

    def record_batch(
        self, batch: Batch, tensors: KeyedTensors, place: CallPoint, sources: Sequence[Packed | None]
    ) -> None:
        """Give each tensor of a batch a new version that knows the batch and its key there."""
        recorder, op_id = self._recorder, -1
        with recorder.paused():
            for (key, tensor), source in zip(tensors, sources, strict=True):
                inputs = (source,) if source else ()
                # What a worker sent may have been changed on its way, as by a class's own pin_memory.
                outputs = (source[2],) if source and batch.worker is None else None
                details = {"role": "collate", "batch": batch, "key": key}
                op_id = recorder.write("collate", place.number, inputs, (tensor,), (), details, outputs)
            recorder.count_against_limit(len(batch.indices) * len(batch.columns))
            if op_id >= recorder.fold_at:
                recorder.fold_if_due(op_id)

    def report_mixed(self, batch: Batch, op_id: int, key: str) -> None:
        self._recorder.show_samples_on(op_id, batch, key)
        alert = Alert("mixed-batch", op_id, detail=key, batch=batch)
        self._recorder.note_alert((alert.check, batch.dataset, key), alert)

    def _observed(self, original: Callable[..., Any], iterable: bool) -> Callable[..., Any]:
        recorder = self._recorder

        def fetch_and_record(fetcher: Any, possibly_batched_index: Any) -> Any:
            fetched, index = None, possibly_batched_index
            try:
                if recorder.is_listening():
                    caller, current = sys._getframe(1), self.passes[fetcher]
                    place = recorder.mode.locate(caller)
                    fetched = Fetched(place, current, _batches_given(current, caller), iterable)
                    if not iterable and (rows := self._tensor_batches.rows_of(fetcher, index, place)):
                        fetched.rows, fetched.is_repeat = rows, rows[0].sites is not None
            except Exception as error:
                internal_errors.report(error)
            try:
                if fetched is None:
                    data = original(fetcher, index)
                elif fetched.is_repeat:
                    data = mode_stack.call_without(recorder.mode, original, fetcher, index)
                else:
                    data = original(
                        _WithCollate(fetcher, partial(self._collate, fetcher, index, fetched)), index
                    )
            except BaseException as error:
                hide_frame(error)
                if fetched and isinstance(error, Exception) and not isinstance(error, StopIteration):
                    with internal_errors.contained():
                        self._failed(fetched, error)
                raise
            try:
                if fetched:
                    self._finished(fetched, data)
            except Exception as error:
                internal_errors.report(error)
            return data

        return fetch_and_record

    def _collate(self, fetcher: Any, index: Any, fetched: Fetched, samples: Any) -> Any:
        """PyTorch's own function leaves the samples as they are, and its records list their tensors."""
        call = None
        if not (is_default := has_default_collate(fetcher)):
            self._survey(fetcher, index, samples, fetched)
            with internal_errors.contained():  # So that its warnings name its real caller.
                call = self._recorder.mode.locate(sys._getframe(1)).call
        fetched.collating_from = self._recorder.next_id()
        try:
            data = call(fetcher.collate_fn, (samples,), None) if call else fetcher.collate_fn(samples)
        except BaseException as error:
            hide_frame(error)
            if call:
                hide_frame(error)
            if is_default and isinstance(error, Exception):
                self._survey(fetcher, index, samples, fetched)
            raise
        if is_default:
            self._survey(fetcher, index, samples, fetched, data)
        return data

    def _survey(self, fetcher: Any, index: Any, samples: Any, fetched: Fetched, stacked: Any = None) -> None:
        recorder, dataset, current = self._recorder, fetcher.dataset, fetched.current
        if not fetcher.auto_collation:
            samples, index = [samples], [index]
        elif type(samples) is not list:
            samples = []  # A dataset's own __getitems__ has batched them already.
        positions: Sequence[int | str | None]
        with internal_errors.contained(), recorder.paused():
            given = indices_in(index)
            if fetched.iterable:
                # The stream may have begun while nothing was recording.
                first = max(current.samples, (fetched.number or 0) * len(given))
                current.samples = first + len(samples)
                owners, positions = [type(dataset).__name__] * len(samples), range(first, current.samples)
            else:
                if len(given) != len(samples):  # __getitems__ dropped or added some, and which is not known.
                    given = [None] * len(samples)
                owners, positions = underlying_all(dataset, given)
            if stacked is not None:
                fetched.tensors = tensors_of(stacked)
            columns, versions = survey_columns(samples, partial(self._versions_of, fetched))
            form = current.form
            # The order of the keys matters, since `versions` goes by it.
            if form is None or [*form.columns.items()] != [*columns.items()] or form.owners != owners:
                name = owners[0].partition(" ")[0] if owners else type(dataset).__name__
                form = current.form = Form(name, owners, columns, {}, fetched.iterable)
                self._find_sites(current, form, dataset, given)
            fetched.survey = Survey(form, positions, versions)

    def _find_sites(self, current: Pass, form: Form, dataset: Any, given: Sequence[Any]) -> None:
        for key, entries in form.columns.items():
            row, is_rare = _rarest(entries)
            # A new kind of entry may come of a setting that the dataset has changed.
            kind = entries.kinds[entries.rows.index(row)] if len(entries.counts) < _MOST_KINDS else None
            if (asked := (form.owners[row], key, is_rare, kind)) not in current.sites:
                maker = dataset if form.iterable else underlying(dataset, given[row]).maker
                if len(current.sites) > _MOST_LEAVES_PER_BATCH:
                    current.sites.clear()
                current.sites[asked] = site_of_key(
                    maker, key, form.iterable, self._recorder.user_packages, is_rare=is_rare
                )
            form.sites[key] = current.sites[asked]

    def _versions_of(self, fetched: Fetched, key: str, tensors: Sequence[Tensor]) -> Sequence[Packed]:
        recorder, stacks = self._recorder, dict(fetched.tensors)
        version = recorder.tensors.version(stacks[key]) if key in stacks else None
        record = version and recorder.store.records.get(version[0])
        if type(record) is tuple and record[NAME] == "stack" and len(record[VALUES]) == len(tensors) + 1:
            return record[VALUES][1:]  # type: ignore[no-any-return]
        return recorder.pack_many(tensors, fetched.place)

    def _finished(self, fetched: Fetched, data: Any) -> None:
        recorder, sources = self._recorder, None
        if fetched.rows and fetched.is_repeat:
            fetched.survey, sources = self._tensor_batches.record(*fetched.rows)
        elif fetched.survey is None:
            return
        elif fetched.rows:
            self._tensor_batches.learn(fetched.rows[0], fetched.survey, data)
        else:
            fetched.mixed = self._find_mixed(fetched.survey, fetched.collating_from)
        if self.send and fetched.number is None:
            for tensor, version in zip(data, sources, strict=True) if sources else ():
                recorder.tensors.put(tensor, version)
            self.send(fetched, data, None)
            return
        batch = _next_batch(fetched, fetched.survey)
        if fetched.mixed:
            self.report_mixed(batch, *fetched.mixed)
        tensors = fetched.tensors or tensors_of(data)
        if sources is None:
            with recorder.paused():
                sources = [recorder.pack_one(tensor, fetched.place) for _, tensor in tensors]
        self.record_batch(batch, tensors, fetched.place, sources)

    def _failed(self, fetched: Fetched, error: Exception) -> None:
        fetched.survey = fetched.survey or self._failing_sample(error)
        if self.send and fetched.number is None:
            self.send(fetched, None, error)
        elif fetched.survey:
            self._recorder.failures.append(
                Failed(marks_of(error), None, _next_batch(fetched, fetched.survey))
            )

    def _failing_sample(self, error: Exception) -> Survey | None:
        for frame, _ in walk_tb(error.__traceback__):
            code = frame.f_code
            if code.co_name == "__getitem__" and code.co_argcount >= 2:
                given = locals_of(frame)
                with self._recorder.paused():
                    _, name, position, _ = underlying(*(given.get(name) for name in code.co_varnames[:2]))
                return Survey(Form(name.partition(" ")[0], [name], {}, {}, False), [position], ())
        return None

    def _find_mixed(self, survey: Survey, collating_from: int) -> tuple[int, str] | None:
        """A collate function that casts each sample before it merges them is doing nothing wrong."""
        for key, entries in survey.form.columns.items():
            if len(entries.counts) == 1:
                continue
            dtypes = {meta[1] for _, meta in entries.counts}
            if len(dtypes) > 1 and dtypes != _INDEX_DTYPES:
                ops = self._recorder.operations()
                for op in map(ops.get, range(collating_from, self._recorder.next_id())):
                    filled = {v.meta.dtype for v in op.inputs if 0 not in v.shape} if op else set()
                    if op and op.name in _MERGERS and len(filled & dtypes) > 1:
                        return op.id, key
        return None


def _rarest(entries: Entries) -> tuple[int, bool]:
    """The row whose line will be asked for, and whether its kind is in the minority."""
    if len(entries.counts) >= _MOST_KINDS:
        return entries.rows[0], False
    kind = min(entries.counts, key=entries.counts.__getitem__)
    return entries.rows[entries.kinds.index(kind)], 2 * entries.counts[kind] < len(entries.kinds)


def _next_batch(fetched: Fetched, survey: Survey) -> Batch:
    current = fetched.current
    current.batches += 1
    return current.tally.batch_from(survey, current.batches - 1 if fetched.number is None else fetched.number)


def _batches_given(current: Pass, caller: FrameType) -> int | None:
    """A fetcher does not know its iterator, but is called by it."""
    if caller.f_code.co_name != "_next_data":
        return None
    if current.iterator is None and hasattr(iterator := locals_of(caller).get("self"), "_num_yielded"):
        current.iterator = ref(iterator)
    return getattr(current.iterator and current.iterator(), "_num_yielded", None)


def tensors_of(data: Any) -> list[tuple[str, Tensor]]:
    if type(data) in (list, tuple) and countOf(map(type, data), Tensor) == len(data) <= len(POSITIONS):
        return list(zip(POSITIONS, data, strict=False))
    return [(key, value) for key, value in leaves(data, _MOST_LEAVES_PER_BATCH) if metadata.is_tensor(value)]
