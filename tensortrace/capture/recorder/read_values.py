"""Reads tensor values so that no mode, subclass or autograd graph sees it."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import torch
from torch import Tensor
from torch.nn import Parameter

from tensortrace.capture.mode.private_names import DisableTorchFunction, TensorBase
from tensortrace.lineage.operators.families import names
from tensortrace.support import pretend_gpu

_FLOATS = (torch.float32, torch.float64, torch.float16, torch.bfloat16)
_BINS = 24
_MOST_READ = 2**18
_METHODS_USED = names(
    "abs aminmax all any cpu detach diff dim element_size expand is_floating_point isfinite isnan long max "
    "numel trunc __add__ __bool__ __float__ __getitem__ __gt__ __int__ __lt__ __ne__"
)


@contextmanager
def unobserved() -> Iterator[None]:
    with (
        DisableTorchFunction(),
        torch._C._DisableTorchDispatch(),
        torch._C._DisableFuncTorch(),
        torch.no_grad(),
    ):
        yield


def is_readable(tensor: object, *, wait: bool = False) -> bool:
    """Reading from an accelerator would wait for it, and a dispatch mode or a transform would notice."""
    if type(tensor) is not Tensor and type(tensor) is not Parameter:
        return False
    if torch._C._len_torch_dispatch_stack() or torch._C._functorch.is_functorch_wrapped_tensor(tensor):
        return False
    if _has_wrapped_methods():
        return False
    with DisableTorchFunction():
        is_dense = tensor.layout is torch.strided and not (tensor.is_nested or tensor.is_quantized)
        return is_dense and _is_at_hand(tensor, wait)


def _is_at_hand(tensor: Tensor, wait: bool) -> bool:
    """A rehearsed GPU is read no more often than a real one, so that both give the same findings."""
    if wait:
        return not (tensor.is_meta or (tensor.is_cuda and torch._C._cuda_isCurrentStreamCapturing()))
    return is_on_host(tensor)


def is_on_host(tensor: Tensor) -> bool:
    """With torch functions off, a rehearsed tensor's own ``is_cpu`` is true."""
    return tensor.is_cpu and not pretend_gpu.holds(tensor)


def after_failure(tensor: Tensor | None) -> Tensor | None:
    """Its values on the CPU. Once a call has failed, a wait costs nothing."""
    with suppress(RuntimeError):  # After a device-side assert, every question to the GPU raises.
        if tensor is not None and is_readable(tensor, wait=True):
            with unobserved():
                return tensor.detach().cpu()
    return None


def _has_wrapped_methods() -> bool:
    """Whether a read would run a wrapper that the program has put on Tensor."""
    own = vars(Tensor)
    return any(own[name] is not getattr(TensorBase, name) for name in own.keys() & _METHODS_USED)


def nonfinite_kind(value: Any) -> str:
    """``nan``, ``inf`` or nothing, for a number or a readable tensor."""
    if not isinstance(value, Tensor):
        return (
            "" if type(value) is not float or math.isfinite(value) else "nan" if math.isnan(value) else "inf"
        )
    with unobserved():
        if not value.is_floating_point() or value.element_size() < 2 or value.isfinite().all():
            return ""
        return "nan" if value.isnan().any() else "inf"


def largest_with_fraction(value: Any) -> float:
    """The largest magnitude in a float or a readable tensor, if any of it is not a whole number. Else 0."""
    if _has_wrapped_methods():
        return 0.0
    with unobserved():
        numbers = part_of(torch.as_tensor(value).detach())
        if not numbers.is_floating_point() or numbers.element_size() < 2:
            return 0.0
        numbers = numbers[numbers.isfinite()]
        return float(numbers.abs().max()) if (numbers != numbers.trunc()).any() else 0.0


def wrapped_below_zero(difference: Tensor, subtrahend: Any) -> bool:
    with unobserved():
        if isinstance(subtrahend, Tensor):
            subtrahend = part_of(subtrahend.expand(difference.shape))
        return bool((part_of(difference).long() + subtrahend > torch.iinfo(difference.dtype).max).any())


