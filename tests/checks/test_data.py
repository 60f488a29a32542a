"""One pass over real files, with real workers."""

import itertools
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import (
    ConcatDataset,
    DataLoader,
    Dataset,
    IterableDataset,
    Subset,
    TensorDataset,
    get_worker_info,
)

import tensortrace
from tensortrace.checks.data import source

from .marks import assert_marked, assert_sound, only_finding


class Made(Dataset):
    def __init__(self, make, length=60):
        self.make, self.length = make, length

    def __len__(self):
        return self.length

    def __getitem__(self, index):
        return self.make(index)


class Scans(Dataset):
    def __init__(self, folder):
        self.folder = folder

    def __len__(self):
        return 60

    def __getitem__(self, index):
        pixels = np.load(self.folder / f"scan_{index}.npy")  # <- origin
        mask = np.array(Image.open(self.folder / f"mask_{index}.png"))  # <- origin
        pixels = pixels - 0.5
        return {"image": torch.from_numpy(pixels), "mask": torch.from_numpy(mask).long(), "name": str(index)}


@pytest.fixture
def folder(tmp_path):
    for index in range(60):
        np.save(tmp_path / f"scan_{index}.npy", np.random.rand(3, 8, 8).astype("float32"))
        Image.fromarray(np.random.randint(3, size=(8, 8), dtype="uint8")).save(tmp_path / f"mask_{index}.png")
    return tmp_path


@pytest.fixture
def damaged(folder):
    usual = np.random.rand(3, 8, 8).astype("float32")
    for index, scan in {
        0: usual.astype(float),
        41: usual.astype(float),
        7: usual[:1],
        12: usual[0],
        20: usual * np.nan,
        25: usual[:0],
    }.items():
        np.save(folder / f"scan_{index}.npy", scan)
    Image.fromarray(np.eye(8, dtype="uint8") * 255).save(folder / "mask_33.png")
    (folder / "mask_59.png").write_bytes(b"not a picture")
    return folder


def loaded(dataset, **options):
    return DataLoader(dataset, batch_size=8, **options)


WAYS = {
    "dataset": lambda dataset: dataset,
    "loader": lambda dataset: loaded(dataset, shuffle=True, drop_last=True),
    "workers": lambda dataset: loaded(dataset, num_workers=2),
}


@pytest.mark.parametrize("way", WAYS)
def test_one_pass_reports_every_kind_with_its_files(damaged, way):
    report = tensortrace.check(WAYS[way](Scans(damaged)))
    expected = {
        "dtype/odd-sample": ["float64", "0 (", "scan_0.npy", "41 (", "scan_41.npy"],
        "shape/odd-channels": ["sample 7 ", "scan_7.npy", "1 channel "],
        "shape/odd-rank": ["sample 12 ", "scan_12.npy"],
        "nonfinite/odd-sample": ["sample 20 ", "scan_20.npy"],
        "empty/odd-sample": ["sample 25 ", "scan_25.npy"],
        "value/far-outside": ["sample 33 ", "mask_33.png", "255", "0 to 2"],
        "value/sample-unreadable": ["sample 59 ", "mask_59.png"],
    }
    assert sorted(finding.code for finding in report.findings) == sorted(expected), report.text
    for finding in report.findings:
        assert_marked(finding)
        assert all(words in " ".join(finding.text.split()) for words in expected[finding.code]), finding.text
    assert "scan_33" not in report.text


@pytest.mark.parametrize("way", WAYS)
def test_a_sound_dataset_lists_what_is_usual_and_what_passed(folder, way):
    state = torch.get_rng_state()
    text = assert_sound(WAYS[way](Scans(folder)))
    assert '["image"] Tensor float32 (3, 8, 8) -0.5 to 0.5' in text
    assert '["mask"] Tensor int64 (8, 8) 0 to 2' in text
    assert "60 samples" in text
    assert "passed There is no NaN or inf." in text
    assert torch.get_rng_state().equal(state)


def test_indices_are_followed_through_subsets(damaged):
    finding = only_finding(Subset(ConcatDataset([Scans(damaged)] * 2), [1, 2, 3, 101, 4]))
    assert "Sample 3 (41 of Scans" in finding.text
    assert "scan_41.npy" in finding.text


