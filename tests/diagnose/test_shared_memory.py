"""A value that reaches a tensor through its base or another view."""

import random

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

import tensortrace
from tensortrace.lineage.findings import blamed_lines
from tensortrace.lineage.shared_memory import SharedMemory

NAN = float("nan")


def blamed(recording):
    """Whether the origin is stated, and the blamed lines."""
    (finding,) = recording.findings
    return finding.origin is not None, [line.source for line in blamed_lines(finding)]


def through_sibling(base):
    base[1][0] = 255


def through_base(base):
    base[1, 0] = 255


def through_data(base):
    base.data.t()[0, 1] = 255


def shifted(base):
    base.add_(3)


def copied(base):
    marks = torch.full((2,), 255)
    base[:2, 0] = marks
    return marks


@pytest.mark.parametrize(
    ("write", "origin"),
    [
        (through_sibling, "base[1][0] = 255"),
        (through_base, "base[1, 0] = 255"),
        (through_data, "base.data.t()[0, 1] = 255"),
        (shifted, "base.add_(3)"),
        (copied, "marks = torch.full((2,), 255)"),
    ],
)
def test_a_label_is_traced_to_the_write(failing, write, origin):
    with failing(IndexError) as recording:
        base = torch.arange(120).view(40, 3).remainder(2)
        labels = base[:, 0]
        _kept = write(base)
        base[2, 0] = 1
        functional.cross_entropy(torch.randn(40, 3), labels)
    assert blamed(recording)[1][0] == origin
    assert blamed(recording)[0] or write is shifted  # There, the scores may as well have too few classes.


def test_writes_that_miss_the_view_or_are_harmless_are_not_blamed(failing):
    with failing(IndexError) as recording:
        base = torch.tensor([[0, 1], [255, 1], [1, 1]])
        labels = base[:, 0]
        base[0, 1] = 255
        base[2, 0] = 0
        base[:, 1].add_(1)
        functional.cross_entropy(torch.randn(3, 3), labels)
    assert blamed(recording) == (True, ["base = torch.tensor([[0, 1], [255, 1], [1, 1]])"])


def test_a_write_through_a_view_is_not_blamed_for_the_rest_of_its_base(failing):
    with failing(IndexError) as recording:
        labels = torch.tensor([0, 255, 1, 1])
        last = labels[2:]
        last.add_(1)
        functional.cross_entropy(torch.randn(4, 3), labels)
    assert blamed(recording) == (True, ["labels = torch.tensor([0, 255, 1, 1])"])


def test_a_write_that_may_have_missed_the_view_is_a_suspect(failing):
    with failing(IndexError) as recording:
        base = torch.tensor([[0, 1], [2, 1], [1, 1]])
        labels = base[:, 0]
        base[base == 2] = 255
        functional.cross_entropy(torch.randn(3, 3), labels)
    is_stated, lines = blamed(recording)
    assert not is_stated
    assert {"base[base == 2] = 255", "base = torch.tensor([[0, 1], [2, 1], [1, 1]])"} <= set(lines)


def array_of_tensor():
    labels = torch.zeros(3, dtype=torch.long)
    array = labels.detach().numpy()
    array[2] = 255
    return labels


def array_without_a_name():
    labels = torch.zeros(3, dtype=torch.long)
    np.asarray(labels)[1:].fill(255)
    return labels


def tensor_of_array():
    array = np.zeros(3, dtype=np.int64)
    labels = torch.from_numpy(array)
    array += 255
    return labels


@pytest.mark.parametrize(
    ("make", "write"),
    [
        (array_of_tensor, "array[2] = 255"),
        (array_without_a_name, "np.asarray(labels)[1:].fill(255)"),
        (tensor_of_array, "array += 255"),
    ],
)
def test_a_write_through_numpy_is_a_suspect(failing, make, write):
    with failing(IndexError) as recording:
        functional.cross_entropy(torch.randn(3, 3), make())
    is_stated, lines = blamed(recording)
    assert not is_stated
    assert write in lines


def test_an_array_that_is_filled_first_or_only_read_leaves_the_origin(failing):
    with failing(IndexError) as recording:
        array = np.zeros(3, dtype=np.int64)
        array[1] = 255
        labels = torch.from_numpy(array)
        _first = labels.numpy()[0]
        functional.cross_entropy(torch.randn(3, 3), labels)
        array[1] = 0
    assert blamed(recording) == (True, ["labels = torch.from_numpy(array)"])


def train(rows):
    model = nn.Linear(3, 1)
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    for _ in range(3):
        optimizer.zero_grad()
        loss = model(rows()).sum()
        loss.backward()
        optimizer.step()


