"""Reports the root of a crop model's error. The loss has its graph and is on the GPU, and NumPy takes neither."""
# kind: device|autograd
# outcome: raises
# needs: cuda
import numpy as np
import torch
from torch import nn

torch.manual_seed(0)
harvest = nn.Linear(5, 1).cuda()
fields, tonnes = torch.rand(12, 5).cuda(), torch.rand(12, 1).cuda()
loss = nn.functional.mse_loss(harvest(fields), tonnes)  # <- origin
loss.backward()
print("error in tonnes:", np.sqrt(loss))  # <- origin
