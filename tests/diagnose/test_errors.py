import json

import numpy as np
import pytest
import torch
from torch import nn

import tensortrace
from tensortrace.support.handler_choice import HANDLER_VARIABLE


def test_error_unrelated_to_tensors_gets_nothing(failing):
    class Picky(nn.Module):
        def forward(self, x, mode):
            if mode != "train":
                raise ValueError("unknown size of mode")

    with failing(ValueError) as recording:
        Picky()(torch.ones(3), "test")
    assert recording.findings == []


def test_caught_error_is_not_blamed_for_a_later_one(failing):
    with failing(KeyError) as recording:
        try:
            torch.ones(2) + torch.ones(3)
        except RuntimeError:
            {}["missing"]
    assert recording.findings == []


def test_error_is_followed_through_raise_from(failing):
    with failing(ValueError) as recording:
        try:
            torch.ones(2) + torch.ones(3)
        except RuntimeError as error:
            raise ValueError("step failed") from error
    assert [finding.kind for finding in recording.findings] == ["shape"]


def test_tensor_from_before_recording_has_no_invented_origin(failing):
    old = torch.ones(2, 4).double()
    with failing() as recording:
        nn.Linear(4, 1)(old)
    (finding,) = recording.findings
    assert finding.origin is None
    assert "before recording began" in finding.text
    assert [operand.name for operand in finding.operands if operand.odd] == ["old"]


def test_constructor_called_through_an_alias_is_found_in_the_source(failing, monkeypatch):
    monkeypatch.setenv(HANDLER_VARIABLE, "python")  # The compiled one sees the call itself.
    layer, DoubleTensor = nn.Linear(2, 1), torch.DoubleTensor
    with failing() as recording:
        data = DoubleTensor([[1, 2]])
        layer(data)
    (finding,) = recording.findings
    assert finding.suspects[0].source == "data = DoubleTensor([[1, 2]])"
    assert "probably" in finding.suspects[0].reason


def test_cast_back_after_working_in_float32_is_not_the_origin(failing):
    def normalise(x):
        dtype = x.dtype
        return x.float().softmax(-1).to(dtype)

    with failing() as recording:
        data = torch.ones(2, 4, dtype=torch.float64)
        nn.Linear(4, 1)(normalise(data))
    assert recording.findings[0].origin.source.startswith("data = torch.ones")


