"""What ``run`` leaves behind, however the program ends: findings on stderr, a report and exports."""

from __future__ import annotations

import atexit
import os
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

from tensortrace.api import internal
from tensortrace.api.deferred_trace import DeferredTrace
from tensortrace.api.finding_log import fault_of
from tensortrace.api.host import Host
from tensortrace.api.rehearse import say_unused
from tensortrace.commands.run_fix import apply_edits
from tensortrace.commands.run_report import report_text
from tensortrace.commands.run_signals import Termination
from tensortrace.lineage.file.format import SUFFIX
from tensortrace.lineage.findings import Finding, blame_same_lines
from tensortrace.lineage.history import History
from tensortrace.render.export.atomic_write import write_atomically
from tensortrace.render.export.by_suffix import check_path, export
from tensortrace.render.text import count_line
from tensortrace.support import internal_errors


class Outputs:
    def __init__(
        self, deferred: DeferredTrace, report: str | None, exports: list[str], *, fix: bool, shapes: bool
    ) -> None:
        # Absolute, since the program may change its folder.
        self._report = os.path.abspath(os.path.expanduser(report)) if report else None
        self._exports = [os.path.abspath(os.path.expanduser(path)) for path in exports]
        self._deferred, self._process, self._is_written = deferred, os.getpid(), False
        self._launch = _launch()
        self._ended_by = ""
        self._prints_shapes = shapes
        self._is_fixing, self._started = fix, time.time()
        self._printed: set[str] = set()
        self._warned: dict[object, Finding] = {}
        self._termination = Termination(self._on_signal)
        deferred.host = Host(show_warnings=self._print_early)
        for path in exports:
            check_path(path)
        if self._report and (os.path.isdir(self._report) or not os.path.isdir(os.path.dirname(self._report))):
            raise ValueError(f"cannot write the report {report!r}: name a file in a folder that exists.")

    def write_however_it_ends(self) -> None:
        leave = os._exit

        def write_and_leave(status: int) -> NoReturn:
            self.write()
            leave(status)

        os._exit = write_and_leave
        if self._report or self._exports or self._is_fixing:
            self._termination.watch(on_abort=bool(self._launch))
        atexit.register(self.write)
        if self._early_report:
            write_atomically(self._early_report, report_text([]))

    def note_error(self, error: BaseException) -> None:
        self._ended_by = type(error).__name__
        if self._deferred.trace and os.getpid() == self._process:
            with self._termination.postponed():
                internal.diagnose(self._deferred.trace, error)

    def write_once_threads_end(self) -> None:
        if all(thread.daemon or thread is threading.main_thread() for thread in threading.enumerate()):
            self.write()

    def write(self) -> None:
        if self._is_written or os.getpid() != self._process:
            return
        with self._termination.postponed(), internal_errors.contained():
            self._is_written = True
            self._deferred.turn_off()
            if self._prints_shapes:
                self._print_shapes()
            self._save(self._ended_by)
            if self._deferred.is_rehearsal_unused and not self._ended_by:
                say_unused()

    @property
    def _early_report(self) -> str | None:
        """A run that is killed must leave its own warnings, and not an older report."""
        return self._report and _own(self._report, self._launch.get("rank"))

    def _print_early(self, warnings: Mapping[object, Finding]) -> None:
        # A pipe would get one report after another.
        if self._early_report and os.path.isfile(self._early_report) and not self._is_written:
            with suppress(OSError):  # The last write says so.
                write_atomically(self._early_report, report_text(warnings.values()))
        for finding in warnings.values():
            if fault_of(finding) not in self._warned:
                self._warned[fault_of(finding)] = finding
                self._printed.add(finding.text)
                with suppress(OSError, ValueError):  # The program may have closed stderr.
                    print(f"\n{finding.text}\n\n", end="", file=sys.__stderr__, flush=True)

    def _closing_words(self, findings: Sequence[Finding]) -> list[str]:
        """A warning that was printed early gets only its count, or is taken back."""
        gone = self._warned.keys() - set(map(fault_of, findings))
        return [
            *(
                f"tensortrace: the program later repaired the values reported at {early.location}."
                for fault, early in self._warned.items()
                if fault in gone and not any(blame_same_lines(early, finding) for finding in findings)
            ),
            *(
                count_line(finding) if fault_of(finding) in self._warned else finding.text
                for finding in findings
                if finding.text not in self._printed
            ),
        ]

    def _print_shapes(self) -> None:
        with internal_errors.contained(), suppress(OSError):
            trace = self._deferred.trace
            text = internal.shape_reader(trace).of_all_files().text if trace else ""
            print(
                f"\n{text or 'tensortrace: no line of yours made a tensor.'}", file=sys.__stderr__, flush=True
            )

    def _on_signal(self, name: str) -> None:
        """Recording stays on, since a program that handles the signal itself may go on."""
        if not self._is_written:
            self._save(self._ended_by or name)

    def _save(self, ended_by: str) -> None:
        trace = self._deferred.trace
        history = internal.history_of(trace) if trace else History({}, about=self._launch)
        if ended_by:
            history = replace(history, about={**history.about, "ended_by": ended_by})
        texts = [text for text in self._closing_words(history.findings) if text not in self._printed]
        self._printed.update(texts)
        # One write, so that ranks which share a terminal do not mix their lines.
        with suppress(OSError):  # After SIGHUP the terminal is gone.
            print("".join(f"\n{text}\n" for text in texts), end="", file=sys.__stderr__, flush=True)
        # Where no launcher gave the rank, rank 0 may be the only traced process, so it keeps the plain name.
        rank = self._launch.get("rank", history.about.get("rank") or None)
        for path in filter(None, (self._report, *self._exports)):
            try:
                if path == self._report:
                    write_atomically(_own(path, rank), report_text(history.findings))
                else:
                    export(history, _own(path, rank))
            except (OSError, ValueError) as error:
                internal_errors.notice(f"could not write {path}: {error}")
        # After a signal the program may go on, and must find its source as it was.
        if self._is_fixing and (self._is_written or self._ended_by):
            self._is_fixing = False
            self._fix(history, rank)

    def _fix(self, history: History, rank: object) -> None:
        if not rank:
            said = apply_edits(history.findings, self._started)
        elif any(finding.edits for finding in history.findings):
            said = f"tensortrace: rank {rank} changed nothing, since only rank 0 writes."
        else:
            return
        with suppress(OSError):
            print(f"\n{said}", file=sys.__stderr__, flush=True)


def _launch() -> dict[str, int]:
    """The rank and the number of ranks that torchrun or another launcher set, if there are several."""
    rank, size = os.environ.get("RANK", ""), os.environ.get("WORLD_SIZE", "")
    is_one_of_several = rank.isdecimal() and size.isdecimal() and int(size) > 1
    return {"rank": int(rank), "world_size": int(size)} if is_one_of_several else {}


def _own(path: str, rank: object) -> str:
    """``run.ttrace.json`` becomes ``run.rank1.ttrace.json``."""
    if rank is None or Path(path).is_char_device():
        return path
    cut = len(path) - len(SUFFIX if path.lower().endswith(SUFFIX) else Path(path).suffix)
    return f"{path[:cut]}.rank{rank}{path[cut:]}"
