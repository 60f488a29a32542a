"""Tries one slip: runs the program with it, follows the repairs, and makes the entry for the log."""

from __future__ import annotations

import difflib
import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from forked_runs import TRACE, Program, Run
from grading import Json, Origin, grade_error
from slips import Slip, find_slips

REPAIR_ROUNDS = 3
NO_TENSOR_FAULT = re.compile(r"NameError|UnboundLocalError|missing \d+ required|unexpected keyword")


class UnfitProgram(Exception):
    """The unchanged program cannot serve as the oracle."""


@dataclass(frozen=True)
class Trials:
    name: str
    program: Program
    plain: Run
    """The unchanged program, untraced."""
    original: Run
    """The unchanged program, traced."""
    keep: Path | None

    @classmethod
    def prepare(cls, name: str, program: Program, keep: Path | None) -> Trials:
        plain, original = program.run(program.sources, traced=False), program.run(program.sources)
        if plain.error or original.error:
            raise UnfitProgram(f"{name} fails with no slip in it: {plain.error or original.error}")
        if not original.agrees_with(plain):
            raise UnfitProgram(f"{name} gives other results when traced. If it prints times, use --volatile.")
        return cls(name, program, plain, original, keep)

    def slips_in(self, patterns: list[str]) -> list[Slip]:
        return [
            slip
            for file, text in self.program.sources.items()
            if any(Path(file).match(pattern) for pattern in patterns)
            for slip in find_slips(file, text, self.plain.executed.get(file, {}))
        ]

    def judge(self, slip: Slip) -> Json:
        planted = {**self.program.sources, slip.file: slip.source}
        run = self.program.run(planted, fix=True, export=self.keep is not None)
        known = {finding["code"] for finding in self.original.findings}
        findings = [f for f in run.findings if f["severity"] == "error" or f["code"] not in known]
        entry = {**self._repair(planted, run), "error": run.error, "findings": findings}
        if run.error == "timeout" or NO_TENSOR_FAULT.search(run.error):
            return {**entry, "outcome": "left out", "grade": ""}
        if not run.error:
            outcome = "same" if run.agrees_with(self.original) else "silent"
            grade = "caught" if findings else "missed" if outcome == "silent" else ""
            return {**entry, "outcome": outcome, "grade": grade}
        origin, (file, line) = Origin(slip.file, slip.lines), run.crashed_at or ("", 0)
        entry |= {
            "crashed_at": f"{file}:{line}",
            "crashed_there": origin.is_at({"file": file, "line": line}),
            "outcome": "raises",
            "grade": grade_error(origin, findings, entry["repair"]),
        }
        if self.keep:
            entry["kept"] = self._folder_name(slip)
            write_files(self.keep / entry["kept"], {**planted, TRACE: run.trace} if run.trace else planted)
        return entry

    def _repair(self, planted: dict[str, str], first: Run) -> Json:
        """Goes on from a first run with `--fix`, until a run makes no edit."""
        sources, run = planted, first
        for rounds in range(1, REPAIR_ROUNDS + 1):
            if run.sources == sources:
                break
            sources = run.sources
            is_as_written = sources == self.original.sources
            run = self.original if is_as_written else self.program.run(sources, fix=rounds < REPAIR_ROUNDS)
        if sources == planted:
            return {"repair": ""}
        grade = "broken" if run.error else "restored" if run.agrees_with(self.original) else "different"
        return {"repair": grade, "edits": changed_lines(planted, sources), "error_after": run.error}

    def _folder_name(self, slip: Slip) -> str:
        """The same slip gets the same name in every log."""
        digest = hashlib.sha256(f"{slip.file}\n{slip.source}".encode()).hexdigest()[:6]
        return re.sub(r"[^\w-]", "_", f"{self.name}-{slip.kind}-{slip.line}-{digest}")


def changed_lines(before: dict[str, str], after: dict[str, str]) -> list[str]:
    return [
        f"{name}: {line}"
        for name, text in after.items()
        for line in difflib.unified_diff(before[name].splitlines(), text.splitlines(), n=0, lineterm="")
        if not line.startswith(("---", "+++"))
    ]


def write_files(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
