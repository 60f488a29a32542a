"""Times `tensortrace.check(data)` against a plain pass over the same data.

python benchmarks/check_pass.py [--samples 100000] [--repeats 3] [NAME...]
"""

from __future__ import annotations

import argparse
import resource
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr
from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader, Dataset, IterableDataset, TensorDataset

from tensortrace import check

FILES = 500
"""The samples take turns among these, so that the disk's cache holds them all."""


class Made(Dataset[Any]):
    def __init__(self, make: Callable[[int], Any], length: int) -> None:
        self.make, self.length = make, length

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, index: int) -> Any:
        return self.make(index)


class Streamed(IterableDataset[Any]):
    def __init__(self, dataset: Made) -> None:
        self.dataset = dataset

    def __iter__(self) -> Iterator[Any]:
        return map(self.dataset.make, range(len(self.dataset)))


def workloads(folder: Path, count: int) -> dict[str, Any]:
    random = np.random.default_rng(0)
    for number in range(FILES):
        np.save(folder / f"{number}.npy", random.random((3, 32, 32), dtype="float32"))
        Image.fromarray(random.integers(256, size=(32, 32, 3), dtype="uint8")).save(folder / f"{number}.png")
    table, tokens = random.random((count, 20), dtype="float32"), random.integers(30_000, size=200).tolist()

    def picture(index: int) -> Any:
        pixels = np.array(Image.open(folder / f"{index % FILES}.png"))
        return torch.from_numpy(pixels).permute(2, 0, 1) / 255, index % 10

    pictures = Made(picture, count)
    arrays = Made(
        lambda index: {"x": torch.from_numpy(np.load(folder / f"{index % FILES}.npy")), "y": index % 10},
        count,
    )
    rows = Made(lambda index: (torch.from_numpy(table[index]), index % 10), count)
    texts = Made(lambda index: torch.tensor(tokens[: 5 + index % 190]), count)
    tensors = TensorDataset(torch.from_numpy(table), torch.randint(10, (count,)))
    return {
        "png files": pictures,
        "png files, loader": DataLoader(pictures, 64),
        "png files, 2 workers": DataLoader(pictures, 64, num_workers=2),
        "npy files": arrays,
        "npy files, loader": DataLoader(arrays, 64),
        "tokens": texts,
        "tokens, padding loader": DataLoader(texts, 64, collate_fn=pad_sequence),
        "rows": rows,
        "rows, loader": DataLoader(rows, 64),
        "rows, streaming loader": DataLoader(Streamed(rows), 64),
        "TensorDataset": tensors,
        "TensorDataset, loader": DataLoader(tensors, 64),
    }


def plain_pass(data: Any) -> None:
    if isinstance(data, DataLoader):
        for _ in data:
            pass
    else:
        for index in range(len(data)):
            data[index]


def checked_pass(data: Any) -> None:
    with redirect_stderr(StringIO()):  # The progress bar.
        report = check(data)
    assert not report.findings, report.text


def processor_time() -> float:
    """That of the workers too. Unlike the clock, it does not count what else the machine is doing."""
    workers = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + workers.ru_utime + workers.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="only workloads whose name has one of these")
    parser.add_argument("--samples", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name, data in workloads(Path(folder), options.samples).items():
            if options.names and not any(part in name for part in options.names):
                continue
            times: dict[object, list[float]] = {plain_pass: [], checked_pass: []}
            for run in [plain_pass, checked_pass] * options.repeats:
                start = processor_time()
                run(data)
                times[run].append(processor_time() - start)
            plain, checked = map(min, times.values())
            print(
                f"{name:<24} plain {plain:6.2f} s   check {checked:6.2f} s   {checked / plain:.2f} times",
                flush=True,
            )


if __name__ == "__main__":
    main()
