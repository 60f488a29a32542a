"""Grades welds. The whole model is never moved, and a helper builds its layers."""
# kind: device
# outcome: raises
# needs: cuda
import torch
from torch import nn

device = torch.device("cuda")


def small_filter(given, made):
    return nn.Conv2d(given, made, 3, padding=1)


class Grader(nn.Module):
    def __init__(self):
        super().__init__()
        self.look = small_filter(1, 4)
        self.norm = nn.BatchNorm2d(4)
        self.grade = nn.Linear(4, 3)

    def forward(self, scans):
        maps = self.norm(self.look(scans))  # <- fails
        return self.grade(maps.mean((2, 3)))


torch.manual_seed(0)
grader = Grader()  # <- origin
print(grader(torch.rand(5, 1, 10, 10).to(device)).shape)
