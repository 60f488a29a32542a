"""Halves a tensor with a hand-written gradient."""
# kind: shape
# outcome: raises
# mentions: Halve
import torch


class Halve(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        return x / 2

    @staticmethod
    def backward(context, gradient):
        return gradient.sum(0) / 2  # <- origin


Halve.apply(torch.ones(3, 4, requires_grad=True)).sum().backward()  # <- fails
