"""An error is of one kind. One that is no mismatch is not taken for one, and records answer any other."""

import numpy as np
import pytest
import torch
from torch import nn

import tensortrace
from tensortrace.lineage.errors import ErrorKind, classify
from tensortrace.lineage.events import Failure
from tensortrace.lineage.records import Op, Site

ASSERT = (
    "CUDA error: device-side assert triggered\nCUDA kernel errors might be asynchronously reported at some "
    "other API call, so the stacktrace below might be incorrect."
)
NO_MEMORY = (
    "CUDA out of memory. Tried to allocate 2.00 MiB. "
    "GPU 0 has a total capacity of 79.10 GiB. If reserved but "
    "unallocated memory is large try setting max_split_size_mb. The size is 8 or 16."
)
NO_FLOAT64 = (
    "Cannot convert a MPS Tensor to float64 dtype as the MPS framework doesn't support float64. "
    "Please use float32 instead."
)


def refused(name, error, program):
    """Runs a program with a kind of tensor on which one operator raises, as on a device that is not here."""

    class Refuses(torch.Tensor):
        @classmethod
        def __torch_function__(cls, func, types, args=(), kwargs=None):
            if func.__name__ == name:
                raise error
            return super().__torch_function__(func, types, args, kwargs)

    with pytest.raises(type(error)), tensortrace.trace() as recording:
        program(Refuses)
    return recording.findings


@pytest.mark.parametrize(
    ("message", "kind"),
    [
        (ASSERT, ErrorKind.GPU_FAULT),
        ("CUDA error: an illegal memory access was encountered", ErrorKind.GPU_FAULT),
        ("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`", ErrorKind.GPU_FAULT),
        (
            "Expected all tensors to be on the same device, but got weight is on cpu, different from other "
            "tensors on cuda:0 (when checking argument in method wrapper_CUDA__cudnn_batch_norm)",
            ErrorKind.DEVICE,
        ),
        (NO_MEMORY, ErrorKind.MEMORY),
        (
            "Input type (torch.FloatTensor) and weight type (torch.cuda.FloatTensor) should be",
            ErrorKind.DEVICE,
        ),
        (
            "Input type (MPSFloatType) and weight type (torch.FloatTensor) should be the same",
            ErrorKind.DEVICE,
        ),
        (
            "Input type (torch.cuda.HalfTensor) and weight type (torch.cuda.FloatTensor) should",
            ErrorKind.DTYPE,
        ),
        ("Index tensor must have the same number of dimensions as input tensor", ErrorKind.SHAPE),
        ("Placeholder storage has not been allocated on MPS device!", ErrorKind.DEVICE),
        ("the dog ate my tensor", ErrorKind.UNWORDED),
    ],
)
def test_messages_of_other_devices(message, kind):
    assert classify(Failure(0, message, types=("RuntimeError",)), Op(0, "add", Site())) is kind


def nan_in_a_distribution():
    torch.distributions.Normal(torch.full((4, 2), torch.nan), torch.ones(2), validate_args=True)


def changed_in_place():
    y = nn.Linear(3, 1)(torch.ones(2, 3)).sigmoid()
    y += 1
    nn.functional.l1_loss(y, torch.ones(2, 1).double()).backward()


def test_a_legal_mix_of_dtypes_is_not_blamed_for_an_autograd_error(failing):
    with failing() as recording:
        changed_in_place()
    assert [finding.code for finding in recording.findings] == ["autograd/written-in-place"]


@pytest.mark.parametrize(
    ("program", "kind"),
    [
        (nan_in_a_distribution, "nonfinite"),
        (lambda: nn.BCELoss()(nn.Linear(3, 1)(torch.ones(2, 3)) + 9, torch.ones(2, 1)), "value"),
        (lambda: nn.Embedding(3, 2)(torch.tensor([5])), "value"),
        (lambda: torch.ones(3)[torch.tensor([5, 1])], "value"),
        (lambda: torch.ones(2, 3).half().masked_fill(torch.ones(3).bool(), -1e9), "value"),
    ],
)
def test_an_error_about_values_is_no_mismatch(failing, program, kind):
    with failing() as recording:
        program()
    assert [finding.kind for finding in recording.findings] == [kind]


