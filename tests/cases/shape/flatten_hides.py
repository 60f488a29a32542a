"""Labels sleep stages by epoch. The scores are not flattened, so log_softmax runs over the epochs."""
# kind: shape
# outcome: raises
# check: torch.allclose(beliefs.exp().sum(-1), torch.tensor(1.0))
import torch
from torch import nn


class Stager(nn.Module):
    def __init__(self):
        super().__init__()
        self.stage = nn.Linear(12, 5)

    def forward(self, signals):
        scores = self.stage(signals)  # <- origin
        return scores.log_softmax(dim=1)  # <- origin


torch.manual_seed(0)
nights = torch.rand(3, 8, 12)
stages = torch.randint(5, (3, 8)).view(-1)
beliefs = Stager()(nights)
loss = nn.functional.nll_loss(beliefs, stages)  # <- fails
