"""A constructor moves its first part to the device, and not its second."""
# kind: device
# outcome: raises
# needs: cuda
import torch
from torch import nn


class Tower(nn.Module):
    def __init__(self, takes, gives):
        super().__init__()
        self.layer = nn.Linear(takes, gives)

    def forward(self, x):
        return self.layer(x)  # <- fails


class Pair(nn.Module):
    def __init__(self, device):
        super().__init__()
        self.low = Tower(4, 7).to(device)
        self.high = Tower(7, 2)  # <- origin

    def forward(self, x):
        return self.high(self.low(x))


device = "cuda" if torch.cuda.is_available() else "cpu"
Pair(device)(torch.rand(3, 4, device=device))
