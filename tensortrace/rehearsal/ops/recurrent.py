"""How cuDNN's recurrent layers differ from PyTorch's own."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from tensortrace.lineage.operators.families import RECURRENT
from tensortrace.rehearsal.core import gpus
from tensortrace.rehearsal.core.placement import tensors_in
from tensortrace.rehearsal.ops.calls import RehearsedCall
from tensortrace.rehearsal.ops.kernel_table import RELEASE

_DTYPES = {torch.float16, torch.float32, torch.float64} | ({torch.bfloat16} if RELEASE >= (2, 11) else set())


def uses_cudnn(call: RehearsedCall) -> bool:
    if call.name not in RECURRENT or not torch.backends.cudnn.enabled or not call.args:
        return False
    return call.args[0].dtype in _DTYPES and bool(call.args[0].numel())


def states(call: RehearsedCall) -> list[Tensor]:
    return list(tensors_in((_argument(call, 1, "hx"),)))


def check_states(call: RehearsedCall) -> None:
    for name, state in zip(("hx", "cx"), states(call), strict=False):
        if not state.is_contiguous():
            raise RuntimeError(f"rnn: {name} is not contiguous")


def refuse_backward_in_eval(call: RehearsedCall, results: Any) -> None:
    """Outside training, cuDNN keeps nothing for a backward pass."""
    if not _argument(call, 6, "train"):
        for result in tensors_in((results,)):
            if result.grad_fn is not None:
                result.grad_fn.register_prehook(_refuse_backward)


def _refuse_backward(_: object) -> None:
    if gpus.count():
        raise RuntimeError("cudnn RNN backward can only be called in training mode")


def _argument(call: RehearsedCall, position: int, keyword: str) -> Any:
    """A packed sequence's batch sizes come second, and push the other arguments along."""
    is_packed = not isinstance(call.argument(3, "has_biases"), bool)
    return call.argument(position + is_packed, keyword)
