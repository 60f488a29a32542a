"""Work that must grow no faster than the program. It is counted in function calls, which no load changes."""

import cProfile
import runpy
import threading

import pytest
import torch
from torch import nn

import tensortrace

LAYER = """class Layer{n}(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(8, 8)
    def forward(self, x):
        return self.linear(x)
"""


def ragged_stack(count, _):
    with pytest.raises(RuntimeError), tensortrace.trace() as trace:
        torch.stack([torch.ones(1 + n) for n in range(8 * count)])
    assert trace.findings


def long_file(count, folder):
    path = folder / f"model_{count}.py"
    layers = "".join(LAYER.format(n=n) for n in range(count))
    calls = ", ".join(f"Layer{n}()" for n in range(count))
    path.write_text(
        f"import torch\nfrom torch import nn\n{layers}"
        f"model = nn.Sequential({calls})\nhead = nn.Linear(9, 2)\nhead(model(torch.ones(2, 8)))\n"
    )
    with pytest.raises(RuntimeError), tensortrace.trace() as trace:
        runpy.run_path(str(path))
    assert trace.findings
    trace.export(folder / f"{count}.ttrace.json")


def stale_optimizer(count, _):
    with tensortrace.trace() as trace:
        old, model = (nn.Sequential(*[nn.Linear(2, 2) for _ in range(4 * count)]) for _ in range(2))
        optimizer = torch.optim.SGD(old.parameters(), 0.1)
        for _ in range(4):
            model(torch.ones(2, 2)).sum().backward()
            optimizer.step()
    assert trace.findings


def chain_of_timers(count, folder):
    left, done = list(range(2 * count)), threading.Event()

    def tick():
        torch.ones(left.pop())
        threading.Timer(0, tick).start() if left else done.set()

    with tensortrace.trace() as trace:
        tick()
        done.wait()
    trace.export(folder / f"{count}.ttrace.json")


@pytest.mark.parametrize("work", [ragged_stack, long_file, stale_optimizer, chain_of_timers])
def test_each_doubling_of_the_size_adds_twice_what_the_last_did(work, tmp_path):
    def calls(count):
        with cProfile.Profile() as profile:
            work(count, tmp_path)
        return sum(entry.callcount for entry in profile.getstats())

    calls(20)  # The first run also imports the causes, and reads the other files that are loaded.
    small, middle, large = map(calls, (25, 50, 100))
    assert large - middle < 2.4 * (middle - small)
