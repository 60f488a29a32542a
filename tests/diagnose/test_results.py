"""The shapes that the judge works out for a call, against those that PyTorch gives."""

import warnings
from itertools import islice

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch_samples import op_db

import tensortrace
from tensortrace.api.internal import history_of
from tensortrace.lineage.operators.results import Misfit, results_of
from tensortrace.lineage.operators.signatures import canonical
from tensortrace.lineage.operators.table import OPERATORS, call_of

DESCRIBED = [info for info in op_db if canonical(getattr(info.op, "__name__", "")) in OPERATORS]
EDITS = (
    lambda tensor: tensor,
    lambda tensor: tensor.unsqueeze(0),
    lambda tensor: tensor.transpose(0, -1),
    lambda tensor: torch.cat([tensor, tensor]),
)


def last_call(function, *args, **kwargs):
    """Its record, which holds the error if it failed. There is none if it never got to an operator."""
    with warnings.catch_warnings(action="ignore"), tensortrace.trace() as recording:
        try:
            function(*args, **kwargs)
        except Exception as error:
            assert "internal error in tensortrace" not in str(error)
    calls = [op for op in history_of(recording).ops.values() if op.role == "operator"]
    return calls[-1] if calls else None


def predicted(op, recorded):
    try:
        return results_of(call_of(op), recorded)
    except Misfit:
        return "misfit"


def edited_calls(info, count):
    """Each sample's record, with the records of the same call after an edit of its first operand."""
    dtype = torch.float32 if info.supports_dtype(torch.float32, "cpu") else torch.int64
    for sample in (
        islice(info.sample_inputs("cpu", dtype), count) if info.supports_dtype(dtype, "cpu") else ()
    ):
        is_editable = isinstance(sample.input, torch.Tensor) and sample.input.ndim and sample.input.numel()
        inputs = [edit(sample.input) for edit in EDITS] if is_editable else [sample.input]
        calls = [last_call(info.op, each, *sample.args, **sample.kwargs) for each in inputs]
        if calls[0] and calls[0].outputs:
            yield from ((calls[0], op) for op in calls if op and op.name == calls[0].name)


@pytest.mark.parametrize("part", range(4))
def test_a_call_that_works_gives_the_predicted_shapes(part):
    known = 0
    for info in DESCRIBED[part::4]:
        for recorded, op in edited_calls(info, 4):
            # To a size of 1, an adaptive pool is a mean, and PyTorch skips its own check of the dimensions.
            is_unchecked = op.name.startswith("adaptive_avg_pool") and len(op.inputs[0].shape) > 5
            if op.outputs and not is_unchecked and (shapes := predicted(op, recorded)) is not None:
                assert shapes == [result.shape for result in op.outputs], (op.name, call_of(op).arguments)
                known += 1
    assert known > 200


@pytest.mark.parametrize(
    ("function", "shapes", "options"),
    [
        (torch.max, [(2, 3), (2, 4)], {}),
        (torch.addmm, [(3,), (2, 5), (5, 4)], {}),
        (F.bilinear, [(2, 3), (4, 3), (5, 3, 3)], {}),
        (F.conv1d, [(2, 4, 1), (1, 4, 3)], {"padding": "valid"}),
        (F.interpolate, [(2, 3, 4)], {"size": (5, 6)}),
        (F.interpolate, [(2, 3, 4)], {"size": 5, "mode": "bilinear"}),
        (F.pad, [(2, 3, 4, 4)], {"pad": (1, 1), "mode": "reflect"}),
        (F.scaled_dot_product_attention, [(2, 3, 4), (5, 3, 4), (5, 3, 4)], {}),
        (torch.select, [(1, 5)], {"dim": 0, "index": 2}),
        (torch.unsqueeze, [(2, 3)], {"dim": 3}),
        (torch.flatten, [(2, 3)], {"start_dim": 1, "end_dim": 0}),
        (torch.split, [(5,)], {"split_size_or_sections": [2, 2]}),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_a_call_that_fails_is_a_misfit(function, shapes, options):
    op = last_call(function, *map(torch.ones, shapes), **options)
    assert op.error
    assert predicted(op, op) == "misfit"


def state(*shape):
    return torch.zeros(shape), torch.zeros(shape)


@pytest.mark.parametrize(
    ("layer", "arguments"),
    [
        (nn.GRU(4, 5), [torch.ones(2, 3, 4)]),
        (nn.RNN(4, 5, 3, batch_first=True), [torch.ones(2, 7, 4)]),
        (nn.LSTM(4, 5, 2, bidirectional=True), [torch.ones(2, 3, 4), state(4, 3, 5)]),
        (nn.LSTM(4, 5, proj_size=2, batch_first=True), [torch.ones(6, 3, 4)]),
        (nn.LSTMCell(4, 5), [torch.ones(3, 4), state(3, 5)]),
        (nn.GRUCell(4, 5), [torch.ones(3, 4)]),
        (nn.Embedding(9, 5), [torch.ones(2, 3, dtype=torch.int64)]),
        (nn.Upsample((5, 6)), [torch.ones(2, 3, 4, 4)]),
        (nn.ConvTranspose2d(4, 6, 3, 2, 1, 1, groups=2), [torch.ones(2, 4, 5, 7)]),
        (nn.utils.rnn.pad_sequence, [[torch.ones(2, 4), torch.ones(5, 4), torch.ones(3, 4)]]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_layer_gives_the_predicted_shapes(layer, arguments):
    op = last_call(layer, *arguments)
    assert predicted(op, op) == [result.shape for result in op.outputs]
