"""Crops the context of a generation along the batch, and not along the sequence."""
# kind: value
# outcome: raises
# mentions: 8, 9
import torch
from torch import nn


class Tiny(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.places, self.out = nn.Embedding(11, 4), nn.Embedding(8, 4), nn.Linear(4, 11)

    def forward(self, ids):
        return self.out(self.words(ids) + self.places(torch.arange(ids.shape[1])))  # <- fails


model, ids = Tiny(), torch.zeros(1, 3, dtype=torch.long)
for _ in range(10):
    recent = ids[-8:]  # <- origin
    ids = torch.cat([ids, model(recent)[:, -1:].argmax(-1)], dim=1)
