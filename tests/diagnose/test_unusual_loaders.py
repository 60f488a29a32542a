import functools
import threading
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from datasets_with_faults import Rows, Stream, as_list
from torch.utils.data import ConcatDataset, DataLoader, Dataset, IterableDataset, Subset, TensorDataset

import tensortrace
from tensortrace.capture.dataloader import samples, worker_process


def warning_of(batches):
    with tensortrace.trace() as recording:
        list(batches)
    (finding,) = recording.findings
    return " ".join(finding.text.split())


@pytest.mark.parametrize("make", [np.array, torch.tensor, tuple])
def test_indices_may_be_arrays(make):
    dataset = Subset(Rows(double=9), make(range(4, 12)))
    assert "Sample 9 of Rows" in warning_of(DataLoader(dataset, batch_sampler=[make(range(8))]))


def test_negative_index_into_a_concat_dataset():
    dataset = ConcatDataset([Rows(4), Rows(4, double=3)])
    assert "Sample 3 of Rows (datasets[1]" in warning_of(DataLoader(dataset, batch_sampler=[[0, 1, -1]]))


def test_no_index_is_named_when_getitems_drops_samples():
    class Filtered(Rows):
        def __getitems__(self, indices):
            return [self[index] for index in indices[1:]]

    text = warning_of(DataLoader(Filtered(4, double=2), 4))
    assert "One sample of Filtered" in text
    assert "None" not in text


def test_subset_with_its_own_lookup_is_not_seen_through():
    class Reversed(Subset):
        def __getitem__(self, index):
            return self.dataset[self.indices[-1 - index]]

        def __getitems__(self, indices):
            return [self[index] for index in indices]

    assert "Sample 3 of Reversed" in warning_of(DataLoader(Reversed(Rows(double=0), range(4)), 4))


def test_indices_of_the_users_own_class_are_not_read():
    calls = []

    class Lazy:
        def __len__(self):
            calls.append("len")
            return 4

        def __getitem__(self, index):
            calls.append(index)
            return index

    list(DataLoader(Subset(Rows(), Lazy()), 2))
    plain, calls = calls, []
    with tensortrace.trace():
        list(DataLoader(Subset(Rows(), Lazy()), 2))
    assert calls == plain


def test_iterator_that_began_before_the_trace_keeps_its_numbers(failing):
    rows, stream = iter(DataLoader(Rows(double=9), 4)), iter(DataLoader(Stream(), 4))
    next(rows), next(stream)
    assert "in batch 2" in warning_of(rows)
    with failing(RuntimeError) as recording:
        next(stream)
    assert "Sample 7 of the stream of Stream, in batch 1" in recording.findings[0].text


def test_workers_of_an_earlier_trace_get_no_history_from_this_one(failing):
    with tensortrace.trace():
        loader = DataLoader(
            TensorDataset(torch.ones(4, 2).double()), 4, num_workers=1, persistent_workers=True
        )
        list(loader)
    with failing(RuntimeError) as recording:
        for _ in range(4):
            torch.ones(4, 2).double()
        for (batch,) in loader:
            batch @ torch.ones(2)
    (finding,) = recording.findings
    assert finding.origin is None
    assert "not known" in finding.text


def test_threads_that_share_an_iterator_leave_its_collate_alone():
    entered, released = threading.Event(), threading.Event()

    class Overlapping(Rows):
        def __getitem__(self, index):
            if index:
                entered.set()
                released.wait()
            else:
                second.start()
                entered.wait()
            return index

    with tensortrace.trace():
        batches = iter(DataLoader(Overlapping(), 1, collate_fn=as_list))
        second = threading.Thread(target=next, args=(batches,))
        next(batches)
        released.set()
        second.join()
    assert batches._dataset_fetcher.collate_fn is as_list


def test_search_of_a_sample_is_bounded(monkeypatch):
    visits, collect = [], samples._collect
    monkeypatch.setattr(samples, "_collect", lambda *args: (visits.append(None), collect(*args)))
    sample = {"index": SimpleNamespace(paths=[None] * 100_000), "row": torch.ones(2)}
    assert [key for key, _ in samples.leaves(sample, 64)] == ['["row"]']
    assert len(visits) < 2000


def test_loader_inside_a_workers_dataset():
    class Batches(IterableDataset):
        def __iter__(self):
            yield from DataLoader(Rows(double=9), 4)

    assert "Sample 9 of Rows" in warning_of(
        DataLoader(Batches(), None, num_workers=1, multiprocessing_context="fork")
    )


def test_warning_survives_a_batch_that_overfills_the_workers_store(monkeypatch):
    class Truncating(Rows):
        def __getitem__(self, index):
            if index == 0:
                torch.zeros(2, dtype=torch.long)[0] = 0.5
            return super().__getitem__(index)

    monkeypatch.setattr(worker_process, "_WORKER_LIMIT", 100)
    assert "fractions were cut off" in warning_of(
        DataLoader(Truncating(200), 200, num_workers=1, multiprocessing_context="fork")
    )


def test_nonfinite_check_reaches_workers():
    class Roots(Rows):
        def __getitem__(self, index):
            return torch.tensor(index - 1.0).sqrt()

    with tensortrace.trace(), tensortrace.trace(check_nonfinite=True) as recording:
        list(DataLoader(Roots(4), 2, num_workers=1, multiprocessing_context="fork"))
    assert [finding.origin.source for finding in recording.findings] == [
        "return torch.tensor(index - 1.0).sqrt()"
    ]


def passing_on(method):
    @functools.wraps(method)
    def wrapper(*args):
        return method(*args)

    return wrapper


class Fallback(Rows):
    @passing_on
    def __getitem__(self, index):
        if index == self.double:
            return np.zeros(4)
        return np.ones(4, np.float32)


def test_rare_array_is_traced_to_the_special_return_of_a_decorated_method():
    with tensortrace.trace() as recording:
        list(DataLoader(Fallback(4, double=2), 4))
    (finding,) = recording.findings
    assert finding.origin is None
    assert [each.source for each in finding.suspects] == [
        "return np.zeros(4)",
        "return np.ones(4, np.float32)",
    ]


def test_array_is_traced_into_getitems():
    class Batched:
        def __getitems__(self, indices):
            table = np.ones(4)
            return [{"row": table} for _ in indices]

    with tensortrace.trace() as recording:
        (batch,) = DataLoader(Batched(), batch_sampler=[[0, 1]])
    assert recording.why(batch["row"]).dtype.location.source == "table = np.ones(4)"


class Wrapper(Dataset):
    def __init__(self, base, rows):
        self.base, self.rows = base, rows

    def __len__(self):
        return len(self.rows)


class Transformed(Wrapper):
    def __getitem__(self, index):
        return {"doubled": self.base[index]}


class Chosen(Wrapper):
    def __getitem__(self, index):
        return self.base[self.rows[index]]


class Shifted(Wrapper):
    def __getitem__(self, index):
        index += 1
        return self.base[index]


@pytest.mark.parametrize(
    ("wrapper", "named"),
    [(Transformed, "Sample 6 of Rows"), (Chosen, "Sample 6 of Rows"), (Shifted, "Sample 1 of Shifted")],
)
def test_a_wrapper_of_the_users_is_seen_through_where_its_source_shows_the_index(wrapper, named):
    dataset = wrapper(Subset(Rows(double=6), range(4, 10)), [5, 2, 1, 0])
    assert named in warning_of(DataLoader(dataset, 4))
