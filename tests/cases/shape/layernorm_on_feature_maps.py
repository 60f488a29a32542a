# kind: shape
# outcome: raises
# answer: suspect
# mentions: 12, 9
# check: y.shape == (2, 12, 9, 9) and block(torch.randn(1, 12, 7, 5)).shape == (1, 12, 7, 5)
import torch
from torch import nn


class MixerBlock(nn.Module):
    """Depthwise convolution, normalisation over channels, pointwise convolution."""

    def __init__(self, channels):
        super().__init__()
        self.spatial = nn.Conv2d(channels, channels, 5, padding=2, groups=channels)
        self.norm = nn.LayerNorm(channels)  # <- origin
        self.pointwise = nn.Conv2d(channels, channels, 1)

    def forward(self, x):
        h = self.spatial(x)  # <- origin
        h = self.norm(h)  # <- origin # <- fails
        return x + self.pointwise(nn.functional.gelu(h))


torch.manual_seed(0)
block = MixerBlock(12)
y = block(torch.randn(2, 12, 9, 9))
