"""A debugger stops at the same places as without a trace."""

import io
import itertools
import pdb
import sys
import types
from contextlib import closing, nullcontext

import numpy as np
import pytest
import torch
from capture.transparency.outcomes import names
from IPython.core.debugger import Pdb as IPythonPdb
from notebook.kernel import PATIENCE, Kernel

import tensortrace
from tensortrace.support.garbage import collector_paused
from tensortrace.support.handler_choice import compiled_handler_type

ARRAY = np.ones(3)


class Samples:
    def __len__(self):
        return 2

    def __getitem__(self, index):
        return torch.ones(1) * index


def train():
    x = torch.from_numpy(ARRAY)
    for step in range(4):
        x = torch.relu(x * step + x.shape[0])
    return torch.Tensor(2)


def load():
    return list(torch.utils.data.DataLoader(Samples()))


def stops_of(program, context, *, command, base=pdb.Pdb, line=None, condition=None):
    stops = []

    class Scripted(base):
        def interaction(self, frame, traceback):
            stops.append((frame.f_code.co_name, frame.f_lineno))
            if command == "next":
                self.set_next(frame)
            else:
                getattr(self, f"set_{command}")()

    debugger = Scripted(stdout=io.StringIO(), nosigint=True, readrc=False)
    if line:
        debugger.set_break(debugger.canonic(__file__), line, cond=condition)
    try:
        with context, collector_paused():  # The debugger would stop in whatever a collection finalises.
            debugger.runcall(program)
    finally:
        debugger.clear_all_breaks()
    return stops


@pytest.mark.parametrize("base", [pdb.Pdb, IPythonPdb])
@pytest.mark.parametrize(
    "script",
    [
        {"command": "continue", "line": train.__code__.co_firstlineno + 3},
        {"command": "continue", "line": train.__code__.co_firstlineno + 3, "condition": "step == 2"},
        {"command": "next"},
        {"command": "step"},
    ],
    ids=["breakpoint", "condition", "next", "step"],
)
def test_pdb_stops_at_the_same_places(base, script):
    trace = tensortrace.trace()
    assert stops_of(train, trace, base=base, **script) == stops_of(train, nullcontext(), base=base, **script)
    assert names(trace.graph).count("relu") == 4


def test_pdb_steps_through_our_wrappers_into_the_programs_code():
    load()  # The first call fills PyTorch's caches.

    def own_stops(context):
        return [
            stop for stop in stops_of(load, context, command="step") if stop[0] in ("__getitem__", "fetch")
        ]

    assert own_stops(tensortrace.trace()) == own_stops(nullcontext()) != []


def test_under_a_debugger_that_cannot_be_told_no_frame_of_ours_has_the_users_file(monkeypatch):
    files = []

    def note(frame, event, argument):
        files.append((frame.f_code.co_filename, frame.f_code.co_name))

    monkeypatch.setitem(sys.modules, "pydevd", types.SimpleNamespace(PyDB=object))
    with tensortrace.trace():
        sys.setprofile(note)
        train()
        sys.setprofile(None)
    assert compiled_handler_type() or ("<tensortrace>", "<tensortrace>") in files
    assert (__file__, "<tensortrace>") not in files


CELL = """\
def train():
    x = torch.ones(3)
    for step in range(3):
        x = torch.relu(x * 2 + x.shape[0])
        x = x.cos() + torch.from_numpy(array)
    return x
train();
"""


class DebuggedKernel(Kernel):
    """With the debugger of JupyterLab and VS Code attached."""

    numbers = itertools.count(1)

    def debug(self, command, **arguments):
        request = {"type": "request", "seq": next(self.numbers), "command": command, "arguments": arguments}
        self.client.control_channel.send(self.client.session.msg("debug_request", request))
        return self.client.get_control_msg(timeout=PATIENCE)["content"].get("body")

    def stops(self, code, action="continue"):
        sent, stops = self.client.execute(code), []
        while True:
            message = self.client.get_iopub_msg(timeout=PATIENCE)
            content = message["content"]
            if message["msg_type"] == "debug_event" and content["event"] == "stopped":
                thread = content["body"]["threadId"]
                frame = self.debug("stackTrace", threadId=thread)["stackFrames"][0]
                stops.append((frame["name"], frame["line"]))
                self.debug(action if len(stops) < 7 else "continue", threadId=thread)
            elif content.get("execution_state") == "idle" and message["parent_header"].get("msg_id") == sent:
                return stops


def test_the_notebooks_debugger_stops_at_the_same_places(tmp_path):
    with closing(DebuggedKernel(tmp_path)) as kernel:
        kernel.stops("import numpy, torch; array = numpy.ones(3)")
        kernel.debug("initialize", clientID="test", adapterID="python", pathFormat="path", linesStartAt1=True)
        kernel.debug("attach")
        kernel.debug("configurationDone")
        path = kernel.debug("dumpCell", code=CELL)["sourcePath"]
        kernel.debug("setBreakpoints", source={"path": path}, breakpoints=[{"line": 4}])
        actions = ("stepIn", "next", "continue")
        untraced = [kernel.stops(CELL, action) for action in actions]
        kernel.stops("%load_ext tensortrace")
        assert [kernel.stops(CELL, action) for action in actions] == untraced
    assert untraced[-1] == [("train", 4)] * 3