def padded(index):
    clip = np.ones(70 if index == 17 else 100 + index, dtype="float32")
    weights = np.hanning(5)
    if len(clip) < 100:
        unrelated = np.arange(3.0)
        padding = np.zeros(100 - len(clip))  # <- origin
        clip = np.concatenate([clip, padding])
        del unrelated
    clip = clip[:100]
    return torch.from_numpy(clip), len(weights)


def brighten(pixels):
    gain = np.linspace(1, 2, 4)  # <- origin
    return pixels * gain


def augmented(index):
    pixels = np.ones(4, "float32")
    if np.random.rand() < 0.3:
        pixels = brighten(pixels)
    return {
        "label": index,
        "pixels": torch.from_numpy(pixels),
    }


def cut_short(index):
    clip = np.ones(70 if index == 17 else 100 + index, dtype="float32")
    if len(clip) < 100:
        clip = np.pad(clip, (0, 99 - len(clip)))  # <- origin
    return torch.from_numpy(clip[:100])


def from_pandas(index):
    row = pd.Series([1, 2, 3])
    if index == 5:
        row = row / 2  # <- origin
    return torch.tensor(row.to_numpy())


def standardised(index):
    row = np.arange(4, dtype="float32") * (index != 9)
    with np.errstate(all="ignore"):
        row = row / row.std()  # <- origin
    return torch.from_numpy(row)


def grey(index):
    picture = Image.new("L" if index == 3 else "RGB", (9 + index, 8))  # <- origin
    picture = picture.resize((8, 8))
    return torch.from_numpy(np.atleast_3d(np.array(picture))).permute(2, 0, 1)


def always_double(index):
    pixels = np.ones((4, 4), "uint8")
    pixels = pixels / 255  # <- origin
    pixels = pixels.T.copy()
    return torch.from_numpy(pixels), index


def scaled_up(index):
    pixels = np.random.rand(3, 8, 8).astype("float32")
    return pixels * (255 if index == 30 else 1)  # <- origin


def stereo(index):
    sound = np.ones((2 if index == 6 else 1, 100 + index), "float32")  # <- origin
    return torch.from_numpy(sound)


def all_ignored(index):
    labels = torch.arange(10)
    labels[: 10 if index == 4 else 3] = -100  # <- origin
    return {"input_ids": torch.arange(10), "labels": labels}


def unscaled(index):
    pixels = np.random.randint(256, size=(3, 8, 8)).astype("float32")
    pixels = pixels / (1 if index == 30 else 255)  # <- origin
    return (pixels - 0.5) / 0.25


@pytest.mark.parametrize(
    "make",
    [
        padded,
        augmented,
        cut_short,
        from_pandas,
        standardised,
        grey,
        always_double,
        all_ignored,
        unscaled,
        scaled_up,
        stereo,
    ],
)
def test_the_line_at_which_samples_part_ways(make):
    assert_marked(only_finding(Made(make)))


def test_a_table_that_is_float64_from_the_start():
    class Rows(Dataset):
        def __init__(self):
            self.table = pd.DataFrame(np.random.rand(20, 3))  # <- origin

        def __len__(self):
            return 20

        def __getitem__(self, index):
            return torch.tensor(self.table.iloc[index].to_numpy())

    assert_marked(only_finding(Rows()))


def test_a_cast_that_only_the_usual_samples_get():
    def make(index):
        row = np.ones(3)
        if index != 8:
            row = row.astype("float32")
        return torch.from_numpy(row)

    assert "astype" in only_finding(Made(make)).others[0].location.source


def test_the_finding_has_lineage():
    report = tensortrace.check(Made(padded))
    assert report.graph.nodes[report.findings[0].path[0]]["name"] == "from_numpy"


def detection(index):
    count = [1, 1, 1, 2, 0, 1, 3][index % 7]
    return torch.rand(3, 20 + index, 30), {
        "boxes": torch.rand(count, 4) * 30,
        "labels": torch.ones(count).long(),
        "masks": torch.ones(count, 20, 30),
    }


