"""A trace of the running program."""

from __future__ import annotations

import os
import platform
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from types import TracebackType
from typing import Any, Self

import torch

import tensortrace
from tensortrace.api.finding_log import FindingLog
from tensortrace.api.host import Host
from tensortrace.api.live_warnings import LiveWarnings
from tensortrace.api.recording import Recording
from tensortrace.api.rehearse import is_rehearsing
from tensortrace.api.settings import DEFAULT_LIMIT, Settings, names
from tensortrace.api.shapes import ShapeReader, Shapes
from tensortrace.capture.postmortem import examine, tracebacks, unrecorded
from tensortrace.capture.postmortem.containers import global_tensors, tensors_within
from tensortrace.capture.recorder import metadata, read_values
from tensortrace.capture.recorder.recorder import Recorder
from tensortrace.capture.recorder.tensor_table import StoppedTensorTable, TensorTable
from tensortrace.capture.session import Session
from tensortrace.capture.source.program_text import running
from tensortrace.capture.watchers import living_bytes
from tensortrace.diagnose.dispatch import diagnose_alert, diagnose_failure
from tensortrace.diagnose.why import values_text
from tensortrace.lineage.events import Alert
from tensortrace.lineage.findings import Finding
from tensortrace.lineage.history import History, op_id_of
from tensortrace.lineage.observations import Observation
from tensortrace.lineage.records import Version
from tensortrace.lineage.store.packing import Record, unpack_version
from tensortrace.lineage.store.store import Operations
from tensortrace.render.memory_text import MemoryTable
from tensortrace.render.text import finding_text
from tensortrace.support import internal_errors
from tensortrace.support.garbage import collector_paused


def _live_history(recorder: Recorder) -> History:
    return History(recorder.operations(), sources=running(recorder.user_packages))


