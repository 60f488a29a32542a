"""Scores tensortrace on programs with a known fault and origin. docs/contributing/index.md has the format.

python tests/scoring.py [--repair] [--show] [--gpus N] CASE_OR_FOLDER...

Each case runs as an anonymous copy without its comments, so its answers cannot be read.
"""

import argparse
import io
import json
import multiprocessing
import os
import re
import subprocess
import sys
import tempfile
import tokenize
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path

CASES = Path(__file__).parent / "cases"
MOST_LINES = 25
MOST_WARNINGS = 2
FAMILY = {"unsupported": "dtype", "empty": "shape"}
REPAIR_ROUNDS = 3
ANSWERS = {"": "right", "suspect": "suspect", "none": "unanswered"}
GOOD = ("right", "suspect", "quiet", "repaired")
BAD = ("wrong", "alarm", "failed", "broken", "harmful")


@dataclass
class Case:
    program: str
    kinds: list
    outcome: str
    gpus: int
    mentions: list
    origins: set
    answer: str
    flags: list
    checks: list
    is_rehearsed: bool = True

    @property
    def options(self):
        rehearsal = ["--rehearse-cuda", "--gpus", str(self.gpus)] if self.gpus and self.is_rehearsed else []
        return [*self.flags, *rehearsal]

    @property
    def expected(self):
        return "quiet" if self.outcome == "clean" else ANSWERS[self.answer]

    def missing_libraries(self):
        imported = set(re.findall(r"^(?:import|from) (\w+)", self.program, re.M))
        return sorted(
            name
            for name in imported & {"einops", "peft", "sklearn", "timm", "torchvision"}
            if not find_spec(name)
        )


def case_files(*paths):
    return [
        file
        for path in paths or [CASES]
        for file in (sorted(path.rglob("*.py")) if path.is_dir() else [path])
    ]


def read_case(path):
    source = path.read_text()
    header = dict(re.findall(r"^# (kind|outcome|needs|mentions|answer|options): *(.*)$", source, re.M))
    lines, origins = source.splitlines(), set()
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        if token.type == tokenize.COMMENT:
            row, column = token.start
            lines[row - 1] = lines[row - 1][:column].rstrip()
            if "<- origin" in token.string:
                origins.add(row)
    gpus = int(header["needs"].partition(":")[2] or 1) if "needs" in header else 0
    mentions = [word.strip() for word in header.get("mentions", "").split(",") if word.strip()]
    program, kinds = "\n".join(lines) + "\n", header["kind"].split("|")
    answer, flags = header.get("answer", ""), header.get("options", "").split()
    checks = re.findall(r"^# check: *(.*)$", source, re.M)
    return Case(program, kinds, header["outcome"], gpus, mentions, origins, answer, flags, checks)


def is_mentioned(text, word):
    edge = r"\d" if word.isdigit() else r"[A-Za-z0-9]" if word[0].isalnum() else r"\0"
    return re.search(rf"(?<!{edge}){re.escape(word)}(?!{edge})", text, re.I) is not None


def _unmentioned(case, text):
    return [words for words in case.mentions if not any(is_mentioned(text, w) for w in words.split("|"))]


def grade_finding(case, finding):
    origin, text = finding["origin"], finding["text"]
    if FAMILY.get(finding["kind"], finding["kind"]) not in [FAMILY.get(kind, kind) for kind in case.kinds]:
        return "wrong", f"the kind is {finding['kind']}, not {' or '.join(case.kinds)}"
    if not origin and finding["suspects"][:1] and finding["suspects"][0]["line"] in case.origins:
        return (
            ("suspect", "")
            if not _unmentioned(case, text)
            else ("vague", f"the text does not mention {_unmentioned(case, text)}")
        )
    if not origin:
        return "unanswered", "no origin is named"
    if Path(origin["file"]).name != "program.py" or origin["line"] not in case.origins:
        return "wrong", f"the origin is on line {origin['line']}, not {sorted(case.origins)}"
    if missing := _unmentioned(case, text):
        return "vague", f"the text does not mention {missing}"
    return (
        ("vague", f"the text is over {MOST_LINES} lines") if text.count("\n") >= MOST_LINES else ("right", "")
    )


def grade(case, findings):
    """The grade of a report's findings, and the reason for it."""
    if case.outcome == "clean":
        return ("alarm", "correct code got a finding") if findings else ("quiet", "")
    if case.outcome == "raises":
        findings = [finding for finding in findings if finding["severity"] == "error"][:1]
    elif len(findings) > MOST_WARNINGS:
        return "wrong", f"{len(findings)} findings for one fault"
    grades = [grade_finding(case, finding) for finding in findings] or [("unanswered", "no finding")]
    return next((found for found in grades if found[0] in GOOD), grades[0])