SOUND = {
    "lengths": lambda index: (torch.randint(30_000, (3 + index % 40,)), index % 2),
    "truncated": lambda index: {
        "ids": list(range(128 if index % 25 else 20 + index // 5)),
        "text": "a" * index,
    },
    "detection": detection,
    "mostly one box": lambda index: (torch.rand(3, 8, 8), torch.rand(1 + (index == 5), 4)),
    "rare positives": lambda index: (torch.randn(5), float(index == 3), torch.eye(8) * 255 * (index == 9)),
    "long tails": lambda index: (
        torch.randn(3).mul(2).exp(),
        np.random.pareto(1),
        np.random.poisson(0.2),
        np.random.zipf(2),
    ),
    "void borders": lambda index: (
        torch.rand(3, 8, 8),
        torch.randint(21, (8, 8)) * (index % 3 > 0) | torch.eye(8).long() * 255 * (index % 2),
    ),
    "rare padding": lambda index: (torch.randint(5, (9,)), torch.tensor([1, 2, -100 if index == 7 else 0])),
    "missing targets": lambda index: (torch.randn(5), torch.tensor([1.0, torch.nan if index % 2 else 0.0])),
    "meant to be double": lambda index: torch.ones(3, dtype=torch.float64),
    "pictures": lambda index: (Image.new("RGB", (9 + (index == 4), 8)), "cat"),
    "annotations": lambda index: (torch.rand(3), [{"box": [1, 2.5], "id": n} for n in range(1 + index % 12)]),
    "frames": lambda index: ([torch.rand(4)] * (1 + index % 11), index),
    "other tensors": lambda index: (
        torch.eye(3).to_sparse(),
        torch.ones(2).bfloat16(),
        torch.ones(2) * 1j,
        torch.ones(2) > 0,
    ),
}


@pytest.mark.parametrize("name", SOUND)
def test_what_varies_by_design_is_no_fault(name):
    assert_sound(Made(SOUND[name], 400))


def test_the_loaders_collate_function_decides():
    def pad(samples):
        return pad_sequence([tokens for tokens, _ in samples])

    lengths = Made(SOUND["lengths"])
    assert "makes all 8 batches" in assert_sound(loaded(lengths, collate_fn=pad))
    assert "dimension 0" in only_finding(loaded(lengths)).title
    assert_sound(DataLoader(lengths))
    batches = torch.utils.data.BatchSampler(range(50), 4, drop_last=False)
    assert_sound(DataLoader(TensorDataset(torch.rand(50, 3)), batch_size=None, sampler=batches))
    assert_sound(DataLoader(Made(cut_short)))
    assert_sound(loaded(Made(detection), collate_fn=lambda samples: tuple(zip(*samples, strict=True))))
    assert_sound(loaded(Made(cut_short), collate_fn=pad_sequence))
    assert_sound(
        loaded(Made(padded), collate_fn=lambda samples: torch.stack([x.float() for x, _ in samples]))
    )
    assert_marked(
        only_finding(loaded(Made(padded), collate_fn=lambda samples: torch.stack([x for x, _ in samples])))
    )
    assert_marked(only_finding(loaded(Made(grey), collate_fn=list)))


def test_a_sample_that_is_none_or_lacks_a_key():
    skipping = Made(lambda index: None if index == 3 else (torch.ones(2), 1))
    assert "is None" in only_finding(skipping).title
    assert "is None" in only_finding(loaded(skipping)).title
    assert_sound(
        loaded(
            skipping, collate_fn=lambda samples: torch.utils.data.default_collate(list(filter(None, samples)))
        )
    )
    assert (
        'has no ["y"]' in only_finding(Made(lambda index: {"x": 1} | ({} if index == 3 else {"y": 2}))).title
    )


def test_a_dataset_that_makes_its_own_batches():
    class Batching(Made):
        def __getitems__(self, indices):
            return torch.tensor(indices)

    assert "60 samples" in assert_sound(loaded(Batching(int), collate_fn=torch.Tensor.float))


def test_a_collate_function_that_raises():
    def collate(samples):
        return [1 / (index - 20) for index in samples]  # <- origin

    finding = only_finding(loaded(Made(int), collate_fn=collate))
    assert_marked(finding)
    assert "16, 17" in finding.text


@pytest.mark.parametrize(
    "wrap", [lambda data: data, lambda data: DataLoader(Subset(data, range(999, -1, -1)), 8)]
)
def test_a_tensor_dataset_reads_as_its_rows_do_one_by_one(wrap):
    values, labels = torch.rand(1000, 4).bfloat16().requires_grad_(), torch.arange(990)
    values.data[700, 2] = torch.nan
    table = TensorDataset(values, torch.arange(1000))
    table.tensors = values, labels
    reports = [tensortrace.check(wrap(data)) for data in (table, Made(table.__getitem__, 1000))]
    at_once, one_by_one = (
        [finding.title.partition(" of ")[0] for finding in each.findings] for each in reports
    )
    assert at_once == one_by_one
    assert len(at_once) == 2
    assert "700" in reports[0].text


def test_many_odd_samples_are_counted_and_a_few_listed():
    values = torch.rand(5000, 4)
    values[::50, 2] = -9999
    finding = only_finding(TensorDataset(values))
    assert "100 samples" in finding.title
    assert "0, 50, 100" in finding.text
    assert "90 more" in finding.text


class Stream(IterableDataset):
    def __init__(self, stop=60):
        self.start, self.stop, self.step = 0, stop, 1

    def __iter__(self):
        for index in itertools.islice(itertools.count(), self.start, self.stop, self.step):
            yield padded(index % 1000)


def share_out(worker):
    dataset = get_worker_info().dataset
    dataset.start, dataset.step = worker, 2


@pytest.mark.parametrize("workers", [0, 2])
def test_a_stream(workers):
    report = tensortrace.check(loaded(Stream(), num_workers=workers, worker_init_fn=share_out))
    (finding,) = report.findings
    assert_marked(finding)
    assert ("sample 8 of worker 1" if workers else "sample 17") in finding.title
    assert "60 samples" in report.text


def test_an_endless_stream_stops_at_the_limit(monkeypatch):
    monkeypatch.setattr(source, "LIMIT", 500)
    report = tensortrace.check(Stream(None))
    assert "limit of 500" in " ".join(report.text.split())
    assert len(report.findings) == 1


def test_a_stream_that_raises():
    class Lines(IterableDataset):
        def __iter__(self):
            for text in ["1", "2", "x", "4"]:
                yield int(text)  # <- origin

    report = tensortrace.check(Lines())
    assert_marked(report.findings[0])
    assert "sample 2 " in report.text
    assert "ended the stream" in report.text


def test_an_interrupt_gives_what_was_seen():
    def make(index):
        if index == 25:
            raise KeyboardInterrupt
        return padded(index)

    report = tensortrace.check(Made(make))
    assert_marked(report.findings[0])
    assert "25 samples" in report.text
    assert "interrupted" in report.text


def worker_number(index):
    return get_worker_info().id


def test_the_loaders_workers_read_and_a_bar_shows(capsys):
    assert "int64 0 to 1" in assert_sound(loaded(Made(worker_number), num_workers=2))
    assert "/60" in capsys.readouterr().err


def test_memory_does_not_grow_with_the_samples():
    def peak(length):
        tracemalloc.start()
        try:
            tensortrace.check(Made(lambda index: (np.full(1 + index % 300, index, "float32"), index), length))
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(10)
    assert peak(18_000) < 1.3 * peak(6_000)


def test_an_empty_dataset():
    assert "has no samples" in only_finding(Made(int, 0)).title


def test_image_folder(tmp_path):
    torchvision = pytest.importorskip("torchvision")
    (tmp_path / "cats").mkdir()
    for index in range(12):
        Image.fromarray(np.random.randint(256, size=(40 + index, 40, 3), dtype="uint8")).save(
            tmp_path / f"cats/{index:02}.jpg"
        )
    assert_sound(torchvision.datasets.ImageFolder(tmp_path))
    (tmp_path / "cats/05.jpg").write_bytes((tmp_path / "cats/05.jpg").read_bytes()[:900])
    assert "5 (cats/05.jpg)" in only_finding(torchvision.datasets.ImageFolder(tmp_path)).text


def test_hugging_face_datasets():
    datasets = pytest.importorskip("datasets")
    rows = datasets.Dataset.from_list(
        [
            {"ids": [1] * (index % 9 + 2), "score": np.nan if index == 7 else 0.5, "text": "a"}
            for index in range(40)
        ]
    )
    for data in (rows, rows.with_format("torch"), rows.to_iterable_dataset(), loaded(rows, collate_fn=list)):
        assert '["score"] holds NaN in sample 7' in only_finding(data).title


def test_a_signed_address_in_an_error_is_masked():
    secret = "9f8e" * 4

    def make(index):
        if index == 7:
            raise OSError(f"https://files.example/7.npy?signature={secret}")
        return torch.zeros(3)

    shown = tensortrace.check(Made(make)).text
    assert "signature=***" in shown
    assert secret not in shown
