"""A helper moves a batch's entries, and keeps the targets on the CPU to pad them. It leaves the inputs out."""
# kind: device
# outcome: raises
# needs: cuda
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

device = "cuda" if torch.cuda.is_available() else "cpu"
model = nn.Linear(4, 3).to(device)


def loss_of(inputs, targets):
    padded = torch.cat([targets, torch.zeros(len(targets), 1)], 1).to(device)
    return (model(inputs) - padded).square().mean()  # <- fails


rows = TensorDataset(torch.rand(10, 4), torch.rand(10, 2))
for inputs, targets in DataLoader(rows, batch_size=5):  # <- origin
    loss_of(inputs, targets).backward()
