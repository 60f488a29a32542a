"""Mixes five basis meshes for each of four faces."""
# kind: shape
# outcome: raises
# answer: suspect
# mentions: 4, 5
import torch
from torch import nn

torch.manual_seed(0)


class Blend(nn.Module):
    def __init__(self):
        super().__init__()
        self.bases = nn.Parameter(torch.randn(5, 7, 3))

    def forward(self, codes):
        weights, bases = codes.softmax(1), self.bases
        return torch.tensordot(weights, bases)  # <- origin  # <- fails


assert Blend()(torch.randn(4, 5)).shape == (4, 7, 3)
