import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from tensortrace.diagnose.dispatch import diagnose_failure
from tensortrace.lineage.file.format import read
from tensortrace.syntax.sources import Sources

pytestmark = pytest.mark.skipif(not hasattr(os, "waitid"), reason="the tool forks")

PLANT = Path(__file__).parents[2] / "benchmarks" / "plant" / "plant.py"
KINDS = ("--kind", "drop-move", "--kind", "drop-update")
PROGRAM = """\
import torch

model = torch.nn.Linear(4, 3).to("cuda")
batch = torch.randn(5, 4).to("cuda")
for step in range(2):
    model.zero_grad()
    model(batch).sum().backward()
print(model.weight.grad.sum().item())
"""


def plant(folder, *words):
    return subprocess.run([sys.executable, PLANT, *words], cwd=folder, capture_output=True, text=True)


def plant_in_program(folder, *words):
    setup = ("--setup", "import offline; offline.install()")
    done = plant(folder, "--rehearse-cuda", *setup, *words, "tiny/main.py")
    assert done.returncode == 0, done.stderr


def entries_of(log):
    return [json.loads(line) for line in log.read_text().splitlines()]


def entry_at(folder, line):
    (entry,) = [entry for entry in entries_of(folder / "first.jsonl") if entry["line"] == line]
    return entry


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plant")
    (folder / "tiny").mkdir()
    (folder / "tiny" / "main.py").write_text(PROGRAM)
    plant_in_program(folder, *KINDS, "--log", "first.jsonl", "--keep", "kept")
    return folder


def test_slips_are_graded_and_the_program_is_left_alone(folder):
    unmoved, uncleared = entry_at(folder, 4), entry_at(folder, 6)
    assert (unmoved["outcome"], unmoved["grade"], unmoved["repair"]) == ("raises", "right", "restored")
    assert (unmoved["crashed_at"], unmoved["crashed_there"]) == ("main.py:7", False)
    assert uncleared["outcome"] == "silent"
    assert "kept" not in uncleared
    assert (folder / "tiny" / "main.py").read_text() == PROGRAM


def test_a_kept_trace_is_diagnosed_again_against_the_unrepaired_source(folder):
    kept = folder / "kept" / entry_at(folder, 4)["kept"]
    assert (kept / "main.py").read_text() == PROGRAM.replace('4).to("cuda")', "4)")
    sources = Sources(lambda file: (kept / file).read_text() if (kept / file).is_file() else "")
    history = replace(read(kept / "run.ttrace.json"), sources=sources)
    finding = diagnose_failure(history, history.failures[0])
    reported = entry_at(folder, 4)["findings"][0]
    assert (finding.origin.file, finding.origin.line) == ("main.py", reported["origin"]["line"])
    assert [edit.new for edit in finding.edits] == [edit["new"] for edit in reported["edits"]]


def test_again_runs_the_slips_that_raised_whatever_the_count(folder):
    plant_in_program(folder, "--again", "first.jsonl", "--count", "1", "--log", "second.jsonl")
    raised = [entry for entry in entries_of(folder / "first.jsonl") if entry["outcome"] == "raises"]
    assert len(raised) > 1
    assert [e["line"] for e in entries_of(folder / "second.jsonl")] == [e["line"] for e in raised]


def test_show_prints_the_entries_of_a_grade(folder):
    shown, entry = plant(folder, "--log", "first.jsonl", "--show", "restored").stdout, entry_at(folder, 4)
    title = entry["findings"][0]["text"].splitlines()[0]
    for part in ("main.py:4 drop-move", entry["old"], entry["error"], title, entry["edits"][-1]):
        assert part in shown
    assert "main.py:6 drop-update" not in shown


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["--show", "wrong"], "name a script"),
        (["--log", "absent.jsonl"], "there is no file absent.jsonl"),
        (["--again", "first.jsonl", "--log", "first.jsonl", "tiny/main.py"], "needs another --log"),
    ],
)
def test_a_command_that_could_do_nothing_is_refused(folder, words, complaint):
    done = plant(folder, *words)
    assert done.returncode == 2
    assert complaint in done.stderr


def test_a_plot_is_mended_in_the_program_and_not_in_its_stand_in(tmp_path):
    (tmp_path / "tiny").mkdir()
    (tmp_path / "tiny" / "main.py").write_text(
        "import matplotlib.pyplot as plt\nimport torch\n"
        'x = torch.ones(3).to("cuda")\nplt.plot(x.cpu())\nprint(1)\n'
    )
    plant_in_program(tmp_path, "--kind", "drop-move", "--log", "first.jsonl")
    entry = entry_at(tmp_path, 4)
    assert (entry["outcome"], entry["repair"]) == ("raises", "restored")


def test_a_sign_gets_points_where_it_marks_the_planted_line(tmp_path):
    (tmp_path / "tiny").mkdir()
    (tmp_path / "tiny" / "main.py").write_text(
        "import torch\nfrom torch import nn\nn_in, n_hidden = 5, 12\n"
        "first = nn.GRU(n_in, n_hidden)\nprint(first(torch.ones(3, 2, 5))[0].sum().item())\n"
    )
    plant_in_program(tmp_path, "--kind", "swap-arguments", "--log", "slips.jsonl", "--keep", "kept")
    command = [sys.executable, PLANT.with_name("fit_signs.py"), "--keep", "kept", "slips.jsonl"]
    table = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    rows = {
        name: [*map(int, rest)] for name, *rest in (row.rsplit(None, 3) for row in table.splitlines()[2:])
    }
    now, fitted, lines = rows["NAMES_CROSSED"]
    assert fitted >= now > 0 < lines
    now, fitted, lines = rows["EDITED"]  # No script shows it, so it keeps its points.
    assert (fitted, lines) == (now, 0)
