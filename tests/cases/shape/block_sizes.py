"""Detects tremors with three like stages. One stage is given its two widths in the wrong order."""
# kind: shape
# outcome: raises
# check: detector.middle.filters.weight.shape[:2] == (20, 12)
import torch
from torch import nn


class Stage(nn.Module):
    def __init__(self, given, made):
        super().__init__()
        self.filters = nn.Conv1d(given, made, 5, padding=2)
        self.shrink = nn.MaxPool1d(2)

    def forward(self, wave):
        return self.shrink(self.filters(wave).relu())  # <- fails


class Detector(nn.Module):
    def __init__(self):
        super().__init__()
        self.early = Stage(3, 12)
        self.middle = Stage(20, 12)  # <- origin
        self.late = Stage(20, 28)
        self.alarm = nn.Linear(28, 2)

    def forward(self, wave):
        return self.alarm(self.late(self.middle(self.early(wave))).mean(-1))


torch.manual_seed(0)
detector = Detector()
print(detector(torch.randn(4, 3, 64)).shape)
