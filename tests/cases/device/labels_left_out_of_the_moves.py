"""Trains on a whole graph. Of the tensors that are loaded together, the labels have no line that moves them."""
# kind: device
# outcome: raises
# needs: cuda
# check: labels.device == features.device
import torch
from torch import nn
from torch.nn import functional as F


def load():
    return torch.rand(12, 5), torch.arange(12) % 3, torch.arange(8)  # <- origin


features, labels, chosen = load()
model = nn.Linear(5, 3)
if torch.cuda.is_available():
    model.cuda()
    features = features.cuda()
    chosen = chosen.cuda()


def loss():
    return F.cross_entropy(model(features)[chosen], labels[chosen])  # <- fails


def accuracy():
    return (model(features).argmax(1) == labels).float().mean()


loss().backward()
accuracy()
