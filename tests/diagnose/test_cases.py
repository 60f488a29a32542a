import re
from pathlib import Path
from typing import get_args

import pytest
import torch
from scoring import case_files, read_case

from tensortrace.lineage.findings import Kind

CASES = case_files()
DOCS = Path(__file__).parents[2] / "docs"
MANUAL = "".join((DOCS / f"{page}.md").read_text() for page in ("findings", "warnings"))
EXAMPLES = dict(re.findall(r"\(\.\./tests/cases/\w+/(\w+\.py)\):\n\n```text\n(.*?)```", MANUAL, re.S))
NEED_SAVED_TENSORS = ("mem_predictions_kept_with_graph", "validation_inside_a_function")


@pytest.mark.parametrize("case", CASES, ids=lambda path: path.stem)
def test_case_gets_its_answer_and_any_sure_edit_repairs_it(runner, case):
    labels = read_case(case)
    if missing := labels.missing_libraries():
        pytest.skip(f"needs {', '.join(missing)}")
    if case.stem in NEED_SAVED_TENSORS and torch.__version__ < "2.10":
        pytest.skip("this torch does not show what a graph has saved")
    result, why, _, output = runner.judge(labels, "--fix")
    assert result == labels.expected, f"{why}\n{output}"
    for line in EXAMPLES.get(case.name, "").splitlines():
        # The operators on a path depend on the PyTorch release.
        assert line in output or line.startswith("  Path:"), "the manual is out of date"
    if runner.program_after != labels.program:
        result, why, _, output = runner.judge_repair(labels, runner.program_after)
        assert result == "repaired", f"{why}\n{runner.program_after}\n{output}"


def test_every_kind_of_finding_has_an_example_in_the_docs():
    kinds = {read_case(case).kinds[0] for case in CASES if case.name in EXAMPLES}
    assert kinds == set(get_args(Kind))
