"""The main process's side of DataLoader workers: starts them recording, and files what they send."""

from __future__ import annotations

import inspect
import sys
import threading
from dataclasses import replace
from types import FrameType
from typing import Any

from torch import Tensor
from torch.nn import Parameter
from torch.utils.data import Dataset, dataloader

from tensortrace.capture.dataloader.fetcher import Loaders, tensors_of
from tensortrace.capture.dataloader.survey import Tally
from tensortrace.capture.dataloader.worker_message import Renumbering, WorkerMessage
from tensortrace.capture.dataloader.worker_process import StartSession, TaskId, WorkerLoop, WorkerSetup
from tensortrace.capture.mode import private_names
from tensortrace.capture.recorder.recorder import Failed, Recorder, marks_of
from tensortrace.lineage.store.packing import Packed
from tensortrace.support import internal_errors
from tensortrace.support.patching import MissingHook, Patches, hide_frame, require
from tensortrace.support.weak_table import WeakTable

worker = private_names.find("torch.utils.data._utils.worker")
_MOST_SHARED = 256
_DEEPEST = 6


class Workers:
    def __init__(self, recorder: Recorder, loaders: Loaders, start_session: StartSession) -> None:
        self._recorder, self._loaders, self._start_session = recorder, loaders, start_session
        self._waiting: WeakTable[dict[int, WorkerMessage]] = WeakTable(dict)
        self._starting = threading.local()

    def install(self, patches: Patches) -> None:
        iterator = require(dataloader, "_MultiProcessingDataLoaderIter")
        loop = require(worker, "_worker_loop")
        if list(inspect.signature(loop).parameters)[3:4] != ["data_queue"]:
            raise MissingHook("_worker_loop with a data_queue")
        start, get, process = (require(iterator, name) for name in ("__init__", "_get_data", "_process_data"))

        def start_workers(iterator: Any, loader: Any) -> None:
            self._starting.dataset = loader.dataset
            self._loaders.passes[iterator].shares_ids = True
            try:
                start(iterator, loader)
            except BaseException as error:
                hide_frame(error)
                raise
            finally:
                self._starting.dataset = None

        def get_and_unwrap(iterator: Any) -> Any:
            try:
                task, data = get(iterator)
            except BaseException as error:
                hide_frame(error)
                raise
            if type(task) is TaskId:
                # Batches arrive out of order, and wait under their task until it is their turn.
                self._waiting[iterator][id(data)] = task.message
                task = int(task)
            elif type(task) is not int:  # A new epoch begins, and the batches that were left are dropped.
                self._waiting[iterator].clear()
            else:
                self._waiting[iterator].pop(id(data), None)
            return task, data

        def process_and_record(iterator: Any, data: Any, *rest: Any) -> Any:
            message = self._waiting[iterator].pop(id(data), None)
            try:
                result = process(iterator, data, *rest)
            except BaseException as error:
                hide_frame(error)
                if message:
                    with internal_errors.contained():
                        self._file(iterator, message, sys._getframe(1), None, error)
                raise
            if message:
                with internal_errors.contained():
                    self._file(iterator, message, sys._getframe(1), result, None)
            return result

        patches.set(worker, "_worker_loop", WorkerLoop(loop, self._setup, self._start_session))
        patches.set(iterator, "__init__", start_workers)
        patches.set(iterator, "_get_data", get_and_unwrap)
        patches.set(iterator, "_process_data", process_and_record)

    def _file(
        self, iterator: Any, message: WorkerMessage, frame: FrameType, data: Any, error: BaseException | None
    ) -> None:
        recorder, loaders = self._recorder, self._loaders
        if not recorder.is_listening():
            return
        place = recorder.places.locate(frame)
        current = loaders.passes[iterator]
        new = Renumbering(message, recorder.next_id, shares_ids=current.shares_ids)
        arrival = recorder.site(place)
        for op in message.ops:
            recorder.store.records[new.id(op.id)] = new.op(op, arrival)
        recorder.count_against_limit(16 * len(message.ops))
        for alert in map(new.alert, message.alerts):
            if cause := recorder.operations().get(alert.op):
                key = (alert.check, cause.site.location)
                recorder.note_alert(key, alert, alert.count)
        batch = None
        if survey := message.survey:
            survey.versions = [[each and new.packed(each) for each in column] for column in survey.versions]
            if iterator._num_yielded == 0:
                current.tally = Tally()
            batch = current.tally.batch_from(survey, iterator._num_yielded)
        if error:
            failure = message.failure and new.failure(message.failure)
            failure = failure and replace(failure, batch=failure.batch or batch)
            recorder.failures.append(Failed(marks_of(error), None, batch, failure))
        elif batch:
            if message.mixed:
                loaders.report_mixed(batch, new.id(message.mixed[0]), message.mixed[1])
            sources = [version and new.packed(version) for version in message.sources]
            tensors = tensors_of(data)
            loaders.record_batch(
                batch, tensors, place, sources if len(sources) == len(tensors) else [None] * len(tensors)
            )

    def _setup(self) -> WorkerSetup:
        """Its tensors are about to be pickled with the dataset anyway."""
        found: list[tuple[Tensor, Packed]] = []
        with internal_errors.contained():
            self._collect(getattr(self._starting, "dataset", None), found, _DEEPEST)
        return WorkerSetup(self._recorder.user_packages, bool(self._recorder.nonfinite_checkers), found)

    def _collect(self, value: Any, found: list[tuple[Tensor, Packed]], depth: int) -> None:
        kind = type(value)
        if kind is Tensor or kind is Parameter:
            if version := self._recorder.tensors.version(value):
                found.append((value, version))
            return
        pickles_plainly = all(
            getattr(kind, n) is getattr(object, n) for n in ("__getstate__", "__reduce__", "__reduce_ex__")
        )
        if issubclass(kind, Dataset) and pickles_plainly:
            value, kind = getattr(value, "__dict__", {}), dict
        if depth and kind in (list, tuple, dict) and len(value) <= _MOST_SHARED:
            for item in value.values() if kind is dict else value:
                self._collect(item, found, depth - 1)
