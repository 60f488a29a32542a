"""Arguments are paired with parameters by position, whatever a method calls its object."""

import pytest
import torch
from torch import nn


class Net(nn.Module):
    def forward(net, x, scale):
        assert x.shape[1] == 3


def call_model(x, scale):
    Net()(x, scale)


def call_unbound(x, scale):
    Net.forward(Net(), x, scale)


def call_crossed(x, scale):
    Net()(scale, x)


@pytest.mark.parametrize("call", [call_model, call_unbound, call_crossed])
def test_only_crossed_arguments_are_called_so(failing, call):
    with failing(AssertionError) as recording:
        call(torch.ones(1, 2), torch.ones(1, 4))
    assert ("in each other's places" in recording.findings[0].text) == (call is call_crossed)


class Critic(nn.Module):
    def __init__(self):
        super().__init__()
        self.score = nn.Linear(6, 1)

    def forward(self, img_a, img_b):
        return self.score(torch.cat((img_a, img_b), 1))


@pytest.mark.parametrize(
    ("fake_b", "real_a"),
    [
        pytest.param(torch.ones(2, 4), torch.ones(2, 4), id="alike"),
        pytest.param(torch.ones(2, 3), torch.ones(5, 3), id="they-clash-in-either-order"),
        pytest.param(torch.ones(2, 3, device="meta"), torch.ones(2, 3), id="devices"),
    ],
)
def test_a_swap_that_would_change_nothing_is_not_blamed(failing, fake_b, real_a):
    with failing(RuntimeError) as recording:
        Critic()(fake_b, real_a)
    assert "in each other's places" not in recording.findings[0].text


class Block(nn.Module):
    def __init__(self, in_width, out_width, slip=0):
        super().__init__()
        self.first, self.second = nn.Linear(in_width, out_width), nn.Linear(out_width + slip, out_width)

    def forward(self, x):
        return self.second(self.first(x))


@pytest.mark.parametrize("fault", ["inside", "later", "dtype", "the call"])
def test_a_constructor_is_blamed_only_for_a_size_that_it_would_mend(failing, fault):
    in_width, out_width = 3, 5
    with failing(RuntimeError) as recording:
        widen = nn.Linear(in_width, in_width if fault == "the call" else out_width)
        narrow = Block(out_width, in_width, fault == "inside")
        mix, head = nn.Linear(in_width, 7), nn.Linear(8, 2)
        x = widen(torch.ones(2, in_width))
        head(mix(narrow(x.double() if fault == "dtype" else x)))
    assert ("in each other's places" in recording.findings[0].text) == (fault == "the call")


CODER = """\
import torch
from torch import nn
class Coder(nn.Module):
    def __init__(self, n_inputs, n_hidden):
        super().__init__()
        self.layer = nn.Linear(n_inputs, n_hidden)
    def forward(self, x):
        return self.layer(x)
n_inputs, n_hidden = 5, 12
first = Coder(n_hidden, n_inputs)
{more}
first(torch.ones(3, 5))
"""


@pytest.mark.parametrize(("more", "is_sure"), [("", True), ("second = Coder(n_inputs, n_hidden)", False)])
def test_a_swap_by_names_is_sure_only_where_no_other_call_may_be_its_mirror(runner, more, is_sure):
    program = CODER.format(more=more)
    runner.run(program, "--fix")
    assert ("first = Coder(n_inputs, n_hidden)" in runner.program_after) == is_sure


def test_a_call_that_is_made_both_ways_is_not_crossed(failing):
    def compare(view1, view2):
        return view1 @ view2.T

    view1, view2 = torch.ones(5, 3), torch.ones(4, 3)
    with failing(RuntimeError) as recording:
        forth = compare(view1, view2)
        back = compare(view2, view1)
        forth + back
    assert "in each other's places" not in recording.findings[0].text
