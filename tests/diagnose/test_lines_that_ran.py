"""A line that is read from the source is the origin only if no other can have run in its place."""

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset

from tensortrace.lineage.findings import blamed_lines

WIDE, NARROW = "row = np.zeros(3)", "row = np.zeros(3, dtype=np.float32)"


class Eight(Dataset):
    def __init__(self, is_raw=False):
        self.is_raw, self.transform = is_raw, None

    def __len__(self):
        return 8


class TwoReturns(Eight):
    def __getitem__(self, index):
        if index == 5:
            row = np.zeros(3)
            return row  # noqa: RET504
        row = np.zeros(3, dtype=np.float32)
        return row  # noqa: RET504


class TwoAssignments(Eight):
    def __getitem__(self, index):
        if index == 5:  # noqa: SIM108
            row = np.zeros(3)
        else:
            row = np.zeros(3, dtype=np.float32)
        return row


class BySetting(Eight):
    def __getitem__(self, index):
        if self.is_raw:
            row = np.zeros(3)
            if self.transform is not None:
                row = self.transform(row)
            return row
        return np.zeros(3, dtype=np.float32)


class Unbatchable(Eight):
    def __getitem__(self, index):
        if index < 8:
            return {"row": object()}
        return {"row": 1.0}


def answer(recording):
    (finding,) = [finding for finding in recording.findings if finding.severity == "error"]
    return finding.origin is not None, [line.source for line in blamed_lines(finding)]


@pytest.mark.parametrize("size", [1, 4])
@pytest.mark.parametrize(
    ("dataset", "expected"),
    [
        (TwoReturns(), (False, [WIDE, NARROW])),
        (TwoAssignments(), (False, [WIDE, NARROW])),
        (BySetting(is_raw=True), (True, [WIDE])),
    ],
    ids=["returns", "assignments", "setting"],
)
def test_the_line_of_an_array(failing, dataset, expected, size):
    with failing(RuntimeError) as recording:
        for batch in DataLoader(dataset, size):
            nn.Linear(3, 1)(batch)
    assert answer(recording) == expected


def test_the_line_of_what_cannot_be_batched(failing):
    with failing(TypeError) as recording:
        list(DataLoader(Unbatchable(), 4))
    is_stated, lines = answer(recording)
    assert (is_stated, set(lines)) == (False, {'return {"row": object()}', 'return {"row": 1.0}'})


class Doubled(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        return x * 2

    @staticmethod
    def backward(context, gradient):
        if gradient.dim() == 1:
            return gradient * 2
        return gradient[0, :2] * 2


def test_the_returns_of_a_custom_backward_are_suspects(failing):
    with failing(RuntimeError) as recording:
        Doubled.apply(torch.ones(4, 3, requires_grad=True)).sum().backward()
    is_stated, lines = answer(recording)
    assert (is_stated, set(lines)) == (False, {"return gradient * 2", "return gradient[0, :2] * 2"})