def test_wrong_gradient_of_a_custom_function_points_at_its_backward(failing):
    class Halve(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            return x / 2

        @staticmethod
        def backward(context, gradient):
            return gradient[:1]

    with failing() as recording:
        Halve.apply(torch.ones(3, requires_grad=True)).sum().backward()
    (finding,) = recording.findings
    assert (finding.kind, finding.origin.source) == ("shape", "return gradient[:1]")


def test_backward_from_many_numbers_names_the_missing_reduction(failing):
    with failing() as recording:
        errors = nn.Linear(3, 2)(torch.ones(4, 3)).sum(1)
        errors.square().backward()
    (finding,) = recording.findings
    assert finding.origin.source.startswith("errors =")
    assert ".mean()" in finding.fix


def test_users_own_assertion_about_shapes_is_explained(failing):
    def compare(guess, truth):
        assert guess.shape == truth.shape

    with failing(AssertionError) as recording:
        truth = torch.ones(6)
        guess = truth[1:]
        compare(guess, truth)
    assert recording.findings[0].origin.source == "guess = truth[1:]"


def test_naming_operands_runs_none_of_the_users_code(failing):
    calls = []

    class Holder:
        @property
        def tensor(self):
            calls.append(1)
            return torch.ones(3)

    holder = Holder()
    with failing() as recording:
        holder.tensor + torch.ones(2)
    assert calls == [1]
    assert recording.findings[0].operands[0].name == "holder.tensor"


def test_control_characters_in_a_key_stay_text(failing):
    with failing() as recording:
        batch = {"a\x1b[2Jb": torch.ones(3)}
        torch.add(*batch.values(), torch.ones(2))
    assert "\x1b" not in recording.findings[0].text


def test_why_explains_each_property():
    with tensortrace.trace() as recording:
        images = torch.rand(5, 1, 8, 8)
        conv = nn.Conv2d(1, 4, 3)
        features = conv(images).flatten(1)
        precise = features.double()
    why = recording.why(precise)
    assert why.dtype.location.source == "precise = features.double()"
    assert (
        why.device.location.source == why.dimensions[0].location.source == "images = torch.rand(5, 1, 8, 8)"
    )
    assert why.dimensions[1].text.startswith("144 = 4 x 6 x 6")
    assert str(why).startswith("precise: float64  cpu  (5, 144)")


def test_why_says_since_where_a_tensor_has_a_gradient_or_where_it_lost_it():
    with tensortrace.trace() as recording:
        data = torch.ones(2, 3)
        scores = nn.Linear(3, 4)(data)
        chances = scores.softmax(1)
        best = chances.argmax(1)
        counted = best + 1
    assert recording.why(data).gradient is None
    assert recording.why(chances).gradient.location.source.startswith("scores =")
    assert recording.why(counted).gradient.location.source.startswith("best =")
    assert "grad    none: argmax" in recording.why(counted).text


def test_why_says_when_it_does_not_know():
    with tensortrace.trace() as recording:
        pass
    assert "not known" in recording.why(torch.ones(2)).dtype.text
    with pytest.raises(TypeError, match="expected a tensor, not list"):
        recording.why([1])


def test_rehearsal_that_ends_before_the_trace_is_still_explained(failing):
    class Weighted(nn.Module):
        def __init__(self):
            super().__init__()
            self.head = nn.Linear(3, 2)
            self.weights = torch.ones(2)

        def forward(self, x):
            return self.head(x) * self.weights

    with failing() as recording, tensortrace.rehearse_cuda():
        Weighted().cuda()(torch.ones(4, 3).cuda())
    (finding,) = recording.findings
    assert finding.rehearsal
    assert "register_buffer" in finding.fix


def test_tuple_from_a_recurrent_layer_is_traced_to_its_assignment(failing):
    with failing(TypeError) as recording:
        states = nn.GRU(3, 4)(torch.ones(2, 1, 3))
        nn.Linear(4, 2)(states)
    (finding,) = recording.findings
    assert finding.origin.source.startswith("states = nn.GRU")
    assert "states[0]" in finding.fix


def test_array_in_an_attribute_is_traced_to_the_constructor(failing):
    class Project(nn.Module):
        def __init__(self):
            super().__init__()
            self.basis = np.eye(3)

        def forward(self, x):
            return torch.matmul(x, self.basis)

    with failing(TypeError) as recording:
        Project()(torch.ones(2, 3))
    assert recording.findings[0].origin.source == "self.basis = np.eye(3)"


def test_list_of_other_things_is_not_taken_for_a_tensor(failing):
    with failing(AttributeError) as recording:
        words = ["a", "b"]
        words.split()
    assert recording.findings == []


def test_integer_parameter_is_traced_to_its_data(failing):
    with failing(RuntimeError) as recording:
        steps = torch.arange(3)
        nn.Parameter(steps * 2)
    assert recording.findings[0].origin.source == "steps = torch.arange(3)"


def test_item_of_an_unreduced_loss_names_the_loss(failing):
    with failing(RuntimeError) as recording:
        guess = torch.ones(3)
        loss = nn.functional.mse_loss(guess, guess, reduction="none")
        loss.item()
    assert recording.findings[0].origin.source.startswith("loss =")


def assert_small(x):
    assert x.shape == (2,), f"bad batch {x}, mean {x.mean().item()}, rows {x.long().tolist()}"


def test_values_that_a_message_prints_stay_out_of_the_trace_file(failing, tmp_path):
    secret = torch.full((2, 3), 1234 * 7 + 0.25)
    with failing() as recording:
        assert_small(secret)
    recording.export(tmp_path / "bug.ttrace.json")
    assert "8638" not in (tmp_path / "bug.ttrace.json").read_text()


@pytest.mark.parametrize(
    "fail",
    [
        lambda x: torch.distributions.Normal(x, -x, validate_args=True),
        lambda x: nn.functional.cross_entropy(x, x[:, 0].long()),
        lambda x: x[x.long()],
    ],
)
def test_a_value_finding_exports_the_two_ends_and_no_value_between(failing, tmp_path, fail):
    secret = (torch.arange(3.0) + 1234 * 7)[:, None].expand(3, 3)
    with failing() as recording:
        fail(secret)
    recording.export(tmp_path / "bug.ttrace.json")
    text = (tmp_path / "bug.ttrace.json").read_text()
    assert "8640" in recording.findings[0].title
    assert "8639" not in text
    assert "8640" not in json.loads(text)["failures"][0]["message"]


def test_a_size_that_is_a_numpy_integer_does_not_cost_the_finding(failing):
    actions = np.int64(2)
    with failing() as recording:
        scores = torch.ones(3, 10).view(3, 5, actions)
        scores * torch.ones(5)
    (finding,) = recording.findings
    assert finding.kind == "shape" and "scores" in finding.title
