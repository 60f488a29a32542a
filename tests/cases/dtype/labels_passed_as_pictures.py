"""Sorts seeds by their pictures. The test loop gives the model the labels."""
# kind: dtype
# outcome: raises
# mentions: kinds, shape
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


class Sorter(nn.Module):
    def __init__(self):
        super().__init__()
        self.look = nn.Conv2d(1, 3, 5)

    def forward(self, x):
        return self.look(x).mean((2, 3))  # <- fails


torch.manual_seed(0)
seeds = TensorDataset(torch.rand(12, 1, 8, 8), torch.randint(3, (12,)))
sorter = Sorter()
for pictures, kinds in DataLoader(seeds, batch_size=4):
    guesses = sorter(kinds).argmax(1)  # <- origin
