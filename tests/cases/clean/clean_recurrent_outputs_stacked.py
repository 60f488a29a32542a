"""Evaluates a hand-written recurrent layer with gradients on. Its list of steps becomes its result."""
# kind: none
# outcome: clean
import torch
from torch import nn


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell, self.project, self.head = nn.GRUCell(32, 256), nn.Linear(256, 64), nn.Linear(64, 2)

    def forward(self, x):
        h, outputs = None, []
        for step in x.unbind(1):
            h = self.cell(step, h)
            outputs.append(self.project(h))
        steps = torch.stack(outputs, 1)
        return self.head(steps.mean(1))


model = Tagger().eval()
_, saliency = torch.autograd.functional.vjp(lambda x: model(x)[:, 0].sum(), torch.randn(64, 40, 32))
print(saliency.shape)
