"""One IPython shell: records every cell, and shows each finding under its cell."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from IPython.core.error import UsageError

from tensortrace.api import internal
from tensortrace.api.deferred_trace import DeferredTrace
from tensortrace.api.host import Host
from tensortrace.api.rehearse import has_seen_backward, say_unused
from tensortrace.api.settings import Settings
from tensortrace.lineage.findings import Finding, blamed_lines
from tensortrace.lineage.records import Location
from tensortrace.notebook.cards import Cards
from tensortrace.notebook.editor_hints import EditorHints
from tensortrace.notebook.errors import Errors
from tensortrace.notebook.reruns.planner import Planner, Shown, is_about_nan, key_of
from tensortrace.notebook.running_cell import Cell, RunningCell
from tensortrace.notebook.spoiled_weights import SpoiledWeights
from tensortrace.support import internal_errors
from tensortrace.support.patching import Patches

if TYPE_CHECKING:
    from tensortrace.api.report import Report


class TracedShell:
    def __init__(self, shell: Any) -> None:
        self.shell = shell
        self.deferred = DeferredTrace(Settings())
        self._patches = Patches()
        self.running = RunningCell(shell, self._patches)
        self.hints = EditorHints(self.running)
        self.planner = Planner(shell)
        self._spoiled = SpoiledWeights(self.planner)
        self.cards = Cards(shell, self.deferred, self.planner, self._patches)
        self.errors = Errors(shell, self.deferred, self.running, self.planner, self.cards)
        self.deferred.host = Host(self.cards.show_early, self._amend)
        self._id_at_finding = self._steps_before_cell = 0
        self._checked: set[str] = set()
        """The keys of the latest check's findings, which no trace holds."""
        self._said_unused = False
        self._listen("pre_execute", self.deferred.repair)
        self._listen("pre_run_cell", self._before_cell)
        self._listen("post_run_cell", self._after_cell)
        self.errors.watch_tracebacks(self._patches, self._announce)
        self._watch_reports()

    def begin(self, after: int) -> None:
        """Start recording, and explain a recent error if its cell came after this one."""
        self.deferred.turn_on()
        self.errors.explain_recent(after)

    def close(self) -> None:
        self.deferred.close()
        self._patches.undo()

    def clear(self) -> None:
        was_on = self.deferred.is_on
        self.deferred.discard()
        self.errors.clear()
        self.planner.shown.clear()
        self.hints = EditorHints(self.running)
        if was_on:
            self.deferred.turn_on()

    def rehearse(self, gpus: int) -> None:
        if not gpus:
            self._say_if_unused()
        self.deferred.rehearse(gpus)
        self._said_unused = False

    def show_all(self) -> None:
        if trace := self.deferred.trace:
            self.cards.take_as_shown(internal.findings_of_this_cell(trace))
        for finding in self.deferred.findings:
            self.cards.show(finding)

    def fix(self, number: int | None) -> None:
        if not self.planner.shown:
            raise UsageError("there is no finding to fix.")
        from tensortrace.notebook.fix_magic import fix
        from tensortrace.notebook.old_code import old_file_lines

        standing = {*map(key_of, self.deferred.findings), *self._checked}
        for key, shown in reversed(self.planner.shown.items()):
            if key in standing or old_file_lines(shown.finding, shown.callers):
                return fix(self.shell, self.planner, shown, number)
        raise UsageError("there is no finding to fix: its cell has run again, or its line was edited.")

    def note_check(self, report: Report) -> None:
        """Its findings become the last ones, for ``%tensortrace fix`` and the buttons of their cards."""
        self._checked = set(map(key_of, report.findings))
        for finding in report.findings:
            self.planner.remember(Shown(finding, self.running.cell.number if self.running.cell else None, ()))

    def is_behind(self) -> bool:
        """Whether other PyTorch code has run since the latest finding."""
        trace = self.deferred.trace
        return bool(trace and trace.findings and internal.latest_id(trace) != self._id_at_finding)

    def _before_cell(self, request: Any) -> None:
        self.running.begin(request)
        if request.store_history:
            self.cards.begin()
            self.errors.failed_earlier, self._steps_before_cell = None, self._steps_taken()
            self.planner.log.note_request(getattr(self.shell, "parent_header", None))
            if trace := self.deferred.trace:
                with internal_errors.contained():
                    self._spoiled.forget_mended()
                    internal.forget(trace, partial(self._is_outdated, Cell(0, request)))

    def _is_outdated(self, starting: Cell, cell: object, finding: Finding) -> bool:
        """Running a cell again clears its cards, and a line that was edited away has no fault."""
        from tensortrace.capture.source.code_text import file_has

        text = starting.request.raw_cell
        if (late := self.errors.read_late) and finding is late[0]:
            return late[1] in text  # Which cell had failed is known only by its text.
        # An edit to any suspect may have mended the fault.
        return cell == starting.identity or any(
            (starting.id is not None and line.cell_id == starting.id and line.source not in text)
            or not file_has(line.file, line.source)
            for line in blamed_lines(finding)
        )

    def _amend(self, finding: Finding, callers: Sequence[Location]) -> Finding:
        from tensortrace.notebook.old_code import with_old_code_named

        self._note_steps()
        cell = self.errors.failed_earlier or (self.running.cell.number if self.running.cell else None)
        if is_about_nan(finding):
            finding = self._spoiled.named_in(finding, cell)
        finding = with_old_code_named(self.shell, finding, callers, self.planner, cell)
        self.planner.remember(Shown(finding, cell, callers))
        return finding

    def _steps_taken(self) -> int:
        return internal.steps_taken(self.deferred.trace) if self.deferred.trace else 0

    def _note_steps(self) -> None:
        if self.running.cell and self._steps_taken() > self._steps_before_cell:
            self.planner.log.note_steps(self.running.cell.number)

    def _listen(self, event: str, callback: Callable[..., None]) -> None:
        self.shell.events.register(event, callback)
        self._patches.on_undo(lambda: self.shell.events.unregister(event, callback))

    def _watch_reports(self) -> None:
        def show(report: Report) -> None:
            self.note_check(report)
            report._ipython_display_(self.cards.reruns_for)

        formatter = self.shell.display_formatter.ipython_display_formatter
        formatter.for_type("tensortrace.api.report.Report", show)
        self._patches.on_undo(lambda: formatter.pop("tensortrace.api.report.Report", None))

    def _after_cell(self, result: Any) -> None:
        if result is not None and result.error_in_exec is not None:
            self.errors.diagnose(result.error_in_exec)
        if self.running.is_ended_by(result):
            try:
                self._note_steps()
                self._announce()
                # Cells that only prepare data need no GPU. One that trains was meant to use it.
                if has_seen_backward():
                    self._say_if_unused()
            finally:
                self.running.end()

    def _say_if_unused(self) -> None:
        if self.deferred.is_rehearsal_unused and not self._said_unused:
            self._said_unused = True
            say_unused()

    def _announce(self) -> None:
        self.errors.let_go()
        with internal_errors.contained():
            trace, cell = self.deferred.trace, self.running.cell
            findings = internal.findings_of_this_cell(trace) if trace else {}
            if trace:
                internal.end_cell(trace, cell.identity if cell else object())
                self._id_at_finding = internal.latest_id(trace) if findings else self._id_at_finding
            self.cards.finish(findings)
            if cell and any(map(is_about_nan, findings.values())):
                self._spoiled.note(cell.number)
