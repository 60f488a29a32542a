"""Grades tiles by their cracks. The first convolution gives fewer maps than all that follows it takes."""
# kind: shape
# outcome: raises
# check: grader[3].in_channels == grader[1].num_features == grader[0].out_channels == 16
import torch
from torch import nn

torch.manual_seed(0)
grader = nn.Sequential(
    nn.Conv2d(3, 8, 3),  # <- origin
    nn.BatchNorm2d(16),
    nn.ReLU(),
    nn.Conv2d(16, 32, 3),
    nn.AdaptiveAvgPool2d(1),
)
print(grader(torch.rand(4, 3, 12, 12)).shape)  # <- fails
