"""Tags words."""
# kind: value
# outcome: raises
# mentions: swap
# check: model.words.weight.shape == (40, 6)
import torch
from torch import nn


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.words = nn.Embedding(6, 40)  # <- origin
        self.head = nn.Linear(6, 3)

    def forward(self, ids):
        return self.head(self.words(ids))  # <- fails


model = Tagger()
model(torch.arange(30).view(5, 6))
