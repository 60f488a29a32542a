"""The compiled handler writes the very records that the one in Python writes."""

import gc
import os
import sys
import threading
import warnings
import weakref
from contextlib import nullcontext, suppress

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from capture.recording.test_random_programs import CHANGES, STEPS, run
from capture.work import calls_made
from torch import nn

import tensortrace
from tensortrace.api import internal
from tensortrace.support.handler_choice import HANDLER_VARIABLE, compiled_handler_type


@pytest.fixture(autouse=True)
def compiled(monkeypatch):
    monkeypatch.delenv(HANDLER_VARIABLE, raising=False)
    if compiled_handler_type() is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the compiled handler was not built")


def single_steps():
    lines = [f"y = {step.format(a='x.clone()', b='x')}" for step in STEPS + CHANGES]
    run(["x = torch.rand(3, 3)", *lines], {"torch": torch})


def arguments_of_every_kind():
    x, index = torch.rand(4, 3, 2, 2, 2), torch.tensor([0, 1])
    x[1:, ..., None], x[index, 0], x[[0, 1]], x[index[0] :], x[np.int64(1)], x[True], x[:]
    x.view(x.shape), x.reshape([2, -1]), x.permute(4, 3, 2, 1, 0), x.sum(dim=(0, 1), keepdim=True)
    (
        torch.cat([x] * 2),
        torch.cat([x] * 20),
        torch.stack((x, torch.from_numpy(np.ones(x.shape, "f"))), out=None),
    )
    x.to("cpu", torch.float64), x.to(device=torch.device("cpu")), F.gelu(x, approximate="tanh")
    torch.tensor([[1.0, 2.0]]), torch.as_tensor(np.ones(2)), torch.zeros(0, 2) + 1, x * np.float32(2), x * 1j
    torch.einsum("abcde" + " " * 50 + "->a", x), torch.einsum("abcde" + " " * 90 + "->a", x)
    x[0].add_(1), x.contiguous(), x.t_ if x.any() else len(x), x.sum().item(), x.byte() - 3
    for training in (False, True):
        F.dropout(x, 0.5, training), F.dropout(x, 0.0, training), F.dropout(x, 0.5, training, inplace=True)
    x[0] = 2
    x.clone(memory_format=torch.contiguous_format), torch.ones(1, layout=torch.strided), x[..., 0]


def several_results():
    for x in (torch.rand(4, 6), torch.rand(4, 6, requires_grad=True), torch.rand(4, 6).requires_grad_() * 2):
        x.split(2, 1), x.chunk(1), x.unbind(0), x.unbind(1), x.split([0, 4]), x.max(1), x.topk(2)[1] + 1
        torch.broadcast_tensors(torch.ones(6), x), torch.var_mean(x), x.nonzero(as_tuple=True)


def constructors():
    array = np.ones((2, 3), dtype=np.float32)
    torch.from_numpy(array), torch.from_numpy(array[:0]), torch.from_numpy(array.astype(int))[0]
    torch.FloatTensor(array), torch.LongTensor([1, 2]), torch.FloatTensor(2, 3), torch.from_dlpack(array)
    torch.frombuffer(bytearray(4), dtype=torch.uint8), list(map(torch.from_numpy, array))
    with torch.device("cpu"):
        torch.from_numpy(array)
    with suppress(TypeError):
        torch.from_numpy([1])


def training():
    model = nn.Sequential(nn.Linear(4, 4), nn.TransformerEncoderLayer(4, 2, 8), nn.ReLU(inplace=True))
    optimizer = torch.optim.SGD(model.parameters(), 0.01)
    for _ in range(2):
        optimizer.zero_grad()
        nn.Tanh()(model(torch.rand(3, 2, 4))).view(-1).softmax(0)[0].backward()
        optimizer.step()
    model[0].weight.t(), model[0].weight.detach().requires_grad_(), torch.ones(1, requires_grad=True)[0]


def silent_faults():
    column, row = torch.rand(5, 1), torch.rand(5)
    (column - row).square().mean()
    row[row > 2].mean() + 1
    torch.ones(2, dtype=torch.uint8) - 2


def failures():
    for fails in (lambda x: x @ x, lambda x: x.size(4), lambda x: F.layer_norm(x, (5,)), lambda x: x[7]):
        fails_on = torch.rand(2, 3)
        with suppress(RuntimeError, IndexError):
            fails(fails_on)


