"""One call that reached the mode, under the name of the operator behind it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from tensortrace.lineage.operators.signatures import bind, canonical, plain_form
from tensortrace.lineage.operators.table import operator_named
from tensortrace.rehearsal.core.placement import is_wrapper, tensors_in

_SYMBOLS = {
    "__matmul__": "matmul",
    "__pow__": "pow",
    "__ipow__": "pow_",
    "__getitem__": "getitem",
    "__setitem__": "setitem",
    "__eq__": "eq",
}


@dataclass(slots=True)
class RehearsedCall:
    mode: TorchFunctionMode
    func: Callable[..., Any]
    name: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    @property
    def family(self) -> str:
        """The name that an operator shares with its in-place form."""
        return self.name if self.name.endswith("__") else self.name.removesuffix("_")

    def run(self) -> Any:
        return self.func(*self.args, **self.kwargs)

    def tensors(self) -> list[Tensor]:
        return list(tensors_in((*self.args, *self.kwargs.values())))

    def is_overridden(self) -> bool:
        """A subclass among the operands has its own code for the call, so the kernel is not known."""
        return any(is_wrapper(tensor) or _has_own_functions(type(tensor)) for tensor in self.tensors())

    def argument(self, position: int, *keywords: str) -> Any:
        if position < len(self.args):
            return self.args[position]
        return next((self.kwargs[keyword] for keyword in keywords if keyword in self.kwargs), None)

    def host_operands(self) -> list[Tensor]:
        """Those that the operator's description wants on the CPU, wherever the others are."""
        if not (wanted := operator_named(self.name).on_host):
            return []
        given = (*self.args, *self.kwargs.values())
        binding = bind(
            self.name, tuple(isinstance(value, Tensor) for value in given), tuple(self.kwargs), False
        )
        named = zip((*binding.positional, *binding.keywords), given, strict=False) if binding else ()
        return [value for name, value in named if name in wanted and isinstance(value, Tensor)]

    def with_argument(self, position: int, value: Any) -> RehearsedCall:
        return replace(self, args=(*self.args[:position], value, *self.args[position + 1 :]))

    def with_keywords(self, **changes: Any) -> RehearsedCall:
        return replace(self, kwargs=self.kwargs | changes)

    def with_tensors(self, change: Callable[[Tensor], Tensor]) -> RehearsedCall:
        kwargs = {keyword: map_tensors(change, value) for keyword, value in self.kwargs.items()}
        return replace(self, args=map_tensors(change, self.args), kwargs=kwargs)


def _has_own_functions(kind: type[Tensor]) -> bool:
    handler = getattr(kind.__torch_function__, "__func__", kind.__torch_function__)
    return handler not in (
        vars(Tensor)["__torch_function__"].__func__,
        torch._C._disabled_torch_function_impl,
    )


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


def map_tensors(change: Callable[[Tensor], Tensor], value: Any) -> Any:
    if isinstance(value, Tensor):
        return change(value)
    if type(value) in (list, tuple) or type(value).__module__ == "torch.return_types":
        return type(value)([map_tensors(change, item) for item in value])
    return value


@lru_cache(maxsize=4096)
def name_of(func: Any) -> str:
    """``add`` for every spelling of that operator, and ``device.get`` for a property."""
    name: str = getattr(func, "__name__", "")
    if name in ("__get__", "__set__", "__delete__"):
        return f"{getattr(func.__self__, '__name__', '')}.{name.strip('_')}"
    if isinstance(func, torch._ops.OpOverload | torch._ops.OpOverloadPacket):
        namespace, name = str(func).split(".")[:2]
        return name if namespace == "aten" else f"{namespace}.{name}"
    if (getattr(func, "__module__", None) or "torch").partition(".")[0] != "torch":
        return f"{func.__module__}.{name}"
    if name.endswith("__") or name.startswith(("_", "rsub")):
        return _SYMBOLS.get(name, name)
    return canonical(name) + name.removeprefix(plain_form(name))
