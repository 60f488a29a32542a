"""Reads pen strokes with a GRU, and takes the pair that it returns for its outputs."""
# kind: dtype
# outcome: raises
import torch
from torch import nn


class Reader(nn.Module):
    def __init__(self):
        super().__init__()
        self.follow = nn.GRU(2, 9, batch_first=True)
        self.letter = nn.Linear(9, 26)

    def forward(self, strokes):
        trace = self.follow(strokes)  # <- origin
        return self.letter(trace[:, -1])  # <- fails


torch.manual_seed(0)
print(Reader()(torch.rand(4, 15, 2)).shape)
