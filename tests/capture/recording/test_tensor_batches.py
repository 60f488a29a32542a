"""A repeated batch of a TensorDataset is recorded briefly, and no finding is the worse for it."""

from contextlib import nullcontext, suppress

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from capture.transparency.outcomes import assert_unchanged, names
from torch import nn
from torch.utils.data import DataLoader, Subset, TensorDataset, default_collate, random_split

import tensortrace
from tensortrace.capture.dataloader.tensor_batches import TensorBatches


def table():
    return torch.rand(40, 3), torch.arange(40) % 4


class Doubled(TensorDataset):
    def __getitem__(self, index):
        return tuple(tensor[index] * 2 for tensor in self.tensors)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda data: data,
        lambda data: random_split(data, [40])[0],
        lambda data: Subset(Subset(data, np.arange(40)[::-1]), range(40)),
    ],
    ids=["bare", "split", "nested"],
)
def test_only_the_first_batch_is_recorded_in_full(wrap):
    graph = assert_unchanged(lambda: list(DataLoader(wrap(TensorDataset(*table())), 10, shuffle=True))).graph
    assert [names(graph).count(name) for name in ("getitem", "stack", "collate")] == [2 * (10 + 3), 8, 8]


@pytest.mark.parametrize(
    "loader",
    [
        lambda x, y: DataLoader(Doubled(x, y), 10),
        lambda x, y: DataLoader(TensorDataset(x.requires_grad_(), y), 10),
        lambda x, y: DataLoader(TensorDataset(x, y), 10, collate_fn=lambda rows: default_collate(rows)),
    ],
    ids=["own __getitem__", "requires grad", "own collate"],
)
def test_anything_else_is_recorded_in_full(loader):
    with tensortrace.trace() as trace:
        list(loader(*table()))
    assert names(trace.graph).count("getitem") == 2 * 40


@pytest.mark.parametrize("workers", [0, 1])
@pytest.mark.parametrize("listed", [torch.Tensor.tolist, torch.clone])
def test_a_batch_knows_its_rows_and_their_source(workers, listed):
    with tensortrace.trace() as trace:
        numbers = torch.arange(40.0)
        part = Subset(TensorDataset(numbers), listed(torch.randperm(40)))
        *_, (last,) = DataLoader(part, 9, shuffle=True, num_workers=workers)
    lineage = trace.lineage(last)
    assert names(lineage) == ["arange", "getitem", "stack", "collate"]
    assert [rows for _, rows in lineage.nodes(data="indices") if rows] == [tuple(last.tolist())]


def bad_label():
    x, y = table()
    y[27] = 4
    return TensorDataset(x, y), 10, lambda scores, y, step: F.cross_entropy(scores, y)


def nan_in_a_row():
    x = np.ones((40, 3), "float32")
    x[27, 1] = np.nan
    return (
        TensorDataset(torch.from_numpy(x), table()[1]),
        10,
        lambda scores, y, step: F.cross_entropy(scores, y),
    )


def short_last_batch():
    return TensorDataset(*table()), 12, lambda scores, y, step: (scores + torch.zeros(12, 4)).sum()


def last_batch_of_one():
    return TensorDataset(*table()), 13, lambda scores, y, step: nn.BatchNorm1d(4)(scores).sum()


def dtype_met_late():
    x, y = table()
    y = y.double()
    return TensorDataset(x, y), 10, lambda scores, y, step: (y @ scores if step == 2 else scores).sum()


def device_met_late():
    return TensorDataset(*table()), 10, lambda scores, y, step: (y @ y.cuda() if step == 2 else scores).sum()


def sampled_beyond_the_end():
    return Subset(TensorDataset(*table()), range(50)), 10, lambda scores, y, step: scores.sum()


def findings_of(fault):
    torch.manual_seed(0)
    rehearsal = tensortrace.rehearse_cuda() if fault is device_met_late else nullcontext()
    with rehearsal, suppress(RuntimeError, IndexError, ValueError), tensortrace.trace() as trace:
        (dataset, size, loss_of), model = fault(), nn.Linear(3, 4)
        optimizer = torch.optim.SGD(model.parameters(), 0.1)
        for step, (x, y) in enumerate(DataLoader(dataset, size)):
            loss_of(model(x), y, step).backward()
            optimizer.step()
    # The path of a NaN lists the tensors known to hold it, and only a full record has the bad row itself.
    return [finding.text.replace("indexing > collate", "collate") for finding in trace.findings]


@pytest.mark.parametrize(
    "fault",
    [
        bad_label,
        nan_in_a_row,
        short_last_batch,
        last_batch_of_one,
        dtype_met_late,
        device_met_late,
        sampled_beyond_the_end,
    ],
)
def test_a_fault_in_a_later_batch_reads_as_if_all_were_recorded(monkeypatch, fault):
    brief = findings_of(fault)
    monkeypatch.setattr(TensorBatches, "learn", lambda *_: None)
    assert brief == findings_of(fault)
    assert brief
