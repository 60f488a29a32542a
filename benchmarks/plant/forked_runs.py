"""Runs versions of one program, each in a copy of its folder and in a forked process."""

from __future__ import annotations

import gc
import importlib
import json
import os
import random
import re
import resource
import runpy
import shutil
import signal
import sys
import traceback
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from types import FrameType
from typing import Any

import numpy as np
import torch

import tensortrace
import tensortrace.cli

NUMBER = re.compile(r"(?<![\w:])-?(?:\d+\.?\d*(?:e[-+]?\d+)?|nan|inf)")
TRACE = "run.ttrace.json"


@dataclass(frozen=True)
class Command:
    script: Path
    arguments: Sequence[str]
    rehearse_cuda: bool
    seconds: int
    """The processor time that one run may take."""
    volatile: str
    """A pattern for printed text that differs from run to run."""


@dataclass(frozen=True)
class Run:
    """Here the program's files are named relative to its folder."""

    error: str
    """The exception that ended the program, or "timeout", or nothing."""
    crashed_at: tuple[str, int] | None
    results: list[float]
    findings: list[dict[str, Any]]
    sources: dict[str, str]
    """The program's files afterwards, with any edits."""
    executed: dict[str, dict[int, list[str]]]
    """For each file and line that ran untraced, the variables that held tensors."""
    trace: str
    """The text of the saved trace, if one was asked for."""

    def agrees_with(self, other: Run) -> bool:
        if self.error or len(self.results) != len(other.results):
            return False
        return bool(np.allclose(self.results, other.results, rtol=1e-6, atol=0, equal_nan=True))


class Program:
    def __init__(self, command: Command, scratch: Path) -> None:
        self._command, self._home = command, command.script.parent
        self._out = scratch / "run"
        # Some programs write to "../../data".
        self._folder = self._out / "in" / "program"
        self._prefix = f"{self._folder}{os.sep}"
        files = sorted(self._home.rglob("*.py"))
        self.sources = {str(file.relative_to(self._home)): file.read_text() for file in files}

    def run(
        self, sources: dict[str, str], *, traced: bool = True, fix: bool = False, export: bool = False
    ) -> Run:
        """Runs these files in a forked process, so that PyTorch is imported only once."""
        shutil.rmtree(self._out, ignore_errors=True)
        shutil.copytree(self._home, self._folder, ignore=shutil.ignore_patterns("__pycache__"))
        for name, text in sources.items():
            (self._folder / name).write_text(text)
        flags = ["--fix"] * fix + ["--export", str(self._out / TRACE)] * export
        sys.stdout.flush()
        if not (child := os.fork()):
            try:
                self._run_in_child(traced, flags)
            finally:
                os._exit(0)
        wait_for(child)
        ending = json.loads(self._read("ending") or '{"error": "timeout"}')
        preload(ending.get("imported", []))
        printed = re.sub(self._command.volatile, "", self._read("stdout"))
        return Run(
            error=ending["error"],
            crashed_at=ending.get("crashed_at"),
            results=[*map(float, NUMBER.findall(printed)), *ending.get("weights", [])],
            findings=json.loads(self._read("report") or "{}").get("findings", []),
            sources={name: (self._folder / name).read_text() for name in sources},
            executed={
                file: {int(line): names for line, names in lines.items()}
                for file, lines in ending.get("executed", {}).items()
            },
            trace=self._read(TRACE),
        )

    def _read(self, name: str) -> str:
        path = self._out / name
        return path.read_text(errors="replace").replace(self._prefix, "") if path.exists() else ""

    def _run_in_child(self, traced: bool, flags: list[str]) -> None:
        self._isolate()
        modules: dict[int, torch.nn.Module] = {}
        torch.nn.modules.module.register_module_parameter_registration_hook(
            lambda module, *_: modules.update({id(module): module})
        )
        executed: dict[str, dict[int, list[str]]] = defaultdict(dict)
        ending: dict[str, Any] = {"error": "", "executed": executed}
        try:
            if traced:
                self._start_traced(flags)
            else:
                self._start_plain(executed)
        except SystemExit as stop:
            ending["error"] = f"SystemExit: {stop.code}" if stop.code else ""
        except Exception as error:
            sys.excepthook(type(error), error, error.__traceback__)  # It writes the report and the edits.
            ending |= self._describe(error)
        sys.stdout.flush()
        if not ending["error"]:
            weights = [weight for module in modules.values() for weight in module.parameters(recurse=False)]
            ending["weights"] = [float(weight.detach().cpu().double().abs().sum()) for weight in weights]
        ending["imported"] = self._imported_libraries()
        (self._out / "ending").write_text(json.dumps(ending))

    def _isolate(self) -> None:
        seconds = self._command.seconds
        os.setsid()
        os.chdir(self._folder)
        # Bytecode is known by its second and its size, which two slips may share.
        sys.pycache_prefix = None
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
        signal.alarm(seconds * 10)
        for number, name in ((1, "stdout"), (2, "stderr")):
            os.dup2(os.open(self._out / name, os.O_WRONLY | os.O_CREAT), number)
        for seed in (random.seed, np.random.seed, torch.manual_seed):
            seed(0)

    def _start_traced(self, flags: list[str]) -> None:
        command = self._command
        flags = ["--report", str(self._out / "report"), *flags] + ["--rehearse-cuda"] * command.rehearse_cuda
        tensortrace.cli.main(["run", *flags, command.script.name, *command.arguments])

    def _start_plain(self, executed: dict[str, dict[int, list[str]]]) -> None:
        def note_line(frame: FrameType, event: str, _: object) -> Any:
            if not frame.f_code.co_filename.startswith(self._prefix):
                return None
            if event == "line" and frame.f_lineno not in (lines := executed[frame.f_code.co_filename]):
                lines[frame.f_lineno] = [
                    name for name, value in frame.f_locals.items() if torch.is_tensor(value)
                ]
            return note_line

        command = self._command
        sys.argv, sys.path[0] = [command.script.name, *command.arguments], str(self._folder)
        with tensortrace.rehearse_cuda() if command.rehearse_cuda else nullcontext():
            sys.settrace(note_line)
            try:
                runpy.run_path(self._prefix + command.script.name, run_name="__main__")
            finally:
                sys.settrace(None)

    def _describe(self, error: Exception) -> dict[str, Any]:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename.startswith(self._prefix)]
        first_line = str(error).strip().partition("\n")[0]
        return {
            "error": f"{type(error).__name__}: {first_line[:200]}",
            "crashed_at": [frames[-1].filename, frames[-1].lineno] if frames else None,
        }

    def _imported_libraries(self) -> list[str]:
        files = {
            name: getattr(module, "__dict__", {}).get("__file__") for name, module in [*sys.modules.items()]
        }
        return [
            name
            for name, file in files.items()
            if file and not str(file).startswith(self._prefix) and "__main__" not in name
        ]


def wait_for(child: int) -> None:
    os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
    with suppress(ProcessLookupError):
        os.killpg(child, signal.SIGKILL)  # Any loader workers that it left behind.
    os.waitpid(child, 0)


def preload(names: Iterable[str]) -> None:
    """Imports here what a run imported, so that later runs start with it."""
    for name in names:
        if name not in sys.modules and not name.startswith("__"):
            with suppress(Exception):
                importlib.import_module(name)
    gc.freeze()
