"""Source is parsed only where somebody asks, so a finding costs the same in a project of any size."""

import ast
import importlib
import pickle
import sys

import pytest
import torch
from capture.recording.graphs import node_of

import tensortrace
from tensortrace.lineage.records import Site, SizeRead
from tensortrace.syntax import files


@pytest.fixture
def module_from(tmp_path, monkeypatch):
    def load(text):
        name = f"{tmp_path.name}_{len(list(tmp_path.glob('*.py')))}"
        (tmp_path / f"{name}.py").write_text(f"import torch  # {name}\n{text}")
        importlib.invalidate_caches()
        module = importlib.import_module(name)
        del sys.modules[name]
        return module

    monkeypatch.syspath_prepend(tmp_path)
    return load


@pytest.fixture
def parsed(monkeypatch):
    """The number of nodes in each piece of source that is parsed."""
    sizes, parse = [], files.parse_quietly

    def parse_and_count(text):
        tree = parse(text)
        sizes.append(len(list(ast.walk(tree))) if tree else 0)
        return tree

    monkeypatch.setattr(files, "parse_quietly", parse_and_count)
    return sizes


STEP = "def step(x):\n    y = x.to(torch.float16).to(torch.float32)\n    return y\n"
BODY = "    y = torch.ones(1)\n    return y\n"
UNUSED = "def unused(a, b):\n    return [a * b, a - b]\n"


def test_an_explanation_parses_no_more_in_a_larger_project(module_from, parsed):
    def explain(modules, functions):
        # The file that a fix is for is parsed whole.
        parts = [module_from(f"{STEP}def make():\n{BODY}")]
        parts += [module_from(UNUSED * functions + STEP) for _ in range(modules)]
        parsed.clear()
        with pytest.raises(RuntimeError), tensortrace.rehearse_cuda(), tensortrace.trace() as trace:
            for part in parts:
                part.step(torch.ones(2))
            torch.ones(2, device="cuda") + parts[0].make()
        assert trace.findings[0].kind == "device"
        return sum(parsed)

    explain(1, 1)  # This file is parsed once.
    assert 0 < explain(50, 100) == explain(2, 1)


def test_a_graph_parses_each_file_once(module_from, parsed):
    parts = [module_from(STEP + STEP.replace("step", "again")) for _ in range(50)]
    with tensortrace.trace() as trace:
        for name in ("step", "again"):
            for part in parts:
                getattr(part, name)(torch.ones(2))
    assert [name for _, name in trace.graph.nodes(data="name")].count("y") == 100
    assert len(parsed) <= 3 * 50 + 2


LAYOUTS = {
    "decorated": f"@torch.no_grad(\n)\n# note\n@torch.no_grad()\ndef make(\n):\n# note\n{BODY}",
    "a string at the margin": f'def make():\n    """\nText\n"""\n{BODY}',
    "code in a string": f'TEXT = """\ndef other():\n    pass"""\ndef make():\n{BODY}',
    "an argument at the margin": "def make():\n    y = torch.ones(\n1)\n    return y",
    "under a condition": f"if True:\n  def make():\n{BODY}else:\n  pass\n",
    "a method": f"class A:\n  def make(self):\n    é = 1;{BODY}make = A().make\n",
}


@pytest.mark.parametrize("text", LAYOUTS.values(), ids=LAYOUTS)
def test_names_are_found_whatever_the_layout(module_from, text):
    module = module_from(text)
    with tensortrace.trace() as trace:
        made = module.make()
    assert node_of(trace, made)[0]["name"] == "y"


def test_a_site_that_was_never_read_pickles_as_a_plain_one():
    with tensortrace.trace() as trace:
        x = torch.ones(1)
    (op,) = trace._history().in_order()
    copy = pickle.loads(pickle.dumps(op.site))
    assert (type(copy), copy.target, x.dim()) == (Site, "x", 1)
    assert copy == op.site and op.site == copy and hash(copy) == hash(op.site)


SIZES = """
def make(x, wide):
    batch, steps = x.shape
    if wide:
        steps = len(x)
    else:
        return torch.ones(batch, steps)
"""


def test_a_size_comes_from_the_assignment_that_can_reach_the_call(module_from):
    module = module_from(SIZES)
    with tensortrace.trace() as trace:
        module.make(torch.ones(2, 3), wide=False)
    assert list(trace._history().in_order())[-1].site.sizes == (SizeRead("x", 0), SizeRead("x", 1))


@pytest.mark.parametrize(
    ("line", "is_warned"),
    [("# isnan", True), ("'x != x'", True), ("missing = math.isnan", False), ("missing = y != y", False)],
)
def test_only_code_that_tests_for_nan_silences_its_warning(module_from, line, is_warned):
    module = module_from(f"import math\ny = 0\n{line}\ndef show(x):\n    return x.log().item()\n")
    with tensortrace.trace() as trace:
        module.show(torch.tensor(-1.0, requires_grad=True))
    assert bool(trace.findings) == is_warned
