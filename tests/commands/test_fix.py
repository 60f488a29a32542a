"""``tensortrace run --fix``: what it writes, and what it leaves alone."""

import codecs
import json
import os
import subprocess
import sys
import time
from contextlib import suppress

import pytest

import tensortrace
from tensortrace.commands.run_fix import apply_edits
from tensortrace.lineage.findings import Edit, Finding
from tensortrace.lineage.records import Location

FAULT = """\
import numpy as np
import torch

x = torch.from_numpy(np.ones((2, 3)))  # größe
torch.nn.Linear(3, 1)(x)
"""
MENDED = FAULT.replace("(2, 3)))", "(2, 3))).float()")


def run(*arguments, folder, **variables):
    command = [sys.executable, "-m", "tensortrace", "run", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, env=os.environ | variables)


def finding(*edits):
    return Finding("dtype", "error", "a fault", edits=edits)


def edit(path, line, old, new, condition=""):
    return Edit(Location(str(path), line), old, new, condition)


def applied(*findings):
    return apply_edits(findings, time.time() + 1)


def test_nothing_is_written_without_the_flag_and_the_report_and_the_trace_have_the_edit(tmp_path):
    (tmp_path / "job.py").write_text(FAULT)
    run("--report", "r.json", "--export", "t.ttrace.json", "job.py", folder=tmp_path)
    assert (tmp_path / "job.py").read_text() == FAULT
    old, new = (text.splitlines()[3] for text in (FAULT, MENDED))
    span = {"file": str(tmp_path / "job.py"), "line": 4, "last_line": 4}
    (reported,) = json.loads((tmp_path / "r.json").read_text())["findings"]
    assert reported["edits"] == [{**span, "old": old, "new": new, "condition": ""}]
    (saved,) = tensortrace.load(tmp_path / "t.ttrace.json").findings[0].edits
    assert (saved.location.line, saved.old, saved.new) == (4, old, new)


def test_fix_keeps_encoding_line_ends_and_mode_and_prints_the_diff(tmp_path):
    def as_saved(text):
        return f"# coding: latin-1\n{text}".replace("\n", "\r\n").encode("latin-1")

    (job := tmp_path / "job.py").write_bytes(as_saved(FAULT))
    job.chmod(0o750)
    done = run("--fix", "job.py", folder=tmp_path)
    assert (job.read_bytes(), job.stat().st_mode & 0o777, done.returncode) == (as_saved(MENDED), 0o750, 1)
    assert f"edited {job}\n  job.py:5\n    - x = " in done.stderr


def test_file_that_changed_during_the_run_is_left_alone(tmp_path):
    program = FAULT.replace("\n\n", "\nprint('# more', file=open(__file__, 'a'), flush=True)\n")
    (tmp_path / "job.py").write_text(program)
    assert "job.py changed during the run" in run("--fix", "job.py", folder=tmp_path).stderr
    assert (tmp_path / "job.py").read_text() == program + "# more\n"


def test_only_rank_0_writes(tmp_path):
    (tmp_path / "job.py").write_text(FAULT)
    assert "only rank 0 writes" in run("--fix", "job.py", folder=tmp_path, RANK="1", WORLD_SIZE="2").stderr
    assert (tmp_path / "job.py").read_text() == FAULT


@pytest.mark.parametrize("start", [b"", codecs.BOM_UTF8])
@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize("last", [True, False])
def test_new_lines_end_as_the_files_do(tmp_path, start, end, last):
    (job := tmp_path / "job.py").write_bytes(start + end.join([b"a = 1", b"if a:", b"\tb = 2"]) + end * last)
    applied(finding(edit(job, 1, "a = 1", "a = 2"), edit(job, 3, "\tb = 2", "\tb = 2\n\tc = 'é'")))
    assert (
        job.read_bytes()
        == start + end.join([b"a = 2", b"if a:", b"\tb = 2", "\tc = 'é'".encode()]) + end * last
    )


def test_link_stays_a_link(tmp_path):
    (tmp_path / "real.py").write_text("a = 1\n")
    (link := tmp_path / "job.py").symlink_to("real.py")
    applied(finding(edit(link, 1, "a = 1", "a = 2")))
    assert (link.is_symlink(), link.read_text()) == (True, "a = 2\n")


def test_file_keeps_its_owner_group_hard_links_and_extended_attributes(tmp_path):
    def state():
        status = job.stat()
        attributes = {name: os.getxattr(job, name) for name in getattr(os, "listxattr", lambda _: [])(job)}
        return status.st_ino, status.st_uid, status.st_gid, status.st_nlink, status.st_mode, attributes

    (job := tmp_path / "job.py").write_text("a = 1000\n")
    (twin := tmp_path / "twin.py").hardlink_to(job)
    with suppress(OSError, AttributeError):
        os.setxattr(job, "user.note", b"kept")
    with suppress(OSError, AttributeError):
        os.chown(job, 1234, 1234)
    before = state()
    applied(finding(edit(job, 1, "a = 1000", "a = 2")))
    assert (state(), twin.read_text(), set(tmp_path.iterdir())) == (before, "a = 2\n", {job, twin})


@pytest.mark.parametrize("room", [3, 20], ids=["for no copy", "for the copies and the first file"])
def test_write_that_fails_halfway_leaves_every_file_as_it_was(tmp_path, room):
    resource = pytest.importorskip("resource")
    (first := tmp_path / "first.py").write_text("a = 1\n")
    (second := tmp_path / "second.py").write_text("b = 1\n")
    fix = finding(edit(first, 1, "a = 1", "a = 2"), edit(second, 1, "b = 1", f"b = {'2' * 100}"))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        said = applied(fix)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert said.endswith("File too large. Nothing was changed.")
    assert {path: path.read_text() for path in tmp_path.iterdir()} == {first: "a = 1\n", second: "b = 1\n"}


@pytest.mark.parametrize(
    ("name", "mode", "old", "new", "reason"),
    [
        ("site-packages/lib.py", 0o644, "b = 1", "b = 2", "belongs to an installed package"),
        ("other.py", 0o444, "b = 1", "b = 2", "is read-only"),
        ("other.py", 0o644, "b = 0", "b = 2", "no longer what ran"),
        ("other.py", 0o644, "b = 1", "b = (", "would no longer compile"),
    ],
)
def test_refused_edit_holds_back_the_rest_of_its_fix(tmp_path, name, mode, old, new, reason):
    (job := tmp_path / "job.py").write_text("a = 1\n")
    (other := tmp_path / name).parent.mkdir(exist_ok=True)
    other.write_text("b = 1\n")
    other.chmod(mode)
    assert reason in applied(finding(edit(job, 1, "a = 1", "a = 2"), edit(other, 1, old, new)))
    assert (job.read_text(), other.read_text()) == ("a = 1\n", "b = 1\n")


def test_of_two_fixes_on_one_line_the_first_is_written_and_a_repeated_one_once(tmp_path):
    (job := tmp_path / "job.py").write_text("a = 1\n")
    first, second = (finding(edit(job, 1, "a = 1", new)) for new in ("a = 2", "a = 3"))
    assert applied(first, first, second).count("another fix changes the same line") == 1
    assert job.read_text() == "a = 2\n"


def test_choice_is_never_written(tmp_path):
    (job := tmp_path / "job.py").write_text("a = 1\n")
    assert "was not applied" in applied(finding(edit(job, 1, "a = 1", "a = 2", "two is meant")))
    assert job.read_text() == "a = 1\n"
