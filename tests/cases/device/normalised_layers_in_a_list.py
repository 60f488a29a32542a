"""The layers in a plain list are weight-normalised, so each also has a weight that is a plain attribute."""
# kind: device
# outcome: raises
# needs: cuda
# mentions: ModuleList
import warnings

import torch
from torch import nn

warnings.simplefilter("ignore", FutureWarning)


class Stack(nn.Module):
    def __init__(self):
        super().__init__()
        self.head = nn.Linear(4, 2)
        self.layers = [nn.utils.weight_norm(nn.Linear(4, 4)) for _ in range(2)]  # <- origin

    def forward(self, x):
        for layer in self.layers:
            x = layer(x)  # <- fails
        return self.head(x)


device = "cuda" if torch.cuda.is_available() else "cpu"
print(Stack().to(device)(torch.rand(3, 4, device=device)).shape)
