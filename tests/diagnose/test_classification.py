"""An error is of one kind, and one that is no mismatch gets no finding, whatever its operands are."""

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
        ("the dog ate my tensor", None),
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
        (lambda: torch.linalg.cholesky(torch.zeros(3, 3)), []),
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
