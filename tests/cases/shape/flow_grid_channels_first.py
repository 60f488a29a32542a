"""Warps the next video frame back with a predicted optical flow."""
# kind: shape
# outcome: raises
# answer: suspect
# mentions: 10, 14
import torch
import torch.nn.functional as F
from torch import nn


def sampling_grid(flow):
    height, width = flow.shape[-2:]
    ys, xs = torch.meshgrid(torch.linspace(-1, 1, height), torch.linspace(-1, 1, width), indexing="ij")
    base = torch.stack([xs, ys])  # <- origin
    return base + flow.tanh() * 0.1  # <- origin


def photometric_loss(first, second, grid):
    warped = F.grid_sample(second, grid.clamp(-1, 1), align_corners=True)  # <- fails
    return (warped - first).abs().mean()


torch.manual_seed(0)
first, second = torch.rand(2, 4, 3, 10, 14)
estimator = nn.Conv2d(6, 2, 3, padding=1)
flow = estimator(torch.cat([first, second], dim=1))  # <- origin
loss = photometric_loss(first, second, sampling_grid(flow))
loss.backward()
print("loss", loss.item())