class Trace(Recording):
    """Records while it is running, and stays usable afterwards. Make one with :func:`trace`."""

    def __init__(self, settings: Settings | None = None) -> None:
        self._settings = settings or Settings()
        self._log = FindingLog(finding_text)
        self._host = Host()
        self._session: Session | None = None
        self._is_running = False
        self._open_blocks = 0
        self._first_id = self._end_id = 0
        self._frozen: tuple[Operations, StoppedTensorTable] | None = None
        self._about: dict[str, str | int] = {
            "torch": str(torch.__version__),
            "python": platform.python_version(),
            "tensortrace": tensortrace.__version__,
        }

    @property
    def findings(self) -> list[Finding]:
        """Errors and warnings, oldest first."""
        self._collect()
        return self._log.findings()

    def start(self) -> Self:
        """Begin or resume recording. It does nothing if this trace is running."""
        if self._is_running:
            return self
        earlier = self._session if self._frozen is None else None
        session = Session.join(self, self._settings.max_operations, self._settings.user_packages, earlier)
        recorder, is_new = session.recorder, session is not self._session
        self._session, self._frozen, self._is_running = session, None, True
        if is_new:
            self._first_id = recorder.next_id() if recorder.store.records else 0
        self._log.begin(recorder.alerts, self._settings.ignore)
        recorder.before_folding[self] = self._collect
        self._watch_warnings()
        if self._settings.check_nonfinite:
            recorder.nonfinite_checkers.add(self)
            recorder.needs_checks = True
        self._about.pop("ended_by", None)
        program = os.path.basename(sys.argv[0]) if sys.argv else ""
        self._about["program"] = "a notebook" if program.endswith("kernel_launcher.py") else program
        return self

    def stop(self) -> None:
        """Stop recording. When no other trace is running, every hook is removed."""
        self._stop(stays_usable=True)

    def shapes(self, of: object) -> Shapes:
        """A function's or a class's source with its recorded shapes beside it, or a model's table."""
        return self._shape_reader().of(of)

    def memory(self) -> MemoryTable:
        """The bytes that living tensors hold, by the line that allocated them."""
        tensors = self._tensors()
        assert self._session is not None
        if not self._session.recorder.tensors.can_list():
            raise ValueError(
                "before PyTorch 2.10, memory cannot be counted while another thread trains. Let it end first."
            )
        with self._session.recorder.paused():
            return MemoryTable(tuple(living_bytes.by_line(self._session.recorder, tensors.living())))

    def _nonfinite_story(self, tensor: object) -> Sequence[Observation]:
        if not (self._is_running and self._session and isinstance(tensor, torch.Tensor)):
            return ()
        with self._session.recorder.paused():
            return list(self._session.recorder.mode.watchers.nonfinite.story_of(tensor))

    def _shape_reader(self) -> ShapeReader:
        tensors = self._tensors()
        assert self._session is not None
        ids = range(self._first_id, self._end_id if self._frozen else sys.maxsize)
        return ShapeReader(self._session.recorder, ids, tensors)

    def _stop(self, *, stays_usable: bool) -> None:
        if not self._is_running or self._session is None:
            return
        session, recorder = self._session, self._session.recorder
        try:
            self._collect()
            self._leave(session)
        except KeyboardInterrupt:  # Half a stop would leave patches that nobody can remove.
            self._leave(session)
            raise
        if Session.running is session:
            # Another trace goes on with the shared store, so this one keeps a copy of its own part.
            if stays_usable:
                self._end_id = recorder.next_id()
                with internal_errors.contained(), recorder.paused():
                    self._frozen = (self._own_operations(), StoppedTensorTable(recorder.tensors))
            recorder.store.release(self._log)

    def _leave(self, session: Session) -> None:
        session.recorder.before_folding.pop(self, None)
        session.recorder.nonfinite_checkers.discard(self)
        if self._host.show_warnings:
            session.recorder.look_at_alerts = None
        session.leave(self)
        self._is_running = False

    def __enter__(self) -> Self:
        self.start()
        self._open_blocks += 1
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        self._open_blocks = max(self._open_blocks - 1, 0)
        if self._open_blocks:
            return  # An outer block of the same trace goes on, and may yet catch the error.
        try:
            if error is not None:
                self._about["ended_by"] = type(error).__name__
                self._diagnose(error)
        finally:
            self.stop()

    def _diagnose(self, error: BaseException) -> Finding | None:
        """Add the finding for an exception that ended a block, a cell or the program."""
        if not isinstance(error, Exception) or self._session is None or not self._session.can_record:
            return None
        # Every running trace takes its warnings first, since the error may end their alerts.
        for collect in list(self._session.recorder.before_folding.values()):
            collect()
        # Parsed source is many small objects, and collecting among them can take longer than the diagnosis.
        with internal_errors.contained(), collector_paused():
            recorder = self._session.recorder
            tracebacks.tidy(error)
            failure = examine.examine(recorder, error)
            if failure is None:
                return None
            failure = living_bytes.added_to(failure, error, recorder)
            self._log.failures.append(failure)
            if finding := diagnose_failure(_live_history(recorder), failure):
                return self._log.add_error(self._finish(finding), recorder.alerts)
        return None

    def _collect(self) -> None:
        """Turn new alerts into warnings, while the history behind them is still whole."""
        if not self._is_running or self._session is None or not self._session.can_record:
            return
        with internal_errors.contained(), collector_paused():
            recorder = self._session.recorder
            recorder.mode.watchers.before_findings(is_folding=recorder.is_folding)
            for key, alert in self._log.unseen(recorder.alerts):
                finding = diagnose_alert(_live_history(recorder), alert)
                self._log.add_warning(key, alert, finding and self._finish(finding))
            self._log.recount()
            recorder.store.pin(self._log, self._log.op_ids())

    def _explain_unrecorded(
        self, error: BaseException, complete: Callable[[Finding | None], Finding | None]
    ) -> Finding | None:
        assert self._session is not None
        if not self._session.can_record:
            return None
        recorder = self._session.recorder
        unrecorded.record_failed_call(recorder, error)
        failure = examine.examine(recorder, error)
        history = _live_history(recorder)
        finding = diagnose_failure(history, failure) if failure else None
        with recorder.paused():
            finding = complete(finding)
        return finding and self._log.add_error(self._finish(finding), recorder.alerts)

    def _watch_warnings(self) -> None:
        if (show := self._host.show_warnings) and self._session and self._is_running:

            def collect_and_show(alerts: list[Alert]) -> None:
                self._collect()
                show(self._log.of_this_cell(alerts))

            self._session.recorder.look_at_alerts = LiveWarnings(collect_and_show).look

    def _end_cell(self, cell: object) -> None:
        if self._session:
            for collect in list(self._session.recorder.before_folding.values()):
                collect()
            self._session.recorder.end_alerts()
        self._log.end_cell(cell)
        self._watch_warnings()

    def _finish(self, finding: Finding) -> Finding:
        if self._host.amend and self._session:
            with internal_errors.contained():
                op = self._session.recorder.operations().get(op_id_of(finding.node)) if finding.node else None
                finding = self._host.amend(finding, op.site.callers if op else ())
        # A rehearsal inside this trace has ended by now, but real CUDA tensors would have started CUDA.
        on_cuda = any(operand.meta.device.startswith("cuda") for operand in finding.operands)
        rehearsal = is_rehearsing() or (on_cuda and not torch.cuda.is_initialized())
        finding = replace(finding, rehearsal=rehearsal, rank=self._note_rank())
        return replace(finding, text=finding_text(finding))

    def _note_rank(self) -> int | None:
        if torch.distributed.is_available() and torch.distributed.is_initialized():
            self._about.update(
                rank=torch.distributed.get_rank(), world_size=torch.distributed.get_world_size()
            )
        elif "rank" not in self._about and all(
            os.environ.get(n, "").isdecimal() for n in ("RANK", "WORLD_SIZE")
        ):
            self._about.update(rank=int(os.environ["RANK"]), world_size=int(os.environ["WORLD_SIZE"]))
        return int(self._about["rank"]) if "rank" in self._about else None

    def _own_operations(self) -> Operations:
        assert self._session is not None
        recorder = self._session.recorder
        records: dict[int, Record] = recorder.store.records.copy()
        if self._first_id:
            wanted = self._log.op_ids()
            records = {n: record for n, record in records.items() if n >= self._first_id or n in wanted}
        return recorder.operations(records)

    def _history(self) -> History:
        findings = self.findings
        self._note_rank()
        if self._session is None:
            return History({}, findings, dict(self._about))
        ops = self._frozen[0] if self._frozen else self._own_operations()
        return History(ops, findings, dict(self._about), list(self._log.failures), self._log.alerts())

    def _named_history(self) -> History:
        variables = {}
        if self._session:
            with internal_errors.contained(), self._session.recorder.paused():
                versions = ((name, self._tensors().version(tensor)) for name, tensor in global_tensors())
                variables = {unpack_version(version).node: name for name, version in versions if version}
        return replace(self._history(), variables=variables)

    def _tensors(self) -> TensorTable | StoppedTensorTable:
        if self._session is None:
            raise ValueError("this trace has not been started. Use it in a with statement, or call start().")
        if not self._session.can_record:
            raise ValueError(
                "nothing was recorded, because this PyTorch lacks a part that tensortrace needs."
            )
        return self._frozen[1] if self._frozen else self._session.tensors

    def _version(self, tensor: object) -> Version:
        if isinstance(tensor, str):
            return super()._version(tensor)
        if not isinstance(tensor, torch.Tensor):
            raise TypeError(f"expected a tensor, not {type(tensor).__name__}.")
        tensors = self._tensors()
        assert self._session is not None
        with self._session.recorder.paused():
            # An id that no operation has: a tensor that was never seen is explained as unknown.
            version = tensors.version(tensor) or (self._session.recorder.next_id(), 0, metadata.read(tensor))
        return unpack_version(version)

    def _parts(self, value: object) -> dict[str, Version] | None:
        if isinstance(value, str | torch.Tensor):
            return None
        if not (tensors := dict(tensors_within(value))):
            raise TypeError(f"expected a tensor, not {type(value).__name__}, which holds none.")
        return {path: self._version(tensor) for path, tensor in tensors.items()}

    def _values(self, value: object) -> dict[str, str]:
        assert self._session is not None
        with self._session.recorder.paused():
            return {
                path: values_text(read_values.statistics(tensor), read_values.gradient_norm(tensor))
                for path, tensor in tensors_within(value)
            }

    def _statistics(self, version: Version) -> dict[str, Any] | None:
        assert self._session is not None
        with self._session.recorder.paused():
            tensor = self._tensors().find(version)
            return None if tensor is None else read_values.statistics(tensor)


def trace(
    *,
    max_operations: int = DEFAULT_LIMIT,
    user_packages: Iterable[str] = (),
    ignore: Iterable[str] = (),
    check_nonfinite: bool = False,
) -> Trace:
    """Record a ``with`` block. Exceptions pass through, and leave a finding in ``findings``.

    ``max_operations`` is how many recent operations are kept whole. ``user_packages`` names installed
    packages whose lines count as your own. ``ignore`` silences warnings by check or by kind.
    ``check_nonfinite`` finds the first NaN or inf, and reads every result to do so.
    """
    packages, ignored = names(user_packages, "user_packages"), names(ignore, "ignore")
    return Trace(Settings(max_operations, packages, ignored, check_nonfinite))