def unusual_stacks():
    def made_lazily():
        yield from (torch.ones(2) + 1 for _ in range(2))

    def deep(depth):
        return deep(depth - 1) if depth else torch.ones(1).neg()

    list(made_lazily()), [*made_lazily()], deep(3), deep(450)
    thread = threading.Thread(target=deep, args=[2])
    thread.start()
    thread.join()


def on_a_gpu():
    labels = torch.tensor([1, 2]).cuda()
    (torch.rand(2, device="cuda").to(torch.float16) * labels.to("cuda")).cpu()


def recorded(program):
    """It runs several times, since the compiled handler leaves all that is new to Python."""
    torch.manual_seed(0)
    rehearsal = tensortrace.rehearse_cuda() if program is on_a_gpu else nullcontext()
    with rehearsal, tensortrace.trace() as trace:
        for _ in range(3):
            program()
    return list(internal.history_of(trace).in_order()), [finding.text for finding in trace.findings]


@pytest.mark.parametrize("is_covered", [False, True], ids=["plain", "under a coverage tool"])
@pytest.mark.parametrize(
    "program",
    [
        single_steps,
        arguments_of_every_kind,
        several_results,
        constructors,
        training,
        silent_faults,
        failures,
        unusual_stacks,
        on_a_gpu,
    ],
)
def test_both_handlers_record_the_same(monkeypatch, program, is_covered):
    results, before = [], sys.gettrace()
    for handler in ("compiled", "python"):
        monkeypatch.setenv(HANDLER_VARIABLE, handler)
        sys.settrace((lambda frame, event, argument: None) if is_covered else None)
        try:
            results.append(recorded(program))
        finally:
            sys.settrace(before)
    (ops, findings), (reference_ops, reference_findings) = results
    assert ops
    for op, reference in zip(ops, reference_ops, strict=True):
        assert op == reference
    assert findings == reference_findings


def test_the_common_case_runs_no_python():
    layer, x = nn.Linear(2, 2), torch.rand(2, 2)

    def work():
        for _ in range(100):
            (layer(x)[:, 0] + 1).view(x.shape[0], 1).sum(dim=(0, 1))

    plain = calls_made(work)
    with tensortrace.trace():
        counts = [calls_made(work) for _ in range(2)]
    assert counts[1] < plain + 100


def test_arithmetic_on_empty_tensors_runs_no_python_and_their_mean_is_still_seen():
    boxes = torch.zeros(0, 4)

    def work():
        for _ in range(100):
            (boxes[:, 2] - boxes[:, 0]) * 2

    plain = calls_made(work)
    for _ in range(2):  # Each trace has to meet an empty tensor for itself.
        with tensortrace.trace() as trace:
            torch.ones(2).mean(), boxes.mean()
            counts = [calls_made(work) for _ in range(2)]
        assert counts[1] < plain + 100
        assert [finding.kind for finding in trace.findings] == ["empty"]


def test_it_leaks_no_reference_and_no_memory():
    number, size, layer = 12345.678, (1000, 1), nn.Linear(1, 1)

    def work():
        for _ in range(500):
            x = layer(torch.full(size, number, device="cpu"))
            F.relu(x[1:, ..., 0]).mul_(number).contiguous(), x.shape, x[:0] + 1
            with suppress(RuntimeError):
                x @ x

    def held():
        with tensortrace.trace(max_operations=400):
            work()
        gc.collect()
        sys._clear_type_cache()  # It keeps the strings by which PyTorch looks up attributes.
        return sys.getallocatedblocks(), sys.getrefcount(number), sys.getrefcount(layer)

    *_, before, after = [held() for _ in range(4)]
    assert after[0] - before[0] < 250
    assert after[1:] == before[1:]


def test_a_stopped_trace_is_freed():
    with tensortrace.trace() as trace:
        torch.ones(1) + 1
    recorder = weakref.ref(trace._session.recorder)
    del trace
    gc.collect()
    assert recorder() is None


@pytest.mark.parametrize(
    "warns",
    [lambda x: torch.tensor(x), lambda x: F.softmax(x), lambda x: x.var(0), lambda x: F.mse_loss(x, x[0])],
)
def test_a_repeated_warning_still_points_at_the_caller(warns):
    with tensortrace.trace(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(3):
            warns(torch.ones(1, 2))
    assert [(each.filename, each.lineno) for each in caught] == [
        (__file__, warns.__code__.co_firstlineno)
    ] * 3
