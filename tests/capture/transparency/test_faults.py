"""Errors of our own, interrupts, forks and traces that overlap."""

import ctypes
import gc
import multiprocessing
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import repeat

import numpy as np
import pytest
import torch
from capture.transparency.outcomes import describe, names, outcome
from torch import nn
from torch.nn import functional

import tensortrace
from tensortrace.capture.mode import mode_stack
from tensortrace.support import internal_errors


def busy_program():
    x = torch.from_numpy(np.eye(4, dtype=np.float32))
    for (batch,) in torch.utils.data.DataLoader(torch.utils.data.TensorDataset(x), batch_size=2):
        for _ in range(20):
            batch = nn.Linear(4, 4)(torch.Tensor(batch))
    return x == x, batch.clone().t_().flatten().unbind(), (batch[:, :1] - batch[:, 0]).mean()


BREAKABLE = [
    "capture.source.call_tree.CallTree.locate",
    "capture.recorder.recorder.Recorder.pack",
    "capture.recorder.recorder.Recorder.add",
    "capture.recorder.metadata.outputs_of",
    "capture.dataloader.fetcher.survey_columns",
    "capture.dataloader.tensor_batches.TensorBatches.record",
    "capture.watchers.tracker.SilentChecks.after",
    "capture.hooks.swap_tensors.install",
    "lineage.store.store.Store.end_epoch",
]


def broken(*args, **kwargs):
    raise TypeError("planted")  # PyTorch would turn this one into NotImplemented, and x == x into True.


@pytest.mark.parametrize("part", BREAKABLE)
def test_an_internal_error_gives_one_notice_and_changes_nothing(part, monkeypatch, capsys):
    expected = outcome(busy_program)
    monkeypatch.delenv(internal_errors.STRICT_VARIABLE)
    monkeypatch.setattr(internal_errors, "_given", set())
    monkeypatch.setattr(f"tensortrace.{part}", broken)
    with tensortrace.trace(max_operations=100):
        assert outcome(busy_program) == expected
    (notice,) = capsys.readouterr().err.splitlines()
    assert notice.startswith("tensortrace: internal error (TypeError: planted)")


@pytest.mark.parametrize(
    "part", ["api.trace.diagnose_failure", "capture.recorder.recorder.Recorder.note_failure"]
)
def test_an_internal_error_never_replaces_the_programs_error(part, monkeypatch):
    monkeypatch.delenv(internal_errors.STRICT_VARIABLE)
    monkeypatch.setattr(f"tensortrace.{part}", broken)
    with pytest.raises(RuntimeError, match="must match") as raised, tensortrace.trace():
        torch.ones(2) + torch.ones(3)
    assert raised.value.__context__ is None


def test_an_internal_error_raises_under_test(monkeypatch):
    x = torch.ones(1)
    monkeypatch.setattr("tensortrace.capture.recorder.recorder.Recorder.pack_one", broken)
    with pytest.raises(AssertionError, match="planted"), tensortrace.trace():
        x == x  # noqa: B015


def test_a_missing_hook_turns_off_one_feature(monkeypatch, capsys):
    monkeypatch.setattr(internal_errors, "_given", set())
    monkeypatch.delattr(torch._C, "_swap_tensor_impl")
    with tensortrace.trace() as trace:
        torch.from_numpy(np.ones(1))
    assert names(trace.graph) == ["from_numpy"]
    (notice,) = capsys.readouterr().err.splitlines()
    assert "swap_tensors is off" in notice


def test_the_recursion_limit_is_the_programs_own_error():
    def descend(x):
        return descend(x + 1)

    with tensortrace.trace() as trace:
        with pytest.raises(RecursionError):
            descend(torch.ones(1))
        after = torch.ones(1).cos()
    assert names(trace.lineage(after)) == ["ones", "cos"]


def interrupted(program, step):
    """Raises KeyboardInterrupt where Python looks for signals: as a function starts, or a builtin returns."""
    seen = 0

    def count(frame, event, argument):
        nonlocal seen
        seen += event in ("call", "c_return")
        if seen == step:
            raise KeyboardInterrupt

    gc.disable()  # A finaliser would swallow the interrupt.
    try:
        sys.setprofile(count)
        program()
    except KeyboardInterrupt:
        return True
    finally:
        sys.setprofile(None)
        gc.enable()
    return False


@pytest.mark.parametrize(
    "program",
    [functional.relu, torch.sin, lambda x: torch.from_numpy(x.numpy()), nn.Softmax(0)],
    ids=["Python operator", "builtin", "constructor", "module"],
)
def test_recording_survives_an_interrupt_at_every_step(program):
    x, step = torch.ones(2), 1
    with tensortrace.trace() as trace:
        while interrupted(lambda: program(x), step):
            assert names(trace.lineage(torch.ones(1).cos())) == ["ones", "cos"], step
            assert torch._C._len_torch_function_stack() == 1, step
            step += 1
    assert step > 10


