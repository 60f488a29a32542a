"""Gives each error in a shell one finding, and explains the last one again on request."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial
from types import CodeType
from typing import TYPE_CHECKING, Any

from IPython.core.error import UsageError

from tensortrace.api import internal
from tensortrace.api.deferred_trace import DeferredTrace
from tensortrace.lineage.findings import Finding
from tensortrace.notebook.cards import Cards
from tensortrace.notebook.reruns.planner import Planner
from tensortrace.notebook.running_cell import RunningCell
from tensortrace.render.printable import one_line
from tensortrace.render.text import origin_line
from tensortrace.support import internal_errors
from tensortrace.support.patching import Patches

if TYPE_CHECKING:
    from tensortrace.notebook.last_error import LastError

_LONGEST_ERROR = 120


class Errors:
    def __init__(
        self, shell: Any, deferred: DeferredTrace, running: RunningCell, planner: Planner, cards: Cards
    ) -> None:
        self._shell, self._deferred, self._running = shell, deferred, running
        self._planner, self._cards = planner, cards
        self._answer: tuple[int, Finding | None] | None = None
        """The id of the latest error, if it was looked at, with its finding."""
        self._diagnosed: int | None = None
        """The id of the latest error. The error itself would keep its tensors alive."""
        self.read_late: tuple[Finding, str] | None = None
        """A finding that was read from a traceback, with the line of its cell that failed."""
        self.failed_earlier: int | None = None
        """The cell whose error is being read from its traceback."""
        self.launcher: CodeType | None = None
        """The code that runs the body of ``%%tensortrace``."""

    def diagnose(self, error: BaseException) -> None:
        """One error can pass several of our hooks on its way out, and gets one finding."""
        if id(error) != self._diagnosed and not isinstance(error, UsageError):
            self._diagnosed = id(error)
            with internal_errors.contained():
                self._planner.log.note_error(error)
            finding = self._deferred.diagnose(error)
            self._answer = (id(error), finding) if self._deferred.is_on else None

    def let_go(self) -> None:
        """Once its finding has been shown, since a new error may get the same id."""
        self._diagnosed = None

    def clear(self) -> None:
        self._answer = self.read_late = None

    def explain_recent(self, after: int) -> None:
        """The last error, if its cell came after this one."""
        with internal_errors.contained():
            if (last := self.last_error()) and last.is_recent(after):
                self._explain_unrecorded(last)

    def last_error(self) -> LastError | None:
        error = getattr(sys, "last_value", None)
        if not isinstance(error, Exception) or "torch" not in sys.modules:
            return None
        from tensortrace.notebook.last_error import LastError

        return LastError(self._shell, error)

    def explain(self) -> None:
        error = getattr(sys, "last_value", None)
        if error is None:
            print("There has been no error.")
            return
        if self._answer and (self._answer[0] == id(error) or isinstance(error, UsageError)):
            if finding := self._answer[1]:
                self._cards.show(finding)
                return
        elif last := self.last_error():
            if changed := last.assigned_since():
                print(f"The last error can no longer be read: {changed}. Run the cell that failed again.")
                return
            if self._explain_unrecorded(last):
                return
        said = one_line(f"{type(error).__name__}: {error}", _LONGEST_ERROR)
        print(f"tensortrace has no finding for the last error ({said}).")

    def _explain_unrecorded(self, last: LastError) -> bool:
        with self._deferred.on_with(self._deferred.settings), internal_errors.contained():
            trace = self._deferred.required_trace()
            self._planner.log.note_error(last.error)
            self.failed_earlier = last.started.cell if last.started else None
            if finding := internal.explain_unrecorded(
                trace, last.error, partial(last.explained, trace, self._planner)
            ):
                self._answer = (id(last.error), finding)
                self.read_late = (finding, last.started.source if last.started else "")
                return True
        return False

    def watch_tracebacks(self, patches: Patches, announce: Callable[[], None]) -> None:
        """This also hears of errors that fail no cell, such as those of ``%run`` and of widget callbacks."""
        show_traceback, send = self._shell.showtraceback, self._shell._showtraceback  # noqa: SLF001

        def diagnose_and_show(exc_tuple: Any = None, *args: Any, **kwargs: Any) -> Any:
            error = exc_tuple[1] if exc_tuple else sys.exception()
            if error is not None and error is not getattr(sys, "last_value", None):
                with internal_errors.contained():
                    self._tidy(error)
                    self.diagnose(error)
            with internal_errors.contained():
                self._cards.before_error()
            earlier = {name: value for name, value in vars(sys).items() if name.startswith("last_")}
            shown = show_traceback(exc_tuple, *args, **kwargs)
            # A slip in one of our magics must not take the place of the error that it asks about.
            cell = self._running.cell
            if isinstance(error, UsageError) and cell and "%tensortrace" in cell.request.raw_cell:
                vars(sys).update(earlier)
            if self._running.cell is None:
                announce()
            return shown

        def send_with_origin(kind: Any, error: Any, lines: Any) -> Any:
            finding = self._answer[1] if self._answer and self._answer[0] == id(error) else None
            if finding and self._diagnosed == id(error) and type(lines) is list:
                with internal_errors.contained():
                    lines = [*lines, origin_line(finding)]
            return send(kind, error, lines)

        patches.set(self._shell, "showtraceback", diagnose_and_show)
        if self._cards.is_notebook:  # A terminal has the whole finding right under the traceback.
            patches.set(self._shell, "_showtraceback", send_with_origin)

    def _tidy(self, error: BaseException) -> None:
        # A traceback starts at the body of a cell magic, as in a plain cell. IPython skips the first entry.
        first = entry = error.__traceback__
        while first and entry:
            if entry.tb_frame.f_code is self.launcher:
                first.tb_next = entry.tb_next
            entry = entry.tb_next
        if self._deferred.trace or self._deferred.is_rehearsing:
            from tensortrace.capture.postmortem.tracebacks import tidy

            tidy(error)