@pytest.mark.parametrize("make", [lambda: torch.ones(4, 6), lambda: torch.from_numpy(np.ones((4, 6), "f"))])
@pytest.mark.parametrize("is_kept", [True, False], ids=["living view", "dead view"])
def test_a_nan_is_traced_to_the_write(make, is_kept):
    def rows():
        base = make()
        x = base[:, :3]
        base[1, 0] = NAN
        kept.append(x if is_kept else None)
        return x * 2

    kept = []
    with tensortrace.trace() as recording:
        train(rows)
    assert blamed(recording) == (True, ["base[1, 0] = NAN"])


def test_a_nan_that_is_written_beside_the_view_is_not_blamed():
    with tensortrace.trace() as recording:
        base = torch.tensor([[1.0, NAN, 1.0, 1.0]])
        x = base[:, :3]
        base[0, 3] = NAN
        train(lambda: x)
    assert blamed(recording) == (True, ["base = torch.tensor([[1.0, NAN, 1.0, 1.0]])"])


def test_a_nan_that_is_written_after_the_view_was_read_is_not_blamed():
    def rows():
        x = base[:, :3]
        logs = (x - 2).log()
        base[0, 0] = NAN
        kept.append(x)
        return logs

    kept = []
    with tensortrace.trace() as recording:
        base = torch.ones(4, 6)
        train(rows)
    assert blamed(recording) == (True, ["logs = (x - 2).log()"])


def test_a_nan_is_found_behind_more_writes_than_are_read():
    with tensortrace.trace() as recording:
        base = torch.from_numpy(np.ones((4, 6), "f"))
        x = base[:, :3]
        base[1, 0] = NAN
        for _ in range(300):
            base[2, 5] = 2.0
        train(lambda: x)
    assert blamed(recording) == (True, ["base[1, 0] = NAN"])


def test_a_refused_nan_is_traced_to_the_write(failing):
    with failing(ValueError) as recording:
        base = torch.tensor([[1.0, 2.0], [3.0, 4.0]])
        means = base[0]
        base[:, 1] = NAN
        torch.distributions.Normal(means, 1.0, validate_args=True)  # Importing Dynamo turns the default off.
    assert blamed(recording) == (True, ["base[:, 1] = NAN"])


VIEWS = [
    lambda x: x[1:],
    lambda x: x[..., ::2],
    lambda x: x[None, 0],
    lambda x: x.transpose(0, -1),
    lambda x: x.permute(*reversed(range(x.dim()))),
    lambda x: x.reshape(-1),
    lambda x: x.contiguous(),
    lambda x: x.chunk(2, dim=-1)[-1],
    lambda x: x.unsqueeze(1).unbind(0)[-1],
    lambda x: x.narrow(0, -1, 1),
    lambda x: x.unsqueeze(-1).select(0, 0),
    lambda x: x.detach(),
    lambda x: x.data,
    lambda x: x[[0]],
    lambda x: x.clone(),
]


def test_the_reach_of_a_write_is_what_pytorch_changes():
    rng, told = random.Random(0), []

    def view_of(tensor):
        for view in rng.choices(VIEWS, k=rng.randrange(4)):
            tensor = view(tensor) if view(tensor).numel() else tensor
        return tensor

    for _ in range(400):
        with tensortrace.trace() as recording:
            base = torch.zeros(4, 3, 4)
            read, written = view_of(base), view_of(base)
            recorder = recording._session.recorder
            version = recorder.tensors.version(read)
            written.add_(1) if rng.random() < 0.5 else written.__setitem__(0, 1)
            writes = SharedMemory(recorder.operations()).writes(version)
        told.append(writes[0].reach if writes else "none")
        assert told[-1] == ("all" if read.all() else "some" if read.any() else "none")
    assert set(told) == {"all", "some", "none"}


@pytest.mark.parametrize("is_written", [True, False])
def test_a_write_that_was_folded_away_leaves_the_tensors_line_a_suspect(failing, is_written):
    with failing(IndexError, max_operations=1000) as recording:
        labels = torch.tensor([0, 1, 2, 1, 0, 2 if is_written else 255]).view(-1)
        if is_written:
            labels._base.view(2, 3)[1][2] = 255
        count = torch.zeros(1)
        for _ in range(3000):
            count = count + 1
        torch.nn.functional.cross_entropy(torch.rand(6, 3), labels)
    (finding,) = recording.findings
    assert (finding.origin is None) == is_written
    assert ("written to since" in finding.text) == is_written
