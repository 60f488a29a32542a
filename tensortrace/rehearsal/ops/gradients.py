"""Gives each gradient the device of its forward tensor, wherever autograd hands one to Python.

The engine makes gradients in C++, where no function mode sees them. They reach Python as ``.grad``
(see ``attributes``), from ``autograd.grad``, in hooks, and in a custom function's ``backward``.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import BackwardCFunction, Function

from tensortrace.rehearsal.core import gpus, placement, usage
from tensortrace.rehearsal.core.gpus import HOST
from tensortrace.rehearsal.core.placement import place_of, tensors_in
from tensortrace.rehearsal.ops import composites
from tensortrace.rehearsal.ops.calls import RehearsedCall
from tensortrace.support.patching import Patches, hide_frame, require

_OUTPUT_PLACES = "tensortrace.output_places"


def _check_seeds(outputs: Any, seeds: Any) -> None:
    """The engine moves a 0-dim gradient to its output's device, and refuses any other."""
    pairs = zip(
        *((side if isinstance(side, list | tuple) else [side]) for side in (outputs, seeds)), strict=False
    )
    for number, (output, seed) in enumerate(pairs):
        if (
            isinstance(output, Tensor)
            and isinstance(seed, Tensor)
            and seed.dim()
            and place_of(seed) != place_of(output)
        ):
            wanted, given = (gpus.device_at(place_of(tensor)) for tensor in (output, seed))
            raise RuntimeError(
                f"invalid gradient at index {number} - expected device {wanted} but got {given}"
            )


def _backward(call: RehearsedCall) -> Any:
    _check_seeds(call.argument(0, "tensors"), call.argument(1, "gradient", "grad_tensors"))
    usage.seen.backward = True
    return composites.enter(call)


def _grad(call: RehearsedCall) -> Any:
    _check_seeds(call.argument(0, "outputs"), call.argument(2, "grad_outputs"))
    grads = composites.enter(call)
    inputs = call.argument(1, "inputs")
    if isinstance(grads, dict):
        pairs = [(inputs[name], grad) for name, grad in grads.items()]
    else:
        pairs = list(zip((inputs,) if isinstance(inputs, Tensor) else inputs, grads, strict=False))
    for source, grad in pairs:
        if isinstance(source, Tensor) and grad is not None:
            placement.put(grad, place_of(source))
    return grads


def _register_hook(call: RehearsedCall) -> Any:
    hook, place_now = call.argument(1, "hook"), place_of(call.args[0])

    @functools.wraps(hook)
    def placed_hook(grad: Tensor | None) -> Any:
        if grad is not None and gpus.count():
            # A parameter may have been moved since, and only its autograd node knows it.
            leaf = getattr(torch._C._current_autograd_node(), "variable", None)
            placement.put(grad, place_now if leaf is None else place_of(leaf))
        return hook(grad)

    return call.func(call.args[0], placed_hook)


HANDLERS: dict[str, Callable[[RehearsedCall], Any]] = {
    # Hooks, custom functions and checkpoints run the program's code, so the mode stays on.
    "backward": _backward,
    "grad": _grad,
    "register_hook": _register_hook,
}


def install(patches: Patches) -> None:
    _place_in_custom_functions(patches)
    patches.feature("The device of gradients in register_backward_hook", lambda: _place_in_old_hooks(patches))


def _place_in_custom_functions(patches: Patches) -> None:
    apply = vars(Function)["apply"]

    @functools.wraps(Function.apply)
    def apply_and_note_places(cls: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            outputs = apply.__get__(None, cls)(*args, **kwargs)
        except BaseException as error:
            hide_frame(error)
            raise
        with torch._C.DisableTorchFunction():
            for output in tensors_in((outputs,)):
                if isinstance(output.grad_fn, BackwardCFunction):
                    output.grad_fn.metadata.setdefault(_OUTPUT_PLACES, {})[output.output_nr] = place_of(
                        output
                    )
        return outputs

    patches.set(Function, "apply", classmethod(apply_and_note_places))
    for name in ("apply", "apply_boxed"):
        if name in vars(BackwardCFunction):
            patches.set(BackwardCFunction, name, _with_placed_gradients(vars(BackwardCFunction)[name]))


def _with_placed_gradients(backward: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(backward)
    def run_backward(node: Any, *args: Any) -> Any:
        places = node.metadata.get(_OUTPUT_PLACES, {})
        for number, grad in enumerate(args[0] if args and isinstance(args[0], list) else args):
            if grad is not None and gpus.count():
                placement.put(grad, places.get(number, _likely_place()))
        try:
            return backward(node, *args)
        except BaseException as error:
            hide_frame(error)
            raise

    return run_backward


def _likely_place() -> int:
    """For a function whose ``apply`` was looked up before the rehearsal began."""
    return gpus.current() if gpus.were_used() else HOST


def _place_in_old_hooks(patches: Patches) -> None:
    """``Module.register_backward_hook`` hooks a C++ node, so its gradients take the module's device."""
    wrapped_hook = require(torch.nn.modules.module, "_WrappedHook")
    call_hook = wrapped_hook.__call__

    def call_with_placed_gradients(self: Any, *args: Any, **kwargs: Any) -> Any:
        node = torch._C._current_autograd_node()
        if node is not None and not isinstance(node, BackwardCFunction) and self.with_module and gpus.count():
            parameter = next(self.module().parameters(), None) if self.module() else None
            placement.put_all(args, _likely_place() if parameter is None else place_of(parameter))
        return call_hook(self, *args, **kwargs)

    patches.set(wrapped_hook, "__call__", call_with_placed_gradients)
