"""The dtypes that operators are said to refuse are those that PyTorch refuses."""

import warnings
from itertools import product

import pytest
import torch
import torch.nn.functional as F

import tensortrace
from tensortrace.api.internal import history_of
from tensortrace.lineage.operators.dtypes import misfit_of
from tensortrace.lineage.operators.table import call_of

EVERYDAY = (torch.float32, torch.float64, torch.int64)
OTHERS = (torch.bool, torch.uint8, torch.int32, torch.bfloat16)
ROWS, SQUARE, ROW = (2, 3), (3, 3), (3,)
CALLS = {
    "linear": (F.linear, ROWS, SQUARE),
    "conv1d": (F.conv1d, (1, 2, 3), (2, 2, 1)),
    "embedding": (F.embedding, ROWS, SQUARE),
    "layer_norm": (lambda x, weight: F.layer_norm(x, ROW, weight), ROWS, ROW),
    "matmul": (torch.matmul, ROWS, SQUARE),
    "bmm": (torch.bmm, (1, *ROWS), (1, *SQUARE)),
    "cdist": (torch.cdist, ROWS, SQUARE),
    "attention": (lambda q, k: F.scaled_dot_product_attention(q, k, k), (1, *ROWS), (1, *ROWS)),
    "labels": (F.cross_entropy, ROWS, (2,)),
    "probabilities": (F.cross_entropy, ROWS, ROWS),
    "nll_loss": (F.nll_loss, ROWS, (2,)),
    "binary": (F.binary_cross_entropy, ROW, ROW),
    "logits": (F.binary_cross_entropy_with_logits, ROW, ROW),
    "subscript": (lambda x, index: x[index], SQUARE, ROW),
    "index_select": (lambda x, index: x.index_select(0, index), SQUARE, ROW),
    "gather": (lambda x, index: x.gather(0, index), SQUARE, ROWS),
    "scatter_add": (lambda x, index, source: x.scatter_add(0, index, source), ROW, ROW, ROW),
    "masked_fill": (lambda x, mask: x.masked_fill(mask, 1), ROW, ROW),
    "softmax": (lambda x: x.softmax(0), ROW),
    "softmax as float": (lambda x: x.softmax(0, dtype=torch.float32), ROW),
    "mean": (torch.mean, ROW),
    "std": (torch.std, ROW),
    "and": (torch.bitwise_and, ROW, ROW),
    "sub": (torch.sub, ROW, ROW),
    "add": (torch.add, ROW, ROW),
    "add in place": (torch.Tensor.add_, ROW, ROW),
    "divide in place": (lambda x: x.div_(2), ROW),
    "cat": (lambda *parts: torch.cat(parts), ROW, ROW),
}


def outcome(function, shapes, dtypes):
    """Whether PyTorch refuses the call, and whether it is said to."""
    operands = [torch.ones(shape, dtype=dtype) for shape, dtype in zip(shapes, dtypes, strict=True)]
    with warnings.catch_warnings(action="ignore"), tensortrace.trace() as recording:
        try:
            function(*operands)
        except (RuntimeError, IndexError):
            is_refused = True
        else:
            is_refused = False
    op = list(history_of(recording).in_order())[-1]
    return is_refused, misfit_of(call_of(op)) is not None


@pytest.mark.parametrize("name", CALLS)
def test_demands_agree_with_real_calls(name):
    function, *shapes = CALLS[name]
    for dtypes in product(EVERYDAY + (OTHERS if len(shapes) < 3 else ()), repeat=len(shapes)):
        is_refused, is_said_to_be = outcome(function, shapes, dtypes)
        assert is_refused or not is_said_to_be, f"{dtypes} are taken"
        # Which of the rarer dtypes have a kernel differs by device and by release.
        assert is_said_to_be or not is_refused or set(dtypes) - set(EVERYDAY), f"{dtypes} are refused"
