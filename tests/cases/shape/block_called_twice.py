"""An encoder calls its second block where the third belongs."""
# kind: shape
# outcome: raises
# mentions: its own output
import torch
from torch import nn


class Down(nn.Module):
    def __init__(self, takes, gives):
        super().__init__()
        self.conv = nn.Conv2d(takes, gives, 3, stride=2, padding=1)

    def forward(self, x):
        return self.conv(x).relu()  # <- fails


class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.down1, self.down2, self.down3 = Down(3, 5), Down(5, 7), Down(7, 9)

    def forward(self, x):
        x = self.down1(x)
        x = self.down2(x)
        return self.down2(x)  # <- origin


Encoder()(torch.rand(2, 3, 16, 16))
