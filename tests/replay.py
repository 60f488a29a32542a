"""Diagnoses each case again from its saved trace, with no torch, and keeps a snapshot of the findings.

python tests/replay.py [--record [CASE_OR_FOLDER...]]

It rewrites every snapshot. With --record it first runs those cases, and the new ones.
"""

import argparse
import gzip
import json
import re
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from scoring import CASES, Runner, case_files, read_case

from tensortrace.commands.run_report import report_text
from tensortrace.diagnose.dispatch import diagnose_alert, diagnose_failure
from tensortrace.lineage.file.format import dumps, from_document, read
from tensortrace.lineage.store.store import Operations
from tensortrace.render.text import finding_text
from tensortrace.syntax.sources import Sources

SNAPSHOTS = Path(__file__).parent / "snapshots"
NEARBY = 200
FOLDERS = re.compile(
    r'(?<=")[^"]*/(?:tensortrace-case-\w+/|(?=site-packages/|tests/scoring)|(?=python3\.\d+/(?!site-)))'
)


def trace_file(case):
    return (SNAPSHOTS / case.resolve().relative_to(CASES.resolve())).with_suffix(".ttrace.json.gz")


def snapshot_file(case):
    return trace_file(case).with_name(f"{case.stem}.txt")


def saved_trace(case):
    history = from_document(json.loads(gzip.decompress(trace_file(case).read_bytes())))
    return replace(history, sources=sources_of(case))


def sources_of(case):
    program = read_case(case).program
    return Sources(
        lambda file: program if Path(file).name == "program.py" else "", files=lambda: ["program.py"]
    )


def findings_in(history):
    warnings = [(diagnose_alert(history, alert), alert.count) for alert in history.alerts]
    errors = [(diagnose_failure(history, failure), 1) for failure in history.failures]
    is_rehearsal = any(finding.rehearsal for finding in history.findings)
    found = [replace(f, count=count, rehearsal=is_rehearsal) for f, count in warnings + errors if f]
    return [replace(finding, text=finding_text(finding)) for finding in found]


def as_reported(findings):
    return json.loads(report_text(findings))["findings"]


def snapshot(findings):
    """The text, and the fields that it does not show."""
    return (
        "\n".join(
            f"{f.text}\n\n"
            f"{f.kind} {f.severity}, origin {f.origin}, at {f.node}, "
            f"operands {[o.node for o in f.operands]}, "
            f"others {[clue.node for clue in f.others]}, path {' '.join(f.path)}\n"
            for f in findings
        )
        or "No finding.\n"
    )


class Watched(Operations):
    def __init__(self, ops):
        super().__init__(ops, None)
        self.read = set()

    def __getitem__(self, op_id):
        op = super().__getitem__(op_id)
        self.read.add(op_id)
        return op


def trimmed(history):
    """The operations that diagnosis reads, and those nearby, which a new cause may want."""
    watched = Watched(history.ops)
    findings_in(replace(history, ops=watched))
    roots = [given.op for given in (*history.failures, *history.alerts)]
    recent = {op_id for root in roots for op_id in range(root - NEARBY, root) if op_id in history.ops}
    kept = watched.read | recent | set(history.ancestors(roots, NEARBY))
    return replace(history, ops={op_id: history.ops[op_id] for op_id in kept})


def record(runner, path):
    case = read_case(path)
    with tempfile.TemporaryDirectory() as folder:
        export = Path(folder, "case.ttrace.json")
        runner.run(case.program, *case.options, "--export", str(export))
        history = replace(read(export), sources=sources_of(path))
    text = FOLDERS.sub("", dumps(trimmed(history)))
    trace_file(path).parent.mkdir(parents=True, exist_ok=True)
    trace_file(path).write_bytes(gzip.compress(text.encode(), mtime=0))
    live, replayed = ([f.text for f in found] for found in (history.findings, findings_in(saved_trace(path))))
    if live != replayed:
        print(f"{path}: the replay differs from the run", *live, *replayed, sep="\n", file=sys.stderr)
    return live == replayed


def faulty(paths):
    return [path for path in paths if read_case(path).outcome != "clean"]


def main():
    parser = argparse.ArgumentParser(description="Renews the snapshots of the cases' findings.")
    parser.add_argument("--record", nargs="*", type=Path)
    chosen, cases, agreed = parser.parse_args().record, faulty(case_files()), []
    if chosen is not None:
        wanted = {path.resolve() for path in case_files(*chosen)} if chosen else set()
        to_run = [path for path in cases if path.resolve() in wanted or not trace_file(path).exists()]
        with Runner() as runner:
            agreed = [record(runner, path) for path in to_run if not read_case(path).missing_libraries()]
    for path in cases:
        snapshot_file(path).write_text(snapshot(findings_in(saved_trace(path))))
    return not all(agreed)


if __name__ == "__main__":
    sys.exit(main())
