"""The dtypes for which CUDA and the CPU have different kernels."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from tensortrace.rehearsal.ops.autocast import LOWER_PRECISION
from tensortrace.rehearsal.ops.calls import RehearsedCall, map_tensors, names
from tensortrace.rehearsal.ops.dtype_names import HALVES, no_kernel, scalar_type_name
from tensortrace.rehearsal.ops.kernel_table import CPU_ONLY, CUDA_ONLY, NO_CUDA_KERNEL

# Their second and third results are the mean and the spread, which CUDA keeps in float32.
_WITH_STATISTICS = names(
    "native_layer_norm native_batch_norm _native_batch_norm_legit _batch_norm_with_update"
)
# These have half-precision kernels in every release, which the operator database does not test.
_ALSO_HALF = names("stft")
_RESULT_OF_BOOLS = {"trace": torch.int64, "softsign": torch.float32}
_LISTED = {key.partition(":")[0] for key in CPU_ONLY | CUDA_ONLY}
_OF_INTEREST = LOWER_PRECISION | _WITH_STATISTICS | _ALSO_HALF | _LISTED
_KERNEL_NAMES = {
    **dict.fromkeys(
        ("mm", "addmm", "linear", "tensordot", "inner", "addbmm", "linalg_multi_dot"), "addmm_cuda"
    ),
    **dict.fromkeys(("bmm", "baddbmm", "einsum", "bilinear"), "baddbmm_cuda"),
    **dict.fromkeys(("mv", "addmv"), "addmv_impl_cuda"),
    "max_pool2d": "max_pool2d_with_indices_out_cuda_frame",
    "max_pool3d": "max_pool3d_with_indices_out_frame",
    "avg_pool2d": "avg_pool2d_out_cuda_frame",
    "conv2d": "slow_conv2d_cuda",
    "dot": "dot",
    "vdot": "dot",
}


def check_exists(call: RehearsedCall) -> None:
    """The dispatcher looks for a kernel before anything looks at the operands."""
    reduces = call.name == "_sparse_mm" and call.argument(2, "reduce") is not None
    if (call.name in NO_CUDA_KERNEL or reduces) and not call.is_overridden():
        raise NotImplementedError(
            f"Could not run 'aten::{call.name}' with arguments from the 'CUDA' backend."
        )


def run(call: RehearsedCall) -> Any:
    if _kernel_of(call) not in _OF_INTEREST:
        return call.run()
    if call.name == "scaled_dot_product_attention" and not torch.backends.cuda.math_sdp_enabled():
        with sdpa_kernel(SDPBackend.MATH):  # The program chose a backend that only a GPU has.
            return run(call)
    tensors = call.tensors()
    dtype = tensors[0].dtype
    if _is_listed(CPU_ONLY, call, dtype) and _reaches_a_kernel(call, tensors):
        if not _writes(call):
            call.run()  # A wrong shape or a second dtype is found first, on CUDA too.
        raise _no_kernel(_kernel_of(call), tensors)
    if dtype in HALVES and call.name in _WITH_STATISTICS:
        output, mean, spread, *others = call.run()
        return output, mean.float(), spread.float(), *others
    if (
        _is_listed(CUDA_ONLY, call, dtype)
        or (dtype in HALVES and call.name in LOWER_PRECISION)
        or (dtype == torch.float16 and call.name in _ALSO_HALF)
    ):
        return _run_wider(call, tensors, dtype)
    return call.run()


def _kernel_of(call: RehearsedCall) -> str:
    if call.name == "max_pool1d_with_indices":  # It is pooled as an image of one row.
        return "max_pool2d"
    return call.family.removesuffix("_with_indices")


def _is_listed(table: dict[str, set[str]], call: RehearsedCall, dtype: torch.dtype) -> bool:
    variants = [value for value in (*call.args, *call.kwargs.values()) if isinstance(value, str)]
    name = _kernel_of(call)
    keys = [name, *(f"{name}:{variant}" for variant in variants)]
    return any(str(dtype).removeprefix("torch.") in table.get(key, ()) for key in keys)


def _writes(call: RehearsedCall) -> bool:
    return call.name != call.family or call.kwargs.get("out") is not None


def _reaches_a_kernel(call: RehearsedCall, tensors: list[Tensor]) -> bool:
    if call.is_overridden():
        return False
    if any(tensor.layout != torch.strided or tensor.is_nested or tensor.numel() == 0 for tensor in tensors):
        return False
    if call.name == "einsum":
        return _contracts(call.args[0], tensors)
    if call.name == "inner":
        return all(tensor.dim() > 0 for tensor in tensors)
    if call.name == "tensordot":  # One number may be had with a product and a sum.
        return bool(call.run().numel() > 1)
    return True


def _contracts(equation: Any, tensors: list[Tensor]) -> bool:
    """Whether einsum sums over an index that two operands share. Otherwise it needs no matrix product."""
    if not isinstance(equation, str) or "." in equation:
        return False
    inputs, _, output = equation.replace(" ", "").partition("->")
    long_indices = [
        index
        for term, tensor in zip(inputs.split(","), tensors, strict=False)
        for index in {index for index, size in zip(term, tensor.shape, strict=False) if size > 1}
    ]
    return any(long_indices.count(index) > 1 and index not in output for index in long_indices)


def _no_kernel(name: str, tensors: list[Tensor]) -> RuntimeError:
    dtype = tensors[0].dtype
    if name.startswith("conv") and torch.backends.cudnn.enabled:
        return RuntimeError(f"getCudnnDataTypeFromScalarType() not supported for {scalar_type_name(dtype)}")
    if name == "histc" and dtype == torch.float16:
        return RuntimeError("HalfTensor is not supported")
    if name == "matmul":
        left, right = tensors[0].dim(), tensors[1].dim()
        name = "bmm" if right > 2 else "mm" if right == 2 else "mv" if left > 1 else "dot"
    return no_kernel(_KERNEL_NAMES.get(name, f"{name}_cuda"), dtype)


def _run_wider(call: RehearsedCall, tensors: list[Tensor], dtype: torch.dtype) -> Any:
    """The CPU's own kernel is missing or slow. A GPU, too, accumulates half precision in float32."""
    if _writes(call) or any(tensor.is_floating_point() and tensor.dtype != dtype for tensor in tensors):
        return call.run()
    wide = torch.float32 if dtype in HALVES else torch.float64
    narrow = {wide: dtype, torch.complex64: torch.complex32}
    if dtype == torch.bfloat16 and call.name.startswith(
        ("fft_", "stft")
    ):  # No complex dtype is made of bfloat16.
        narrow = {}
    elif dtype == torch.bool:
        narrow[wide] = _RESULT_OF_BOOLS.get(call.name, dtype)
    result = call.with_tensors(lambda tensor: tensor.to(wide) if tensor.dtype == dtype else tensor).run()
    return map_tensors(lambda tensor: tensor.to(narrow.get(tensor.dtype, tensor.dtype)), result)
