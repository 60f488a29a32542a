"""Forecasts a series. The window stays on the CPU, and so does the state that is made like it."""
# kind: device
# outcome: raises
# needs: cuda
# check: forecast.shape == (6, 1)
import numpy as np
import torch
from torch import nn


class Reader(nn.Module):
    def __init__(self):
        super().__init__()
        self.mix, self.gate = nn.Linear(8, 5), nn.Linear(5, 3)

    def forward(self, window):
        memory = window.new_zeros(len(window), 5)
        for step in range(window.size(1)):
            joined = torch.cat([memory, window[:, step]], 1)
            memory = self.mix(joined)  # <- fails
            memory = memory + (self.gate(memory) * window[:, step]).mean()
        return memory[:, :1]


class Study:
    def __init__(self, device):
        self.device = device
        self.Reader = Reader().to(self.device)

    def run(self, rows):
        return self.Reader(torch.from_numpy(rows).float())  # <- origin


study = Study("cuda" if torch.cuda.is_available() else "cpu")
forecast = study.run(np.ones((6, 4, 3)))
