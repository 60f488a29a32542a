"""``torchrun -m tensortrace run``, through to ``tensortrace show``."""

import json
import shutil

import pytest
import torch
from distributed.launch import PROGRAMS, line_of, show, torchrun, traced

import tensortrace

FILES = ["run.rank0.ttrace.json", "run.rank1.ttrace.json"]


@pytest.fixture(scope="module")
def training(tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    done = traced(folder, "training.py")
    assert done.returncode == 0, done.stderr
    return folder


def test_tracing_ddp_and_fsdp_changes_no_result_and_adds_no_communication(training, tmp_path):
    done = torchrun(tmp_path, 2, PROGRAMS / "training.py")
    assert done.returncode == 0, done.stderr
    for name in ("results0.json", "results1.json"):
        plain = json.loads((tmp_path / name).read_text())
        assert json.loads((training / name).read_text()) == plain
        assert plain["collectives"] > 20


def test_the_collectives_of_ddp_and_fsdp_are_nodes_at_the_user_s_lines(training):
    graph = tensortrace.load(training / FILES[1]).graph
    nodes = [node for _, node in graph.nodes(data=True) if node.get("role") == "collective"]
    found = [(node["name"], node["line"]) for node in nodes]
    forward, backward = line_of("training.py", "loss = model("), line_of("training.py", "loss.backward()")
    assert found[0] == ("ddp_verify_parameters", line_of("training.py", "replicated = "))
    assert found.count(("ddp_all_reduce_gradients", backward)) == 3
    assert found.count(("all_gather_into_tensor", forward)) == 6
    assert found.count(("reduce_scatter_tensor", backward)) == 6


def test_correct_training_gets_no_finding(training):
    shown = show(training, *FILES).stdout
    assert shown.count("0 findings") == 2
    assert shown.splitlines()[-1].startswith("The ranks agree in dtype and shape at ")


def test_a_rank_that_gloo_aborts_writes_its_file_and_show_names_the_origin(tmp_path, training):
    done = traced(tmp_path, "double_metric.py")
    assert "(SIGABRT)" in done.stderr
    shown = show(tmp_path, *FILES).stdout
    assert "ended by SIGABRT" in shown
    assert "tensortrace (rank 1): float64 met float32 across ranks in all_reduce" in shown
    assert "On rank 1: float64 entered from a NumPy array" in shown
    assert f"double_metric.py:{line_of('double_metric.py', 'from_numpy')}\n" in shown
    assert "collective 2 of its group" in shown
    assert "add .float() to the new tensor" in shown, "all_reduce(total.float()) would reduce a copy"

    mixed = show(tmp_path, FILES[0], training / FILES[1])
    assert mixed.returncode == 2
    assert "come from different programs ('double_metric.py' and 'training.py')" in mixed.stderr


def test_ranks_that_torchrun_terminates_write_their_files(tmp_path):
    done = traced(tmp_path, "stranded.py", ranks=3)
    assert "tensortrace (rank 1): " in done.stderr
    # The summary of torchrun 2.9 leaves out the ranks that it terminated itself.
    assert ("closing signal SIGTERM" if torch.__version__ < "2.10" else "(SIGTERM)") in done.stderr
    assert (tmp_path / "left by itself").exists()
    reports = [
        json.loads((tmp_path / f"report.rank{rank}.json").read_text())["findings"] for rank in range(3)
    ]
    assert [len(findings) for findings in reports] == [0, 1, 0]
    assert reports[1][0]["origin"]["line"] == line_of("stranded.py", "weights = ")
    shown = show(tmp_path, *FILES, "run.rank2.ttrace.json").stdout
    assert shown.splitlines()[0].endswith("ended by SIGTERM")
    assert "called by rank 0 and never by rank 2, while recording:\n  all_reduce  stranded.py:" in shown


def test_a_missing_repeated_or_absent_file_gets_a_clear_message(training, tmp_path):
    assert "Missing: rank 0 of 2." in show(training, FILES[1]).stdout
    copy = shutil.copy(training / FILES[1], tmp_path)
    assert "are both rank 1" in show(training, FILES[1], copy).stderr
    assert "there is no file run.rank2.ttrace.json" in show(training, "run.rank2.ttrace.json").stderr
