"""A trace that starts when the program imports torch.

Importing torch ahead of the program would change it: settings such as OMP_NUM_THREADS are read on import.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from tensortrace.api import internal
from tensortrace.api.host import Host
from tensortrace.api.rehearse import has_seen_gpu_tensor, is_rehearsing, leave, rehearse_cuda
from tensortrace.api.settings import Settings
from tensortrace.lineage.findings import Finding
from tensortrace.support import internal_errors
from tensortrace.support.patching import Patches

if TYPE_CHECKING:
    from tensortrace.api.trace import Trace


class DeferredTrace:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.trace: Trace | None = None
        """None until torch is imported."""
        self.host = Host()
        self.is_on = False
        self.gpus = 0
        self._waiting = Patches()
        self._rehearsal = ExitStack()
        self._waiting_to_rehearse = Patches()

    @property
    def findings(self) -> list[Finding]:
        return self.trace.findings if self.trace else []

    @property
    def is_rehearsing(self) -> bool:
        return bool(self.gpus) and is_rehearsing()

    @property
    def is_rehearsal_unused(self) -> bool:
        """A rehearsal was asked for, and no tensor has been on its GPUs."""
        return bool(self.gpus) and not has_seen_gpu_tensor()

    def turn_on(self) -> None:
        self.turn_off()
        self.is_on = True
        self._waiting.when_imported("torch", lambda _: self._start())

    def turn_off(self) -> None:
        self.is_on = False
        self._waiting.undo()
        if self.trace:
            self.trace.stop()

    @contextmanager
    def on_with(self, settings: Settings) -> Iterator[None]:
        """Record a block with these settings, and then go back to how things were."""
        before, was_on = self.settings, self.is_on
        if was_on and settings == before:
            yield
            return
        self.settings = settings
        try:
            self.turn_on()
            yield
        finally:
            self.turn_off()
            self.settings = before
            if was_on:
                self.turn_on()

    def discard(self) -> None:
        """Turn off, and forget all that was recorded."""
        trace, self.trace = self.trace, None
        self.turn_off()
        if trace:
            internal.discard(trace)

    def diagnose(self, error: BaseException) -> Finding | None:
        return internal.diagnose(self.trace, error) if self.trace and self.is_on else None

    def close(self) -> None:
        self.turn_off()
        self.rehearse(0)

    def repair(self) -> None:
        """Undo what a KeyboardInterrupt may have done to the recorder."""
        if self.trace:
            with internal_errors.contained():
                internal.repair(self.trace)

    def rehearse(self, gpus: int) -> None:
        """With no GPUs, the rehearsal ends."""
        rehearsal = rehearse_cuda(gpus) if gpus else None
        self._waiting_to_rehearse.undo()
        self._rehearsal.close()
        self.gpus = 0
        if rehearsal:

            def begin(_: object) -> None:
                self._rehearsal.callback(leave, rehearsal.__enter__())

            self._waiting_to_rehearse.when_imported("torch", begin)
            self.gpus = gpus

    def required_trace(self) -> Trace:
        """The trace, even if that means importing torch."""
        from tensortrace import Trace

        self.trace = self.trace or Trace(self.settings)
        return self.trace

    def _start(self) -> None:
        from tensortrace.api.trace import Trace

        self.trace = self.trace or Trace()
        internal.start_with(self.trace, self.settings, self.host)
