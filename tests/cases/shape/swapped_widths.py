"""Names one of five birds from a song. The head has its two sizes in each other's places."""
# kind: shape
# outcome: raises
# check: scores.shape == (8, 5)
import torch
from torch import nn


class Listener(nn.Module):
    def __init__(self, bands=18, species=5):
        super().__init__()
        self.hear = nn.Linear(bands, 32)
        self.name = nn.Linear(species, 32)  # <- origin

    def forward(self, songs):
        return self.name(self.hear(songs).relu())  # <- fails


torch.manual_seed(0)
scores = Listener()(torch.rand(8, 18))
nn.functional.cross_entropy(scores, torch.randint(5, (8,))).backward()
