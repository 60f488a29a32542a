"""Folding runs in slices, whose size depends neither on the living tensors nor on the chains behind them."""

import collections
import random

import pytest
import torch
from capture.work import calls_made

import tensortrace
from tensortrace.support.handler_choice import HANDLER_VARIABLE


@pytest.fixture(autouse=True)
def short_slices(monkeypatch):
    """They shrink with the limit, so that a short run has many."""
    for module in ("store", "folding"):
        monkeypatch.setattr(f"tensortrace.lineage.store.{module}.WORK_PER_SLICE", 40)
    monkeypatch.setattr("tensortrace.lineage.store.store._SMALLEST_SWEEP", 20)


def work_per_step(step, steps):
    with tensortrace.trace(max_operations=1_000):
        return [calls_made(step) for _ in range(steps)]


def test_the_longest_pause_does_not_grow_with_a_replay_buffer():
    def longest_pause(size):
        buffer = collections.deque(maxlen=size)
        return max(work_per_step(lambda: buffer.append(torch.ones(4).unsqueeze(0).half()), 2 * size + 500))

    longest_pause(10)  # The first one reads source files.
    assert longest_pause(4_000) < 1.5 * longest_pause(500)


CHAINS = {
    "sliding window": lambda x, kept: torch.cat([x[1:], torch.ones(1, 2)]),
    "transposes": lambda x, kept: x.t().t() + 1,
    "a branch kept at each step": lambda x, kept: (kept.append(x * 2), x + 1 + 1 + 1)[1],
}


@pytest.mark.parametrize("advance", CHAINS.values(), ids=CHAINS)
def test_folding_a_chain_costs_a_few_times_its_recording_at_most(advance, monkeypatch):
    monkeypatch.setenv(HANDLER_VARIABLE, "python")  # The compiled one makes no calls to count.
    chain, kept = [torch.zeros(10, 2)], []
    work = work_per_step(lambda: chain.append(advance(chain.pop(), kept)), 1_500)
    assert sum(work[-1_000:]) / 1_000 < 8 * sum(work[10:60]) / 50


def test_a_dead_buffers_history_is_dropped():
    with tensortrace.trace(max_operations=400) as trace:
        buffer = collections.deque(maxlen=500)
        for _ in range(5_000):
            buffer.append(torch.ones(1))
    assert len(trace.graph) / 2 < 2 * 500 + 400


def test_an_old_tensor_that_a_long_list_used_last_keeps_its_origin():
    made_before = [torch.ones(2) for _ in range(30)]
    with tensortrace.trace(max_operations=400) as trace:
        torch.stack(made_before)
        buffer = [torch.ones(2) for _ in range(29)]
        buffer.append(torch.ones(2).double() + 1)
        churn = collections.deque((torch.ones(1) for _ in range(2_000)), maxlen=100)
        batch, other = torch.stack(buffer), torch.stack(made_before)
        del buffer, made_before
        churn.extend(torch.ones(1) for _ in range(2_000))
    assert trace.why(batch).dtype.location.source == "buffer.append(torch.ones(2).double() + 1)"
    assert "existing" in {name for _, name in trace.lineage(other).nodes(data="name")}


def test_the_many_results_of_one_call_keep_their_origin():
    with tensortrace.trace(max_operations=400) as trace:
        table = torch.ones(300, 2).double()
        rows = list(table + 1 + 1)
        del table
        for _ in range(2_000):
            torch.ones(1)
    assert trace.why(rows[123]).dtype.location.source == "table = torch.ones(300, 2).double()"


STEPS = [
    lambda x, y: torch.ones(2, 3),
    lambda x, y: torch.zeros(3, 1, dtype=torch.float64),
    lambda x, y: torch.zeros(0, 2),
    lambda x, y: x.half(),
    lambda x, y: x + 1,
    lambda x, y: x.add_(1),
    lambda x, y: x.t(),
    lambda x, y: x * y.sum(),
    lambda x, y: x.type_as(y),
    lambda x, y: x.sum(0, keepdim=True) * y.sum(1, keepdim=True),
    lambda x, y: torch.cat([x[1:], x[:1]]),
    lambda x, y: x[None][0],
    lambda x, y: x.chunk(2, 1)[-1],
    lambda x, y: torch.stack([x] * 20 + [x + 1]).unbind()[7],
    lambda x, y: torch.cat([x[:1]] * 5 + [x[:1].double()]),
    lambda x, y: (x[:1].mul_(2), x)[1],
]


@pytest.mark.parametrize("seed", range(4))
def test_folding_changes_no_origin(seed):
    def origins(limit):
        choose = random.Random(seed)
        with tensortrace.trace(max_operations=limit, ignore=["empty", "broadcast"]) as trace:
            pool = [torch.ones(2, 2) for _ in range(150)]
            for step in range(4_000):
                # Most tensors lie idle for many epochs, and are then used for the last time.
                slot, other = (choose.randrange(150 if choose.random() < 0.1 else 5) for _ in range(2))
                pool[other] = choose.choice(STEPS)(pool[slot], pool[other])
                if step == 2_000:
                    trace.stop()
                    trace.start()
        answers = map(trace.why, pool)
        return [[each.location for each in (why.device, why.dtype, *why.dimensions)] for why in answers]

    assert origins(200) == origins(100_000)
