"""Forecasts the next value of a series from a window of earlier ones."""
# kind: shape
# outcome: raises
# answer: suspect
# mentions: 10
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


class Forecaster(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(1, 8, batch_first=True)
        self.head = nn.Linear(8, 1)

    def forward(self, x):
        out, _ = self.lstm(x)  # <- origin
        return self.head(out)  # <- origin


series = torch.sin(torch.arange(60) / 5)
windows = torch.stack([series[i : i + 10] for i in range(48)]).unsqueeze(-1)
targets = series[10:58, None]
torch.manual_seed(0)
model = Forecaster()
for x, y in DataLoader(TensorDataset(windows, targets), batch_size=16):
    loss = nn.functional.mse_loss(model(x), y)  # <- fails

# check: (steps := model.lstm(windows[-16:])[0]).shape == (16, 10, 8) and y.numel() == 16
# check: any(loss.isclose((model.head(z) - y).pow(2).mean()) for z in (steps[:, -1], steps.mean(1)))
