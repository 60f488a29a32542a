"""Converts a voice to its own speaker. The speaker's vector is passed twice, and never moved."""
# kind: device
# outcome: raises
# needs: cuda
import numpy as np
import torch
from torch import nn


class Converter(nn.Module):
    def __init__(self):
        super().__init__()
        self.encode, self.decode = nn.Linear(9, 5), nn.Linear(8, 6)

    def forward(self, sound, speaker, target):
        code = self.encode(torch.cat([sound, speaker], 1))  # <- fails
        return self.decode(torch.cat([code, target], 1))


def step(model, sound, device):
    voices = [torch.from_numpy(np.ones((4, 3), "f"))]  # <- origin
    try:
        speaker = voices.pop()
    except IndexError:
        speaker = None
    return model(sound.to(device), speaker, speaker)


device = "cuda" if torch.cuda.is_available() else "cpu"
step(Converter().to(device), torch.rand(4, 6), device)