def steps_down(tensor: Tensor, n: int = 1, dim: int = -1) -> bool:
    with unobserved():
        return bool((part_of(tensor, unbroken=dim % tensor.dim()).long().diff(n, dim) < 0).any())


def part_of(tensor: Tensor, unbroken: int | None = None, most: int = _MOST_READ) -> Tensor:
    """A view of a bounded, even sample. A check on all of a large tensor would copy it several times."""
    while tensor.numel() > most:
        dim = tensor.shape.index(size := max(tensor.shape))
        half = slice(size // 2) if dim == unbroken else slice(None, None, 2)
        tensor = tensor[(*[slice(None)] * dim, half)]
    return tensor


def statistics(tensor: Tensor) -> dict[str, Any]:
    if not is_readable(tensor, wait=True) or tensor.is_complex():
        return {"unavailable": "Only plain, dense, real tensors are summarised."}
    with unobserved():
        numbers = tensor.detach().cpu().double().flatten()
        finite = numbers[numbers.isfinite()]
        summary: dict[str, Any] = {
            "count": numbers.numel(),
            "nan": int(numbers.isnan().sum()),
            "inf": int(numbers.isinf().sum()),
            **dict.fromkeys(("min", "max", "mean")),
            "histogram": {"counts": [], "edges": []},
        }
        if finite.numel():
            counts, edges = torch.histogram(finite, _BINS)
            summary.update(min=float(finite.min()), max=float(finite.max()), mean=float(finite.mean()))
            summary["histogram"] = {"counts": counts.long().tolist(), "edges": edges.tolist()}
        return summary


def gradient_norm(tensor: Tensor) -> float | None:
    if not is_readable(tensor, wait=True):
        return None
    with unobserved():
        gradient = tensor.grad if tensor.is_leaf or tensor.retains_grad else None
        if gradient is None or gradient.is_complex():
            return None
        return float((gradient.coalesce().values() if gradient.is_sparse else gradient).cpu().double().norm())


def number_in(tensor: Tensor, *, wait: bool = False) -> float | None:
    """The value of a loss. It runs at every step, so the caller has turned torch functions off already."""
    is_single = _is_plain_float(tensor, wait) and TensorBase.numel(tensor) == 1
    return TensorBase.item(tensor) if is_single else None


def has_nonfinite(tensor: Tensor | None, *, wait: bool = False, allow_inf: bool = False) -> bool:
    """The same holds for this. A sum is the cheapest pass, and is seldom infinite unless a term is."""
    if tensor is None or not _is_plain_float(tensor, wait):
        return False
    values = TensorBase.detach(tensor)
    if math.isfinite(TensorBase.item(TensorBase.sum(values))):
        return False
    is_fine = TensorBase.eq(values, values) if allow_inf else TensorBase.isfinite(values)
    return not TensorBase.item(TensorBase.all(is_fine))


def integers_at(table: Tensor, rows: list[int]) -> list[Any]:
    """Some entries of a vector of indices on the CPU. There are none for any other tensor."""
    with DisableTorchFunction():
        if not (_is_plain(table, wait=False) and table.dtype is torch.int64 and table.ndim == 1):
            return []
        is_within = min(rows) >= 0 and max(rows) < table.shape[0]
        return TensorBase.tolist(TensorBase.__getitem__(table, rows)) if is_within else []


def holds_only(tensor: Tensor | None, number: int) -> bool:
    """Whether integers on the CPU are all one number."""
    if tensor is None or not _is_plain(tensor, wait=False) or not TensorBase.numel(tensor):
        return False
    return tensor.dtype is torch.int64 and bool(
        TensorBase.item(TensorBase.all(TensorBase.eq(tensor, number)))
    )


def _is_plain_float(tensor: Tensor, wait: bool) -> bool:
    return _is_plain(tensor, wait) and tensor.dtype in _FLOATS


def _is_plain(tensor: Tensor, wait: bool) -> bool:
    return (
        (type(tensor) is Tensor or type(tensor) is Parameter)
        and _is_at_hand(tensor, wait)
        and tensor.layout is torch.strided
        and not tensor.is_nested
        and not torch._C._len_torch_dispatch_stack()
        and not torch._C._are_functorch_transforms_active()
        and not torch._C._autograd._profiler_enabled()
    )
