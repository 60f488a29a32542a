"""Records inside a DataLoader worker. Each message is sent on its task's id, so the batch is untouched."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from torch import Tensor
from torch.utils.data import get_worker_info

from tensortrace.capture.dataloader.fetcher import Fetched, Loaders, tensors_of
from tensortrace.capture.dataloader.worker_message import FIRST_WORKER_ID, WorkerMessage, select_lineage
from tensortrace.capture.mode import private_names
from tensortrace.capture.postmortem.examine import examine
from tensortrace.capture.recorder.recorder import Recorder
from tensortrace.lineage.history import History
from tensortrace.lineage.store.packing import Packed
from tensortrace.support import internal_errors
from tensortrace.support.patching import hide_frame

worker = private_names.find("torch.utils.data._utils.worker")
_WORKER_LIMIT = 40_000
_RESULT_QUEUE = 3
_MOST_PINNED = 1000

StartSession: TypeAlias = Callable[[int, int, frozenset[str]], tuple[Recorder, Loaders]]
"""Takes the limit, the first id and the user's packages."""


class WorkerSetup(NamedTuple):
    """What a worker is told as it starts."""

    user_packages: frozenset[str]
    check_nonfinite: bool
    known: list[tuple[Tensor, Packed]]


class TaskId(int):
    message: WorkerMessage


class _ResultQueue:
    def __init__(self, queue: Any, recorder: Recorder) -> None:
        self._queue, self._recorder = queue, recorder
        self._message: WorkerMessage | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._queue, name)

    def put(self, item: tuple[Any, Any]) -> None:
        task, data = item
        if self._message and type(task) is int:
            task = TaskId(task)
            task.message, self._message = self._message, None
        self._queue.put((task, data))

    def pin_alerts(self) -> None:
        """One batch can take more operations than the store holds."""
        recorder = self._recorder
        roots = [alert.op for alert in recorder.alerts.values()]
        recorder.store.pin(self, set(History(recorder.operations()).ancestors(roots, _MOST_PINNED)))

    def pack(self, fetched: Fetched, data: Any, error: Exception | None) -> None:
        recorder = self._recorder
        failure = examine(recorder, error) if error else None
        alerts = list(recorder.alerts.values())
        recorder.alerts.clear()
        sources = [recorder.tensors.version(tensor) for _, tensor in tensors_of(data)]
        roots = [alert.op for alert in alerts]
        roots += [op_id for op_id in (failure and failure.op, fetched.mixed and fetched.mixed[0]) if op_id]
        ops = select_lineage(recorder.operations(), fetched.survey, sources, roots)
        if survey := fetched.survey:
            survey.worker = getattr(get_worker_info(), "id", None)
        self._message = WorkerMessage(ops, survey, sources, fetched.mixed, alerts, failure)


class WorkerLoop:
    """Takes the place of ``_worker_loop``. A spawned worker unpickles it, and so imports tensortrace."""

    def __init__(
        self,
        loop: Callable[..., None] | None,
        setup: Callable[[], WorkerSetup] | WorkerSetup,
        start: StartSession,
    ) -> None:
        self._loop, self._setup, self._start = loop, setup, start

    def __reduce__(self) -> tuple[Any, ...]:
        # The dataset is in the same pickle, so the known tensors come out as the very ones that it holds.
        return WorkerLoop, (None, self._setup() if callable(self._setup) else self._setup, self._start)

    def __call__(self, *args: Any) -> None:
        loop: Callable[..., None] = self._loop or worker._worker_loop
        with internal_errors.contained():
            if isinstance(loop, WorkerLoop):  # The main module started a trace as it was imported.
                loop = loop._loop or loop
            setup = self._setup() if callable(self._setup) else self._setup
            recorder, loaders = self._start(_WORKER_LIMIT, FIRST_WORKER_ID, setup.user_packages)
            recorder.places.begin_at(sys._getframe())
            while setup.known:  # Emptied, so that no tensor is kept alive.
                recorder.tensors.put(*setup.known.pop())
            if setup.check_nonfinite:
                recorder.nonfinite_checkers.add(self)
                recorder.needs_checks = True
            queue = _ResultQueue(args[_RESULT_QUEUE], recorder)
            recorder.before_folding[queue] = queue.pin_alerts
            loaders.send = queue.pack
            args = (*args[:_RESULT_QUEUE], queue, *args[_RESULT_QUEUE + 1 :])
        try:
            loop(*args)
        except BaseException as error:
            hide_frame(error)
            raise
