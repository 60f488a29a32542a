"""The one recorder that all running traces share, with its mode and its patches."""

from __future__ import annotations

import atexit
from functools import partial
from typing import ClassVar

from tensortrace.capture.dataloader.fetcher import Loaders
from tensortrace.capture.dataloader.main_process import Workers
from tensortrace.capture.distributed import collectives
from tensortrace.capture.handler.recording_mode import RecordingMode
from tensortrace.capture.hooks import (
    compiled_calls,
    constructors,
    data_parallel,
    default_dtype,
    load_state_dict,
    optimizer_events,
    optimizers,
    swap_tensors,
    tensor_methods,
    variable,
)
from tensortrace.capture.mode import jit_bypass, mode_stack, private_names, threads
from tensortrace.capture.mode.install import install_mode, remove_mode
from tensortrace.capture.recorder import metadata
from tensortrace.capture.recorder.recorder import Recorder
from tensortrace.capture.recorder.tensor_table import StoppedTensorTable, TensorTable
from tensortrace.capture.source import code_text
from tensortrace.support import internal_errors
from tensortrace.support.patching import Patches


class Session:
    running: ClassVar[Session | None] = None

    def __init__(self, limit: int, first_id: int = 0) -> None:
        self.recorder = Recorder(limit, first_id)
        self.loaders = Loaders(self.recorder)
        self.recorder.mode = RecordingMode(self.recorder)
        self.tensors: TensorTable | StoppedTensorTable = self.recorder.tensors
        self._users: set[object] = set()
        self._patches = Patches()
        self._missing = private_names.first_missing()
        self.can_record = self._missing is None

    @classmethod
    def join(
        cls, user: object, limit: int, user_packages: frozenset[str], earlier: Session | None = None
    ) -> Session:
        """The running session, or else an earlier one resumed, or else a new one."""
        joined: list[Session] = []
        try:
            cls._join(user, limit, user_packages, earlier, joined)
        except BaseException:  # After an interrupt here, no trace would know that it has to stop the session.
            for session in joined:
                session.leave(user)
            raise
        return joined[0]

    @classmethod
    @mode_stack.locked
    def _join(
        cls,
        user: object,
        limit: int,
        user_packages: frozenset[str],
        earlier: Session | None,
        joined: list[Session],
    ) -> None:
        session = cls.running or earlier or cls(limit)
        recorder = session.recorder
        recorder.store.limit = max(recorder.store.limit, limit) if session._users else limit
        if not user_packages <= recorder.user_packages:
            recorder.user_packages |= user_packages
            for place in list(recorder.places.by_number.values()):
                place.site = None
        joined.append(session)
        session._users.add(user)
        if len(session._users) == 1:
            metadata.forget_empty()
            session._start()
        else:
            session.repair()  # This thread may be older than the session.

    @classmethod
    def for_worker(cls, limit: int, first_id: int, user_packages: frozenset[str]) -> tuple[Recorder, Loaders]:
        """Starts a new session that still knows the tensors which a fork inherited."""
        session, inherited = cls(limit, first_id), cls.running
        if inherited:
            session.recorder.tensors.inherit(inherited.recorder.tensors)
            inherited._unhook()
        session.recorder.user_packages = user_packages
        session._users.add(session)
        session._start()
        return session.recorder, session.loaders

    @mode_stack.locked
    def leave(self, user: object) -> None:
        """It can be called again after an interrupt, and then finishes the job."""
        self._users.discard(user)
        if not self._users and Session.running in (self, None) and self.can_record:
            self._unhook()
            if self.tensors is self.recorder.tensors:
                with internal_errors.contained():
                    self.tensors = StoppedTensorTable(self.recorder.tensors)
            self.recorder.tensors.clear()

    def repair(self) -> None:
        """Put this thread's mode stack right. An interrupt can drop the mode, or leave it there twice."""
        if self.can_record:
            mode_stack.settle()

    def follow_edits(self) -> None:
        """After a file was edited, the lines of its code that still runs may have moved."""
        if code_text.look_for_edits():
            for place in list(self.recorder.places.by_number.values()):
                place.site = None
                place.context.function.locations.clear()

    def _start(self) -> None:
        if not self.can_record:
            internal_errors.notice(f"Recording is off, because this PyTorch has no {self._missing}.")
            return
        recorder, patches = self.recorder, self._patches
        if isinstance(self.tensors, StoppedTensorTable):
            with internal_errors.contained(), recorder.paused():
                for tensor, version in self.tensors.living():
                    recorder.tensors.put_back(tensor, version)
            self.tensors = recorder.tensors
        recorder.mode.enable(True)
        for description, install in (
            ("Tracing from_numpy and the legacy constructors", constructors.install),
            ("Tracing Tensor() and set_", tensor_methods.install),
            ("Recording of Variable", variable.install),
            ("Support for swap_tensors", swap_tensors.install),
            ("Tracing set_default_dtype", default_dtype.install),
            ("Lineage through torch.compile", compiled_calls.install_compiled),
            ("Lineage through TorchScript", compiled_calls.install_scripted),
            ("Shortening optimizer updates", optimizers.install),
            ("Watching optimizers", optimizer_events.install),
            ("Watching load_state_dict", load_state_dict.install),
            ("Lineage through DataParallel", data_parallel.install_copies),
            ("Explaining errors in DataParallel", data_parallel.install_errors),
            ("Tracing collectives", collectives.install),
        ):
            patches.feature(description, partial(install, patches, recorder))
        patches.feature("Stepping aside for jit.trace", partial(jit_bypass.install, patches, recorder.mode))
        patches.feature("Naming dataset samples", partial(self.loaders.install, patches))
        patches.feature(
            "Tracing DataLoader workers",
            partial(Workers(recorder, self.loaders, Session.for_worker).install, patches),
        )
        threads.note_starters(patches, recorder.places.thread_starters, recorder.places.locate)
        recorder.places.leave_frames()  # Another thread may have marked one as the last session ended.
        install_mode(recorder.mode, mode_stack.RECORDER_RANK)
        Session.running = self

    def _unhook(self) -> None:
        Session.running = None
        self.recorder.mode.enable(False)
        remove_mode(self.recorder.mode)
        self._patches.undo()
        self.recorder.places.leave_frames()


@atexit.register
@mode_stack.locked
def _unhook_at_exit() -> None:
    """A finaliser can call PyTorch after Python has emptied our modules."""
    if Session.running:
        Session.running._unhook()
