import torch
from torch import nn

model = nn.Sequential(nn.Sequential(nn.Sequential(nn.Sequential(nn.ReLU(), nn.Linear(3, 6)))))
model(torch.ones(4, 5))
