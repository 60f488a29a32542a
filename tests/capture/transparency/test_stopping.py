"""After a stop, every patch is gone."""

import subprocess
import sys
import weakref
from contextlib import ExitStack

import numpy as np
import pytest
import torch
import torch._dynamo
from capture.transparency.processes import run_python
from torch import nn

import tensortrace


def namespaces():
    """Every function and class of torch's and threading's modules and classes, by identity."""
    modules = [m for name, m in list(sys.modules.items()) if name.partition(".")[0] in ("torch", "threading")]
    owners = {id(module): module for module in modules if module is not None}
    for module in list(owners.values()):
        owners.update({id(value): value for value in vars(module).values() if issubclass(type(value), type)})
    found = {
        (key, name): value
        for key, owner in owners.items()
        for name, value in [*vars(owner).items(), ("its class", type(owner))]
        if callable(value) or hasattr(type(value), "__get__") or name == "weakref"
    }
    return found | {("meta_path", number): finder for number, finder in enumerate(sys.meta_path)}


def changes(before):
    after = namespaces()
    return [key[1] for key in before.keys() | after.keys() if before.get(key) is not after.get(key)]


def work():
    layer = nn.TransformerEncoderLayer(4, 2, 4)
    return layer(torch.from_numpy(np.ones((2, 4), np.float32)))


@pytest.fixture
def before():
    with tensortrace.trace(), tensortrace.rehearse_cuda():  # Whatever these import is imported now.
        work()
    work()
    return namespaces()


def test_every_namespace_is_as_it_was(before):
    with tensortrace.trace():
        kept = work()
        assert {"__getattr__", "__init__", "its class", "set_skip_guard_eval_unsafe"} < set(changes(before))
    assert changes(before) == []
    assert torch._C._len_torch_function_stack() == 0
    assert weakref.getweakrefs(kept) == []
    assert set(map(type, vars(torch))) == {str}
    assert sys._getframe().f_trace is None or sys.gettrace()
    assert sys.getprofile() is None


@pytest.mark.parametrize("trace_starts", [0, 1], ids=["trace first", "rehearsal first"])
@pytest.mark.parametrize("trace_ends", [0, 1], ids=["trace ends first", "rehearsal ends first"])
def test_a_trace_and_a_rehearsal_may_overlap_in_any_order(before, trace_starts, trace_ends):
    tracing, rehearsing = ExitStack(), ExitStack()
    steps = [(tracing, tensortrace.trace()), (rehearsing, tensortrace.rehearse_cuda())]
    for stack, context in steps[::-1] if trace_starts else steps:
        stack.enter_context(context)
    for stack, _ in steps[::-1] if trace_ends else steps:
        stack.close()
    assert changes(before) == []


def test_a_strangers_patch_over_ours_stays_and_works():
    with tensortrace.trace() as trace:
        ours = torch.Tensor.set_
        torch.Tensor.set_ = theirs = lambda *args: ours(*args)
    try:
        assert torch.Tensor.set_ is theirs
        assert torch.ones(1).set_(torch.zeros(2)).tolist() == [0, 0]
    finally:
        del torch.Tensor.set_
    assert len(trace.graph) == 0


STOP_AMID_THREADS = """
import faulthandler, gc, threading, time
import tensortrace

def spin():
    while True:
        (lambda: time.sleep(0.0005))()

for _ in range(12):
    threading.Thread(target=spin, daemon=True).start()
with tensortrace.trace() as trace:
    places = trace._session.recorder.places
faulthandler.dump_traceback_later(120, exit=True)
gc.set_threshold(5)
for _ in range(3000):
    for _ in range(3):
        cycle = [threading.local()]
        cycle.append(cycle)
    places.leave_frames()
assert gc.isenabled()
"""


def test_a_stop_does_not_deadlock_with_the_collector():
    run = subprocess.run([sys.executable, "-c", STOP_AMID_THREADS], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


def test_a_late_finaliser_can_call_pytorch_under_a_trace_that_never_stopped(tmp_path):
    result = run_python(
        tmp_path,
        """
        import os, numpy, torch, tensortrace

        class Late:
            def __del__(self, convert=torch.from_numpy, array=numpy.ones(2), write=os.write):
                write(1, b"%d" % (convert(array) + 1).sum().item())

        tensortrace.trace().start()
        torch.ones(1) + 1
        os.late = Late()
        """,
    )
    assert (result.stdout, result.stderr) == ("4", "")
