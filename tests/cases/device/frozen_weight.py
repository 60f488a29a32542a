"""Scores pairs of drugs with a bilinear form. Its matrix is initialised as a weight, and is no Parameter."""
# kind: device
# outcome: raises
# needs: cuda
# check: pairs.form.grad is not None
import torch
from torch import nn


class Pairs(nn.Module):
    def __init__(self, drugs, width):
        super().__init__()
        self.drugs = nn.Embedding(drugs, width)
        self.form = torch.empty(width, width)  # <- origin
        nn.init.kaiming_uniform_(self.form)

    def forward(self, first, second):
        return (self.drugs(first) @ self.form * self.drugs(second)).sum(1)  # <- fails


torch.manual_seed(0)
pairs = Pairs(30, 6).cuda()
first, second = torch.randint(30, (2, 12)).cuda()
pairs(first, second).square().mean().backward()
