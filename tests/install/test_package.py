import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def output_of(*command, **options):
    run = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert run.returncode == 0, run.stdout + run.stderr
    return run.stdout


def built_wheel(folder):
    output_of(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    """A repository of the files that git tracks, so that nothing ignored can help."""
    if not (shutil.which("git") and (ROOT / ".git").exists()):
        pytest.skip("this is not a git checkout")
    output_of("git", "clone", "--quiet", ROOT, folder)
    return f"git+{folder.as_uri()}"


@pytest.mark.parametrize(("source", "has_compiler"), [(built_wheel, True), (git_url, False)])
def test_demo_runs_when_installed_outside_the_checkout(tmp_path, monkeypatch, source, has_compiler):
    if not has_compiler:
        monkeypatch.setenv("CC", str(tmp_path / "no-compiler"))
    elif not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    site = tmp_path / "site-packages"
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--no-index"]
    output_of(*pip, "--target", site, source(tmp_path / "source"))
    options = {"cwd": tmp_path, "env": {**os.environ, "PYTHONPATH": str(site)}}
    where = output_of(sys.executable, "-c", "import tensortrace; print(tensortrace.__file__)", **options)
    assert where.startswith(str(site))
    assert list(site.glob("share/jupyter/labextensions/*/package.json"))
    built = {path.suffix for path in site.rglob("common_case.*")} - {".c"}
    assert bool(built) == has_compiler
    demo = output_of(sys.executable, site / "bin" / "tensortrace", "demo", **options)
    assert "Sample 731 of Tiles" in demo
    assert "key_padding_mask=is_padding.T)" in demo
    assert 'register_buffer("future"' in demo
    shown = re.search(r"```text\n(tensortrace: .*?)```", (ROOT / "README.md").read_text(), re.S)
    assert shown[1] in demo, "the README must show a finding just as the demo prints it"


def test_import_loads_no_heavy_library():
    check = (
        "import sys, tensortrace; print([m for m in ('torch', 'networkx', 'matplotlib') if m in sys.modules])"
    )
    assert output_of(sys.executable, "-c", check).strip() == "[]"
