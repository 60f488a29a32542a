"""An autoencoder's two heads both take the maps, which were never flattened."""
# kind: shape
# outcome: raises
# check: mean.shape == spread.shape == (5, 7)
import torch
from torch import nn


class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(1, 9, 4, stride=2)
        self.mean = nn.Linear(9 * 2 * 2, 7)
        self.spread = nn.Linear(9 * 2 * 2, 7)

    def forward(self, x):
        x = self.conv(x).relu()  # <- origin
        mean = self.mean(x)  # <- origin  # <- fails
        spread = self.spread(x)
        return mean, spread


mean, spread = Encoder()(torch.rand(5, 1, 6, 6))
