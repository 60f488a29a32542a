"""Samples that are alike are described a column at a time, with the same result as one by one."""

import random
from collections import Counter, namedtuple

import numpy as np
import pytest
import torch
from torch.utils.data import ConcatDataset, DataLoader, Subset, TensorDataset

import tensortrace
from tensortrace.capture.dataloader import samples
from tensortrace.capture.recorder.dataset_indices import underlying, underlying_all

Pair = namedtuple("Pair", "left right")
FORMS = [
    lambda n: (torch.ones(2), n),
    lambda n: [torch.ones(n % 2 + 1), 0.5],
    lambda n: Pair(np.ones(3, "float32" if n != 3 else "float64"), np.int64(n)),
    lambda n: {"ids": list(range(n + 1)), "words": ["a", "b"], "text": "c", "pair": (1, [torch.ones(1), 2])},
    lambda n: [1, torch.ones(1), 2],
    lambda n: ([] if n == 2 else [1.0], "a"),
    lambda n: {"x": torch.ones(1) if n else 1},
]


def batches_of(loader):
    with tensortrace.trace() as trace:
        for _ in loader:
            pass
    ops = trace._history().in_order()
    return list({op.batch.number: op.batch for op in ops if op.role == "collate"}.values())


def described(batch):
    return {
        column.key: ([sample[:4] for sample in column.samples], dict(column.seen)) for column in batch.columns
    }


@pytest.mark.parametrize("form", FORMS)
def test_a_column_at_a_time_is_the_same_as_a_sample_at_a_time(form, monkeypatch):
    loader = DataLoader([form(n) for n in range(11)], 4, collate_fn=lambda rows: torch.ones(len(rows)))
    at_once = list(map(described, batches_of(loader)))
    monkeypatch.setattr(samples, "_find_alike", lambda *_: False)
    assert at_once == list(map(described, batches_of(loader)))
    assert len(at_once) == 3


def test_samples_keep_their_tensors_when_their_keys_change_order():
    rows = [{"a": torch.ones(2), "b": torch.ones(3)}, {"b": torch.ones(3), "a": torch.ones(2)}]
    shapes = [
        {column.key: column.samples[0].tensor.shape for column in batch.columns}
        for batch in batches_of(DataLoader(rows))
    ]
    assert shapes == [{'["a"]': (2,), '["b"]': (3,)}] * 2


def test_each_batch_has_the_count_of_the_samples_so_far():
    rows = [torch.ones(2, dtype=torch.float64 if n in (9, 20) else torch.float32) for n in range(23)]
    for batch in batches_of(DataLoader(rows, 4)):
        so_far = Counter(str(row.dtype).removeprefix("torch.") for row in rows[: 4 * batch.number + 4])
        assert {meta.dtype: count for meta, count in batch.columns[0].seen} == so_far


def test_indices_are_followed_together_as_they_are_one_by_one():
    parts = [TensorDataset(torch.ones(size)) for size in (5, 0, 7)]
    whole = ConcatDataset(parts)
    nested = ConcatDataset([parts[0], Subset(parts[2], [6, 1, 0, 2, 3, 4, 5])])
    for dataset in (whole, nested, Subset(whole, torch.randperm(12)), Subset(nested, np.arange(12)[::-1])):
        indices = random.Random(0).sample(range(12), 8)
        found = [underlying(dataset, index) for index in indices]
        assert underlying_all(dataset, indices) == ([f.name for f in found], [f.position for f in found])