class Runner:
    """Runs ``tensortrace run`` in forks of a process that has imported torch, to save seconds a case."""

    def __enter__(self):
        command = [sys.executable, __file__, "--serve"]
        self._server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        return self

    def __exit__(self, *exception):
        self._server.communicate()

    def run(self, program, *options):
        """The exit status, the report's findings and the output."""
        with tempfile.TemporaryDirectory(prefix="tensortrace-case-") as folder:
            Path(folder, "program.py").write_text(program)
            print(json.dumps([folder, options]), file=self._server.stdin, flush=True)
            status = int(self._server.stdout.readline())
            findings = json.loads(Path(folder, "report.json").read_text())["findings"]
            self.program_after = Path(folder, "program.py").read_text()
            return status, findings, Path(folder, "output").read_text()

    def judge_repair(self, case, edited=None):
        """Applies the sure edits, and runs the result. ``edited`` is the program after a first round."""
        program, applied = edited or case.program, []
        for _ in range(REPAIR_ROUNDS - bool(edited)):
            status, findings, output = self.run(program, "--fix", *case.options)
            applied += findings
            if self.program_after == program:
                break
            program = self.program_after
        else:
            status, findings, output = self.run(program, *case.options)
        if program == case.program:
            return "quiet" if case.outcome == "clean" else "untouched", "no sure edit", applied, output
        return *self._grade_repaired(case, program, status, findings), applied, output

    def _grade_repaired(self, case, program, status, findings):
        if case.outcome == "clean":
            return "alarm", "correct code was edited"
        if status:
            return "broken", "it still fails"
        checks = "".join(f"if __name__ == '__main__': assert {check}\n" for check in case.checks)
        if checks and self.run(program + checks, *case.options)[0]:
            return "harmful", "it runs, and fails the case's check"
        if case.gpus and "is_available" in program and self.run(program)[0]:
            return "harmful", "it no longer runs without a GPU"
        return ("broken", "a finding remains") if findings else ("repaired", "")

    def judge(self, case, *options):
        """The grade, its reason, the findings and the output."""
        status, findings, output = self.run(case.program, *options, *case.options)
        if status != (case.outcome == "raises"):
            return "failed", f"the exit status is {status}", findings, output
        return *grade(case, findings), findings, output


def serve():
    import atexit
    import gc
    import pkgutil
    from importlib import import_module

    status = []

    def leave():
        """It is the last of the exit handlers. Taking the interpreter apart would take longer than a case."""
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status[-1] if status else 0)

    atexit.register(leave)
    import torch._dynamo  # noqa: F401  Optimizers import it.

    from tensortrace.cli import main

    for package in map(
        import_module, ("tensortrace.diagnose", "tensortrace.rehearsal", "tensortrace.commands")
    ):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            import_module(module.name)
    import_module("tensortrace.api.trace")
    # The cases have no main guard, which their workers would need under Python 3.14's default.
    multiprocessing.set_start_method("fork")
    gc.freeze()
    while line := sys.stdin.readline():
        folder, options = json.loads(line)
        if (child := os.fork()) == 0:
            os.chdir(folder)
            output = os.open("output", os.O_WRONLY | os.O_CREAT)
            os.dup2(output, 1)
            os.dup2(output, 2)
            status.append(1)
            try:
                status.append(main(["run", "--report", "report.json", *options, "program.py"]))
            except SystemExit as exit:
                status.append(int(bool(exit.code)))
            sys.exit()
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


def score():
    parser = argparse.ArgumentParser(description="Scores tensortrace on cases.")
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--show", action="store_true", help="print the findings of each miss")
    parser.add_argument("--repair", action="store_true", help="apply the sure edits, and run the result")
    parser.add_argument("--gpus", type=int, help="run just the CUDA cases, on this many real GPUs")
    options = parser.parse_args()
    by_kind = defaultdict(Counter)
    with Runner() as runner:
        judge = runner.judge_repair if options.repair else runner.judge
        for file in case_files(*options.paths):
            case = replace(read_case(file), is_rehearsed=not options.gpus)
            if options.gpus and not 0 < case.gpus <= options.gpus:
                continue
            missing = case.missing_libraries()
            result, why, findings, _ = ("skipped", f"needs {missing}", [], "") if missing else judge(case)
            by_kind[FAMILY.get(case.kinds[0], case.kinds[0])][result] += 1
            if result not in GOOD:
                texts = [finding["text"] for finding in findings if options.show]
                print(f"{result:10} {file.stem}: {why}", *texts, sep="\n", flush=True)
    total = sum(by_kind.values(), Counter())
    for kind, counts in [*sorted(by_kind.items()), ("all", total)]:
        print(f"{kind:10} {counts.total():4}:", ", ".join(f"{n} {name}" for name, n in counts.most_common()))
    return any(total[name] for name in BAD)


if __name__ == "__main__":
    sys.exit(serve() if sys.argv[1:] == ["--serve"] else score())
