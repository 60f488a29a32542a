"""Keeps one head per task."""
# kind: device
# outcome: raises
# needs: cuda
# mentions: cpu, cuda, ModuleDict
import torch
from torch import nn

torch.manual_seed(0)


class Tasks(nn.Module):
    def __init__(self, names):
        super().__init__()
        self.body = nn.Linear(4, 6)
        self.heads = {}  # <- origin
        for name in names:
            self.heads[name] = nn.Sequential(nn.Linear(6, 2), nn.Tanh())

    def forward(self, x, task):
        return self.heads[task](self.body(x))  # <- fails


Tasks(["a", "b"]).cuda()(torch.randn(3, 4).cuda(), "b")
