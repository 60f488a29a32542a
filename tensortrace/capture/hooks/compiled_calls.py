"""Records a compiled or scripted call as one opaque operation, so that lineage continues after it."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from types import FrameType
from typing import Any

import torch
from torch import Tensor

from tensortrace.capture.hooks.wrap import observed
from tensortrace.capture.mode import compile_bypass
from tensortrace.capture.mode.dynamo_skip import uncompiled
from tensortrace.capture.recorder import metadata
from tensortrace.capture.recorder.recorder import Recorder
from tensortrace.support import internal_errors
from tensortrace.support.patching import Patches, require

_DEEPEST = 4


def install_compiled(patches: Patches, recorder: Recorder) -> None:
    def record_call(wrapper: FrameType, result: Any) -> None:
        given = wrapper.f_locals
        inputs = (given.get("args"), given.get("kwargs"))
        _record(recorder, "torch.compile", wrapper.f_back or wrapper, inputs, result)

    def catch_result(wrapper: FrameType | None) -> None:
        if wrapper is None or "args" not in wrapper.f_code.co_varnames or not recorder.is_listening():
            return
        if "result" in wrapper.f_code.co_varnames:
            record_call(wrapper, wrapper.f_locals.get("result"))
        elif sys.getprofile() is None:
            wait_for_return(id(wrapper))

    def wait_for_return(wrapper_id: int) -> None:
        """In older releases the result is only on the wrapper's value stack."""

        @uncompiled
        def on_event(frame: FrameType, event: str, result: Any) -> None:
            if event == "return" and id(frame) == wrapper_id:
                sys.setprofile(None)
                with internal_errors.contained():
                    record_call(frame, result)

        sys.setprofile(on_event)

    patches.append(compile_bypass.on_return, catch_result)


def install_scripted(patches: Patches, recorder: Recorder) -> None:
    def note(frame: FrameType, args: Any, kwargs: Any, result: Any) -> None:
        _record(recorder, "TorchScript", frame, (args, kwargs), result)

    for name in ("ScriptFunction", "ScriptMethod"):
        kind = require(torch._C, name)
        patches.set(kind, "__call__", observed(recorder, kind.__call__, note))


def _record(recorder: Recorder, name: str, frame: FrameType, inputs: Any, result: Any) -> None:
    if results := list(_tensors_in(result)):
        recorder.observe(name, frame, list(_tensors_in(inputs)), results, role="opaque")


def _tensors_in(value: Any, depth: int = 0) -> Iterator[Tensor]:
    if metadata.is_tensor(value):
        yield value
    elif depth < _DEEPEST:
        if isinstance(value, dict):
            value = list(dict.values(value))
        elif is_dataclass(value) and not isinstance(value, type):
            value = [getattr(value, field.name, None) for field in fields(value)]
        if isinstance(value, tuple | list):
            for item in value:
                yield from _tensors_in(item, depth + 1)
