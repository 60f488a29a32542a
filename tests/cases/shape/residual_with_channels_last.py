"""Smooths a week of sensor readings with a residual convolution. The readings have their channels last."""
# kind: shape
# outcome: raises
# answer: suspect
# check: smoothed.shape == readings.shape
import torch
from torch import nn


class Smoother(nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.conv = nn.Conv1d(channels, channels, 3, padding=1)

    def forward(self, x):
        return x + self.conv(x)  # <- origin  # <- fails


torch.manual_seed(0)
readings = nn.Linear(4, 6)(torch.rand(5, 7, 4))  # <- origin
smoothed = Smoother(6)(readings)  # <- origin
