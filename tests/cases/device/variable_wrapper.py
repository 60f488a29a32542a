"""Counts bees in hive pictures, in the old style with Variable. The pictures are never moved."""
# kind: device
# outcome: raises
# needs: cuda
import torch
from torch import nn
from torch.autograd import Variable
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(0)
hives = TensorDataset(torch.rand(12, 1, 6, 6), torch.rand(12, 1))
counter = nn.Sequential(nn.Conv2d(1, 2, 3), nn.Flatten(), nn.Linear(32, 1)).cuda()
for frames, bees in DataLoader(hives, batch_size=4):  # <- origin
    frames = Variable(frames)  # <- origin
    bees = Variable(bees.cuda())
    nn.functional.mse_loss(counter(frames), bees).backward()  # <- fails
