"""Averages word vectors under a padding mask. There are as many steps as features."""
# kind: shape
# outcome: raises
# check: torch.allclose(pooled[3], embed(ids[3, :40]).mean(0), atol=1e-5)
import torch
from torch import nn

torch.manual_seed(0)
embed = nn.Embedding(100, 128)
ids = torch.randint(1, 100, (16, 128))
ids[3, 40:] = 0
mask = ids != 0  # <- origin
pooled = (embed(ids) * mask).sum(1) / mask.sum(1, keepdim=True)  # <- origin  # <- fails
