"""Rates wines from their chemistry and their region. One call hands the two over in the wrong order."""
# kind: dtype
# outcome: raises
import torch
from torch import nn


class Taster(nn.Module):
    def __init__(self):
        super().__init__()
        self.terroir = nn.Embedding(7, 4)
        self.verdict = nn.Linear(11 + 4, 1)

    def forward(self, chemistry, regions):
        place = self.terroir(regions)  # <- fails
        return self.verdict(torch.cat([chemistry, place], dim=1))


torch.manual_seed(0)
chemistry = torch.rand(20, 11)
regions = torch.randint(7, (20,))
taster = Taster()
print(taster(chemistry, regions).mean())
with torch.no_grad():
    ratings = taster(regions, chemistry)  # <- origin
