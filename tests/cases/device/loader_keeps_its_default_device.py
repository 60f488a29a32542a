"""Predicts river levels. The function that reads the gauges takes a device, and is not given it."""
# kind: device
# outcome: raises
# needs: cuda
# mentions: cpu, device
import torch
from torch import nn


def read_gauges(days, device="cpu"):
    rain = torch.rand(days, 4)
    return rain.to(device), rain.sum(1, keepdim=True).to(device)


torch.manual_seed(0)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
rain, levels = read_gauges(30)  # <- origin
river = nn.Linear(4, 1).to(device)
nn.functional.mse_loss(river(rain), levels).backward()  # <- fails
