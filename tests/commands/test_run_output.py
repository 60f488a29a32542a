"""What ``run`` prints besides the findings at the end: early warnings, and shapes."""

import json
import subprocess
import sys

PROGRAM = """\
import sys, torch
def loss(n):
    return (torch.ones(n, 1) - torch.ones(n)).mean()
loss(4)
print("later", file=sys.stderr)
for n in (2, 3):
    table = torch.zeros(n, 5)
    loss(n)
"""


def test_a_warning_comes_at_once_and_its_count_and_the_shapes_at_the_end(tmp_path):
    (tmp_path / "job.py").write_text(PROGRAM)
    command = [sys.executable, "-m", "tensortrace", "run", "--shapes", "job.py"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    early, late = run.stderr.split("later\n")
    assert (run.returncode, run.stdout) == (0, "")
    assert "tensortrace (warning)" in early and "tensortrace (warning)" not in late
    assert "came 3 times in all" in late
    (line,) = [line for line in late.splitlines() if "table =" in line]
    assert line.endswith("# (n=2..3, 5)")


def test_a_run_that_is_killed_leaves_its_warnings_in_the_report(tmp_path):
    (tmp_path / "program.py").write_text(
        "import os, torch\n"
        "(torch.ones(8, 1) - torch.ones(8)).mean()\n"
        "(torch.ones(6, 1) - torch.ones(6)).mean()\n"
        "os.kill(os.getpid(), 9)\n"
    )
    command = [sys.executable, "-m", "tensortrace", "run", "--report", "report.json", "program.py"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=120).returncode
    findings = json.loads((tmp_path / "report.json").read_text())["findings"]
    assert [finding["location"]["line"] for finding in findings] == [2, 3]