def test_recording_survives_an_interrupt_as_a_compiled_call_begins_or_ends():
    compiled, x, step = torch.compile(lambda x: x + 1, backend="eager"), torch.ones(2), 1
    compiled(x)
    with tensortrace.trace() as trace:
        compiled(x)
        while interrupted(lambda: compiled(x), step):
            torch._C._dynamo.eval_frame.set_eval_frame(None)  # PyTorch itself can leave Dynamo on.
            assert names(trace.lineage(torch.ones(1).cos())) == ["ones", "cos"], step
            assert torch._C._len_torch_function_stack() == 1, step
            step += 1
    assert step > 20


def later_step():
    weight = nn.Parameter(torch.ones(2))
    weight.grad = torch.ones(2)
    return torch.optim.SGD([weight]).step


def later_batch():
    rows = torch.utils.data.TensorDataset(torch.ones(1, 2))
    return iter(torch.utils.data.DataLoader(rows, batch_sampler=repeat([0]))).__next__


def attention():
    layer, x = nn.MultiheadAttention(2, 1), torch.ones(1, 2)
    return lambda: layer(x, x, x)


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("device", [None, "cpu"], ids=["alone", "above the default device"])
@pytest.mark.parametrize("build", [later_step, later_batch, attention])
def test_recording_survives_an_interrupt_where_the_mode_is_moved(build, device):
    torch.set_default_device(device)
    try:
        # On Python 3.14, PyTorch itself can leave subclasses' overrides off. The guard turns them on again.
        with torch._C._EnableTorchFunction(), tensortrace.trace():
            program, stack, step = build(), torch.overrides._get_current_function_mode_stack(), 1
            program(), program()
            while interrupted(program, step) or step < 300:  # One that strikes as a generator closes is lost.
                torch.set_grad_enabled(True)  # PyTorch itself can leave it off.
                assert torch._C._is_torch_function_mode_enabled(), step
                assert sum(map(mode_stack.is_ours, mode_stack.current_stack())) == 1, step
                mode_stack.replace_stack(stack)  # PyTorch itself can lose the default device's mode.
                step += 1
    finally:
        torch.set_default_device(None)


def test_the_end_of_a_pass_runs_no_finaliser_that_could_swallow_an_interrupt():
    called = []
    with tensortrace.trace():
        batches = iter(torch.utils.data.DataLoader([1, 2]))
        next(batches)
        sys.setprofile(lambda frame, event, _: event == "call" and called.append(frame.f_code.co_name))
        del batches
        sys.setprofile(None)
    assert "remove" not in called


def test_an_interrupt_while_old_operations_are_folded_loses_no_origin():
    chain = []

    def advance():
        for _ in range(25):
            chain[0] = chain[0] + 1

    with tensortrace.trace(max_operations=100) as trace:
        chain.append(torch.ones(2).double())
        for step in range(1, 1500, 7):
            interrupted(advance, step)
    assert "torch.ones(2).double()" in str(trace.why(chain[0]))


def test_an_interrupt_while_starting_leaves_nothing_behind():
    tensortrace.trace().start().stop()
    step = 1
    while interrupted((trace := tensortrace.trace()).start, step):
        trace.stop()
        assert torch._C._len_torch_function_stack() == 0, step
        assert "from_numpy" in vars(torch), step
        assert set(map(type, vars(torch))) == {str}, step
        step += 97
    trace.stop()
    assert step > 1


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_goes_on_recording_in_its_own_copy():
    context = multiprocessing.get_context("fork")
    answers = context.SimpleQueue()

    def child():
        y = x.cos()
        trace.stop()
        answers.put((names(trace.lineage(y)), describe(y), torch._C._len_torch_function_stack()))

    with tensortrace.trace() as trace:
        x = torch.ones(2)
        process = context.Process(target=child)
        process.start()
        process.join(60)
        x.sin()
    assert process.exitcode == 0
    assert answers.get() == (["ones", "cos"], describe(x.cos()), 0)
    assert names(trace.graph) == ["ones", "sin"]


def test_nested_traces_each_hold_their_own_stretch():
    with tensortrace.trace() as outer:
        x = torch.ones(2)
        with tensortrace.trace() as inner:
            y = x.cos()
        y.sin()
    assert names(outer.graph) == ["ones", "cos", "sin"]
    assert names(inner.graph) == names(inner.lineage(y)) == ["cos"]


def test_both_nested_traces_explain_an_error():
    with pytest.raises(RuntimeError), tensortrace.trace() as outer:
        wide = torch.ones(2, 2).double()
        with tensortrace.trace() as inner:
            nn.Linear(2, 2)(wide)
    for trace in (outer, inner):
        (finding,) = trace.findings
        assert finding.origin.source == "wide = torch.ones(2, 2).double()"


