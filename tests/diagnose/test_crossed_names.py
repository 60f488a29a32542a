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
