"""``swap_tensors`` refuses a tensor that has a weak reference, and ``Module.to`` can call it."""

from __future__ import annotations

import weakref
from types import FrameType, SimpleNamespace
from typing import Any

import torch

from tensortrace.capture.hooks.wrap import observed
from tensortrace.capture.recorder.recorder import Recorder
from tensortrace.capture.recorder.tensor_table import Entry
from tensortrace.support.patching import Patches, require


def install(patches: Patches, recorder: Recorder) -> None:
    require(torch.utils, "weakref")
    swap = require(torch._C, "_swap_tensor_impl")

    def other_references(target: object) -> list[object]:
        return [reference for reference in weakref.getweakrefs(target) if not isinstance(reference, Entry)]

    def note(frame: FrameType, pair: Any, *_: object) -> None:
        recorder.observe("swap_tensors", frame, pair, pair)

    # The function's own view of the module, so that a copy imported earlier is covered too.
    patches.set(torch.utils, "weakref", SimpleNamespace(**{**vars(weakref), "getweakrefs": other_references}))
    patches.set(torch._C, "_swap_tensor_impl", observed(recorder, swap, note, changes=2))