def test_traces_may_stop_in_the_order_that_they_started():
    first = tensortrace.trace().start()
    x = torch.ones(2)
    second = tensortrace.trace().start()
    x.cos()
    first.stop()
    x.sin()
    second.stop()
    assert (names(first.graph), names(second.graph)) == (["ones", "cos"], ["cos", "sin"])
    assert torch._C._len_torch_function_stack() == 0


def test_a_trace_may_start_stop_and_resume_in_different_cells():
    namespace = {"torch": torch, "trace": tensortrace.trace()}
    cells = ["trace.start(); trace.start()", "x = torch.ones(2)", "trace.stop(); trace.stop()", "x.sin()"]
    for cell in [*cells, "trace.start()", "y = x.cos()", "trace.stop()"]:
        exec(cell, namespace)
    assert names(namespace["trace"].graph) == ["ones", "cos"]
    assert names(namespace["trace"].lineage(namespace["y"])) == ["ones", "cos"]


def test_a_debuggers_trace_function_sees_the_same_lines():
    def stepped():
        x = torch.ones(2)
        return x.cos()

    def lines():
        seen, earlier = [], sys.gettrace()

        def follow(frame, event, argument):
            if frame.f_code is stepped.__code__:
                seen.append((event, frame.f_lineno))
                return follow
            return None

        sys.settrace(follow)
        try:
            stepped()
        finally:
            sys.settrace(earlier)
        return seen

    with tensortrace.trace() as trace:
        traced = lines()
    assert traced == lines()
    assert {source for _, source in trace.graph.nodes(data="source")} == {
        "x = torch.ones(2)",
        "return x.cos()",
    }


def test_a_stop_survives_an_interrupt_at_every_step():
    step, was_interrupted = 0, True
    while was_interrupted:
        trace, step = tensortrace.trace().start(), step + 1
        was_interrupted = interrupted(trace.stop, step)
        trace.stop()
        assert "from_numpy" in vars(torch), step
        assert set(map(type, vars(torch))) == {str}, step
        assert functional.handle_torch_function is torch.overrides.handle_torch_function, step
        assert torch._C._len_torch_function_stack() == 0, step
        assert torch._C._is_torch_function_enabled(), step
    assert step > 100
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(
            lambda: mode_stack._lock.acquire(False) and not mode_stack._lock.release()
        ).result()


class Alarm(Exception):
    def __call__(self, number, frame):
        number = frame = None  # noqa: F841
        raise self


def keeps_its_arguments(*_):
    raise TimeoutError


def drops_its_arguments(number, frame):
    del number, frame
    raise ValueError


def removes_itself(number, frame):
    signal.signal(number, signal.SIG_IGN)
    del number, frame
    raise ValueError


@pytest.mark.parametrize(
    ("handler", "kind"),
    [
        (keeps_its_arguments, TimeoutError),
        (drops_its_arguments, ValueError),
        (removes_itself, ValueError),
        (Alarm(), Alarm),
        (partial(Alarm()), Alarm),
    ],
)
@pytest.mark.parametrize(
    "part", ["capture.source.call_tree.CallTree.locate", "capture.recorder.recorder.Recorder.pack_one"]
)
def test_an_error_from_the_programs_signal_handler_is_not_taken_for_ours(part, handler, kind, monkeypatch):
    x, before = torch.ones(1), signal.signal(signal.SIGUSR1, handler)
    try:
        monkeypatch.setattr(f"tensortrace.{part}", lambda *_: signal.raise_signal(signal.SIGUSR1))
        with tensortrace.trace(), pytest.raises(kind):
            x + 1
    finally:
        signal.signal(signal.SIGUSR1, before)


def test_an_error_that_a_watchdog_raises_in_this_thread_is_not_taken_for_ours(monkeypatch):
    raise_in = partial(ctypes.pythonapi.PyThreadState_SetAsyncExc, ctypes.c_ulong(threading.get_ident()))
    with tensortrace.trace() as trace, pytest.raises(Alarm):
        ids = map(raise_in, [ctypes.py_object(Alarm)])  # It strikes as the handler takes an id.
        recorder = trace._session.recorder
        monkeypatch.setattr(recorder, "ids", ids)
        recorder.mode.enable(True)  # The compiled handler reads them when it is made.
        for _ in range(2):
            torch.ones(1)


def test_a_trace_records_on_a_thread_that_is_older_than_another_trace():
    def record():
        with tensortrace.trace() as trace:
            torch.ones(1).cos()
        return names(trace.graph)

    with ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()
        with tensortrace.trace():
            assert pool.submit(record).result() == ["ones", "cos"]
