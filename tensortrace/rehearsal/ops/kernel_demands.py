"""What single CUDA kernels demand of their operands, where the CPU's take more."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from tensortrace.rehearsal.ops.calls import RehearsedCall
from tensortrace.rehearsal.ops.dtype_names import HALVES, no_kernel, scalar_type_name
from tensortrace.rehearsal.ops.kernel_table import RELEASE

_ALIGNMENT = 8  # Of a head's size in half precision, for the memory-efficient attention kernel.


def check(call: RehearsedCall) -> None:
    demand = _powers_of_two if call.name.startswith("fft_") else _DEMANDS.get(call.name)
    if demand is not None and not call.is_overridden():
        demand(call)


def _parameters_match_input(call: RehearsedCall) -> None:
    """The CPU normalises half precision with float32 parameters. On CUDA only batch norm does."""
    data, *parameters = call.tensors()
    if data.dtype in HALVES and data.numel() and any(other.dtype == torch.float32 for other in parameters):
        raise RuntimeError(f"expected scalar type {scalar_type_name(data.dtype)} but found Float")


def _mask_matches_query(call: RehearsedCall) -> None:
    """The memory-efficient kernel is chosen before the mask's dtype is looked at."""
    mask = call.argument(3, "attn_mask")
    inputs = [call.argument(position, name) for position, name in enumerate(("query", "key", "value"))]
    if not isinstance(mask, Tensor) or mask.dtype != torch.float32 or mask.is_nested:
        return
    if mask.layout != torch.strided or mask.stride()[-1:] != (1,):
        return
    query = inputs[0]
    ndims = (3, 4) if RELEASE >= (2, 14) else (4,)
    if torch.backends.cuda.mem_efficient_sdp_enabled() and all(
        x.dtype == query.dtype
        and x.dtype in HALVES
        and not x.is_nested
        and x.dim() in ndims
        and x.numel()
        and x.shape[:-2] == query.shape[:-2]
        and x.stride(-1) == 1
        and x.size(-1) % _ALIGNMENT == 0
        for x in inputs
    ):
        raise RuntimeError("invalid dtype for bias - should match query's dtype")


def _powers_of_two(call: RehearsedCall) -> None:
    signal = call.argument(0, "input", "x", "a")
    if call.name.endswith("shift") or signal.dtype not in (torch.float16, torch.complex32):
        return
    sizes = [call.argument(1, "n_fft")] if call.name == "stft" else _transformed_sizes(call, signal.shape)
    if any(size > 0 and size & (size - 1) for size in sizes):
        raise RuntimeError(
            "cuFFT only supports dimensions whose sizes are powers of two when computing in half precision, "
            f"but got a signal size of{sizes}"
        )


def _transformed_sizes(call: RehearsedCall, shape: Sequence[int]) -> list[int]:
    """Empty for arguments that PyTorch refuses in its own words."""
    asked, dims = call.argument(1, "n", "s"), call.argument(2, "dim", "axis")
    asked, dims = (
        value if value is None or isinstance(value, Sequence) else [value] for value in (asked, dims)
    )
    if dims is None:
        count = 1 if call.name.endswith("fft") else 2 if call.name.endswith("2") else len(asked or shape)
        dims = range(-count, 0)
    asked = asked or [None] * len(dims)
    if not dims or len(asked) != len(dims) or any(not -len(shape) <= dim < len(shape) for dim in dims):
        return []
    sizes = [shape[dim] if size in (None, -1) else int(size) for size, dim in zip(asked, dims, strict=True)]
    if call.name.startswith(("fft_irfft", "fft_hfft")) and asked[-1] in (None, -1):
        sizes[-1] = 2 * (sizes[-1] - 1)  # The input is one half of a symmetric signal.
    return sizes


def _gradients_can_be_unscaled(call: RehearsedCall) -> None:
    if any(gradient.dtype == torch.bfloat16 for gradient in call.argument(0, "self")):
        raise no_kernel("_amp_foreach_non_finite_check_and_unscale_cuda", torch.bfloat16)


def _has_one_driver(call: RehearsedCall) -> None:
    if str(call.kwargs.get("driver") or "gels").lower() != "gels":
        raise RuntimeError("torch.linalg.lstsq: `driver` other than `gels` is not supported on CUDA")


_DEMANDS: dict[str, Callable[[RehearsedCall], None]] = {
    **dict.fromkeys(
        ("layer_norm", "native_layer_norm", "group_norm", "native_group_norm"), _parameters_match_input
    ),
    "scaled_dot_product_attention": _mask_matches_query,
    "linalg_lstsq": _has_one_driver,
    "stft": _powers_of_two,
    "_amp_foreach_non_finite_check_and_unscale_": _gradients_can_be_unscaled,
}
