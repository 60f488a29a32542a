"""Tells kinds of household from a week of meter readings. A reshape puts the days before the batch."""
# kind: shape
# outcome: raises
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

DAYS, HOURS = 7, 24


class Profiler(nn.Module):
    def __init__(self):
        super().__init__()
        self.reader = nn.GRU(HOURS, 10, batch_first=True)
        self.kinds = nn.Linear(10, 3)

    def forward(self, weeks):
        states, _ = self.reader(weeks)
        return self.kinds(states[:, -1])


torch.manual_seed(0)
homes = TensorDataset(torch.rand(15, DAYS * HOURS), torch.randint(3, (15,)))
profiler = Profiler()
for readings, kinds in DataLoader(homes, batch_size=5):
    weeks = readings.reshape(DAYS, -1, HOURS)  # <- origin
    nn.functional.cross_entropy(profiler(weeks), kinds).backward()  # <- fails
