"""The residual of a differential equation."""
# kind: autograd
# outcome: raises
# mentions: u, t
# check: slope.shape == (12, 1)
import torch
from torch import nn

net = nn.Sequential(nn.Linear(1, 8), nn.Tanh(), nn.Linear(8, 1))
t = torch.linspace(0, 1, 12).view(-1, 1).requires_grad_()
u = net(t)
(slope,) = torch.autograd.grad(t, u, torch.ones_like(u), create_graph=True)  # <- origin # <- fails
(slope + u).square().mean().backward()