@pytest.mark.parametrize(
    ("program", "kinds"),
    [
        (lambda: torch.ones(2, 1).expand(2, 2**45).contiguous(), ["memory"]),
        (lambda: torch.linalg.cholesky(torch.zeros(3, 3)), ["value"]),
    ],
)
def test_an_error_that_is_no_mismatch_is_not_taken_for_one(failing, program, kinds):
    with failing() as recording:
        program()
    assert [finding.kind for finding in recording.findings] == kinds


@pytest.mark.parametrize(
    ("error", "titles"),
    [
        (RuntimeError(ASSERT), []),
        (torch.OutOfMemoryError(NO_MEMORY), ["out of memory: add asked for 2.0 MiB"]),
        (OSError("size 8"), []),
    ],
)
def test_a_failing_gpu_does_not_make_a_legal_mix_a_fault(error, titles):
    def program(kind):
        torch.ones(8, 16).half().as_subclass(kind) + torch.ones(1, 16, device="meta")

    assert [finding.title for finding in refused("add", error, program)] == titles


def test_float64_that_mps_refuses_is_traced_to_its_array():
    def program(kind):
        table = torch.from_numpy(np.ones((4, 3)))
        (table * 2).as_subclass(kind).to("mps")

    (finding,) = refused("to", TypeError(NO_FLOAT64), program)
    assert (finding.kind, finding.title) == ("unsupported", "mps does not support float64")
    assert finding.origin.source == "table = torch.from_numpy(np.ones((4, 3)))"
    assert ".float()" in finding.fix


def test_float64_that_the_failing_call_would_make_on_mps():
    def program(kind):
        torch.ones(3).as_subclass(kind).double()

    (finding,) = refused("double", TypeError(NO_FLOAT64), program)
    assert (finding.code, finding.origin.source) == ("dtype/cast", "torch.ones(3).as_subclass(kind).double()")


@pytest.mark.parametrize(
    ("message", "given", "kind"),
    [
        ("Tensor for argument input is on cpu but expected on mps", {}, "device"),
        ("target must be an MPS tensor", {}, "device"),
        (
            "MPS device does not support linear for non-float inputs",
            {"device": "meta", "dtype": int},
            "dtype",
        ),
        ("the dog ate my tensor", {"device": "meta", "dtype": torch.float64}, "dtype"),
        ("the dog ate my tensor", {"device": "meta", "size": (4, 5)}, "shape"),
    ],
)
def test_a_broken_demand_is_found_whatever_the_message_says(message, given, kind):
    def program(refusing):
        weight = torch.ones(2, 3, device="meta")
        batch = torch.ones(**{"size": (4, 3), **given}).as_subclass(refusing)
        nn.functional.linear(batch, weight)

    (finding,) = refused("linear", RuntimeError(message), program)
    assert finding.kind == kind and (" met " in finding.title or " takes 3 features" in finding.title)


def test_operands_that_break_no_demand_are_shown_and_not_blamed():
    def program(refusing):
        halves = torch.ones(8, 16, device="meta").half().as_subclass(refusing)
        step = torch.tensor(0.5, dtype=torch.float64)
        halves + step

    (finding,) = refused("add", RuntimeError("the dog ate my tensor"), program)
    assert (finding.origin, finding.fix, finding.code) == (None, "", "unsupported/unproved")
    assert [(row.name, row.odd) for row in finding.operands] == [("halves", False), ("step", False)]
    assert [clue.location.source.partition(" ")[0] for clue in finding.others] == ["halves", "step"]


def test_a_float64_state_of_an_lstm_is_traced_to_its_array(failing):
    with failing(RuntimeError) as recording:
        state = torch.from_numpy(np.zeros((1, 2, 5)))
        nn.LSTM(3, 5, batch_first=True)(torch.ones(2, 4, 3), (state, state))
    assert recording.findings[0].origin.source.startswith("state =")


def test_an_error_of_a_hook_is_not_put_down_to_the_loss(failing):
    def refuse(gradient):
        raise RuntimeError("the log is closed")

    with failing(RuntimeError) as recording:
        weight = torch.ones(2, requires_grad=True)
        weight.register_hook(refuse)
        weight.sum().backward()
    assert recording.findings == []
