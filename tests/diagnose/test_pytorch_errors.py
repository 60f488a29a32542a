"""PyTorch's own error inputs, and samples with one operand spoilt, must never trip the rules."""

import contextlib
import os
import random
import warnings

import pytest
import torch
from torch_samples import op_db

import tensortrace
from tensortrace.render.text import MOST_LINES

SHARE = float(os.environ.get("TENSORTRACE_OPERATOR_SHARE", "0.15"))
OPERATORS = [info for info in op_db if random.Random(info.name).random() < SHARE and "cpu" not in info.name]
SPOILERS = {
    "double": lambda x: x.double(),
    "bool": lambda x: x.bool(),
    "longer": lambda x: torch.cat([x, x, x], -1),
    "empty": lambda x: x[..., :0],
    "deeper": lambda x: x[..., None],
    "scalar": lambda x: x.sum(),
}


def findings_of(info, make_input, sample):
    recording = tensortrace.trace()
    with warnings.catch_warnings(action="ignore"):
        try:
            with recording:
                info.op(make_input(sample.input), *sample.args, **sample.kwargs)
        except Exception as error:
            assert "internal error in tensortrace" not in str(error), info.name
    return recording.findings


@pytest.mark.parametrize("part", range(4))
def test_rules_give_short_findings_or_none(part):
    findings = []
    for info in OPERATORS[part::4]:
        for case in info.error_inputs("cpu") if info.error_inputs_func else ():
            findings += findings_of(info, lambda given: given, case.sample_input)
        if info.supports_dtype(torch.float32, "cpu"):
            with contextlib.suppress(StopIteration):
                sample = next(
                    s for s in info.sample_inputs("cpu", torch.float32) if getattr(s.input, "ndim", 0) > 1
                )
                for spoil in SPOILERS.values():
                    findings += findings_of(info, spoil, sample)
    assert {"dtype", "shape"} <= {finding.kind for finding in findings}
    for finding in findings:
        assert len(finding.text.splitlines()) <= MOST_LINES
        assert "None" not in (finding.title + finding.cause).replace("[..., None]", ""), finding.text
