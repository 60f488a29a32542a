"""Scores short texts. The pooled vectors are worked out, and the head is given the tokens' weights."""
# kind: shape
# outcome: raises
# check: torch.equal(scores, reader.head((reader.weigh(words).softmax(1) * words).sum(1)))
import torch
from torch import nn


class Reader(nn.Module):
    def __init__(self):
        super().__init__()
        self.weigh = nn.Linear(12, 1)
        self.head = nn.Linear(12, 3)

    def forward(self, words):
        weights = self.weigh(words).softmax(1)
        pooled = (weights * words).sum(1)  # noqa: F841
        return self.head(weights)  # <- origin  # <- fails


torch.manual_seed(0)
reader, words = Reader(), torch.rand(4, 9, 12)
scores = reader(words)
