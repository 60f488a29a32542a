"""CUDA's autocast policy. PyTorch's own applies to real CUDA tensors only, and the CPU's differs."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor

from tensortrace.rehearsal.core import placement
from tensortrace.rehearsal.core.gpus import HOST
from tensortrace.rehearsal.ops import recurrent
from tensortrace.rehearsal.ops.calls import RehearsedCall, names

# The lists of ATen/autocast_mode.h, with the C++ composites that end in one of their operators.
LOWER_PRECISION = names(
    """
    _convolution convolution conv1d conv2d conv3d conv_tbc conv_transpose1d conv_transpose2d conv_transpose3d
    prelu addmm addmv addr matmul einsum mm mv linalg_vecdot linear addbmm baddbmm bmm chain_matmul
    linalg_multi_dot lstm_cell gru_cell rnn_tanh_cell rnn_relu_cell scaled_dot_product_attention
    lstm gru rnn_tanh rnn_relu
    """
)
_FLOAT32 = names(
    """
    acos asin cosh erfinv exp expm1 log log10 log2 log1p reciprocal rsqrt sinh tan pow softplus layer_norm
    native_layer_norm rms_norm group_norm frobenius_norm nuclear_norm cosine_similarity poisson_nll_loss
    cosine_embedding_loss nll_loss nll_loss2d hinge_embedding_loss kl_div l1_loss smooth_l1_loss huber_loss
    mse_loss margin_ranking_loss multilabel_margin_loss soft_margin_loss triplet_margin_loss multi_margin_loss
    binary_cross_entropy_with_logits dist pdist cdist renorm logsumexp
    upsample_nearest1d upsample_nearest2d upsample_nearest3d upsample_linear1d upsample_bilinear2d
    upsample_trilinear3d upsample_bicubic2d _upsample_bilinear2d_aa _upsample_bicubic2d_aa
    _upsample_nearest_exact1d _upsample_nearest_exact2d _upsample_nearest_exact3d
    nll_loss_nd cross_entropy_loss square pairwise_distance linalg_norm
    """
)
_FLOAT32_UNLESS_TOLD = names(
    "prod softmax log_softmax cumprod cumsum linalg_vector_norm linalg_matrix_norm sum norm"
)
_WIDEST = names(
    "addcdiv addcmul atan2 bilinear cross dot vdot grid_sampler index_put tensordot scatter_add inner"
)
# C++ composites that work in float32, and whose last step is a matrix product.
_END_IN_A_PRODUCT = names("cov corrcoef linalg_pinv linalg_matrix_power")
_CPU_AUTOCAST = torch._C.DispatchKeySet(torch._C.DispatchKey.AutocastCPU)


def is_on() -> bool:
    return torch.is_autocast_enabled("cuda")


def cpu_autocast_off() -> AbstractContextManager[Any]:
    """``autocast("cpu")`` leaves CUDA tensors alone."""
    return (
        torch._C._ExcludeDispatchKeyGuard(_CPU_AUTOCAST)
        if torch.is_autocast_enabled("cpu")
        else nullcontext()
    )


def cast(call: RehearsedCall, place: int) -> RehearsedCall:
    dtype = _dtype_for(call) if is_on() and call.kwargs.get("out") is None else None
    if dtype is None:
        return call

    def convert(tensor: Tensor) -> Tensor:
        if not _is_eligible(tensor):
            return tensor
        converted = tensor.to(dtype)
        placement.put(converted, place)
        return converted

    return call.with_tensors(convert)


def cast_result(call: RehearsedCall, result: Any) -> Any:
    if call.name not in _END_IN_A_PRODUCT or not is_on() or call.kwargs.get("out") is not None:
        return result
    if call.name == "linalg_matrix_power" and abs(call.argument(1, "n")) < 2:
        return result
    dtype = torch.get_autocast_dtype("cuda")
    return result.to(dtype) if result.dtype == torch.float32 else result


def _dtype_for(call: RehearsedCall) -> torch.dtype | None:
    if recurrent.uses_cudnn(call):
        return torch.float16  # Also under bfloat16 autocast.
    if call.name in LOWER_PRECISION:
        return torch.get_autocast_dtype("cuda")
    # torchvision's operators, such as nms, compute in float32.
    if call.name in _FLOAT32 or call.name.startswith("torchvision."):
        return torch.float32
    if call.name in _FLOAT32_UNLESS_TOLD:
        told = any(isinstance(value, torch.dtype) for value in (*call.args, *call.kwargs.values()))
        return None if told else torch.float32
    if call.name in _WIDEST:
        dtypes = {tensor.dtype for tensor in call.tensors() if _is_eligible(tensor)}
        return torch.float32 if torch.float32 in dtypes else None
    if call.name == "binary_cross_entropy":
        raise RuntimeError(
            "torch.nn.functional.binary_cross_entropy and torch.nn.BCELoss are unsafe to autocast.\n"
            "Many models use a sigmoid layer right before the binary cross entropy layer.\n"
            "In this case, combine the two layers using "
            "torch.nn.functional.binary_cross_entropy_with_logits\n"
            "or torch.nn.BCEWithLogitsLoss.  binary_cross_entropy_with_logits and BCEWithLogits are\n"
            "safe to autocast."
        )
    return None


def _is_eligible(tensor: Tensor) -> bool:
    return tensor.is_floating_point() and tensor.dtype != torch.float64 and placement.place_of(tensor) != HOST
