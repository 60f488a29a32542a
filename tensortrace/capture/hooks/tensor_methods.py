"""Records ``Tensor(...)``, ``Parameter(...)``, ``set_`` and ``as_subclass``, which no function mode sees."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from types import FrameType
from typing import Any

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling

from tensortrace.capture.hooks.wrap import observed
from tensortrace.capture.mode import compile_bypass
from tensortrace.capture.mode.dynamo_skip import uncompiled
from tensortrace.capture.recorder.recorder import Recorder
from tensortrace.support import internal_errors
from tensortrace.support.patching import Patches, hide_frame, require


def install(patches: Patches, recorder: Recorder) -> None:
    @uncompiled
    def initialise(self: Tensor, /, *args: Any, **kwargs: Any) -> None:
        inherited: Any = super(Tensor, self).__init__
        # ``object`` accepts the constructor's arguments only from a class that has no ``__init__`` at all.
        has_own = type(self).__init__ not in (initialise, object.__init__)
        if has_own or getattr(inherited, "__objclass__", None) is not object:
            try:
                inherited(*args, **kwargs)
            except BaseException as error:
                hide_frame(error)
                raise
        if not is_dynamo_compiling():
            with internal_errors.contained():
                if recorder.tensors.version(self) is None and recorder.is_listening():
                    name = "Parameter" if issubclass(type(self), torch.nn.Parameter) else "Tensor"
                    recorder.observe_creation(name, sys._getframe(1), (*args, *kwargs.values()), self)

    methods = {"__init__": initialise} | {name: _observed(recorder, name) for name in ("set_", "as_subclass")}
    patches.on_undo(lambda: _refresh_dynamo(methods))
    _hide_from_dynamo(patches, methods)
    for name, method in methods.items():
        patches.set(Tensor, name, method)


def _hide_from_dynamo(patches: Patches, methods: Mapping[str, Any]) -> None:
    """It would take them for the program's own overrides, and break its graph or fail."""
    replaced, hidden = {name: vars(Tensor).get(name) for name in methods}, set[str]()

    def hide() -> None:
        for name in [name for name in methods if vars(Tensor).get(name) is methods[name]]:
            hidden.add(name)
            delattr(Tensor, name) if replaced[name] is None else setattr(Tensor, name, replaced[name])
        _refresh_dynamo(methods)

    def show() -> None:
        for name in [name for name in hidden if vars(Tensor).get(name) is replaced[name]]:
            setattr(Tensor, name, methods[name])
        hidden.clear()

    patches.append(compile_bypass.before_compiling, hide)
    patches.append(compile_bypass.after_compiling, show)


def _refresh_dynamo(methods: Mapping[str, Any]) -> None:
    """It lists the tensor methods once, and may have done so while ours were in their place."""
    if built_in := getattr(sys.modules.get("torch._dynamo.trace_rules"), "get_tensor_method", None):
        built_in.cache_clear()
    listed = getattr(sys.modules.get("torch._dynamo.variables.tensor"), "all_tensor_attrs", {})
    listed.update({name: getattr(Tensor, name) for name in methods if listed.get(name) is methods[name]})


def _observed(recorder: Recorder, name: str) -> Callable[..., Any]:
    def note(frame: FrameType, args: Any, kwargs: Any, result: Any) -> None:
        recorder.observe_creation(name, frame, (*args, *kwargs.values())[:2], result)

    method = observed(recorder, require(Tensor, name), note, changes=int(name == "set_"))
    method.__module__, method.__qualname__, method.__name__ = "torch", f"Tensor.{name}", name  # For pickle.
    return method
