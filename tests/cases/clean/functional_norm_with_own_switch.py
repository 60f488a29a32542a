"""A few-shot learner normalises each task by that task's own statistics, also when it is scored."""
# kind: none
# outcome: clean
import torch
import torch.nn.functional as F
from torch import nn


class Learner(nn.Module):
    def __init__(self):
        super().__init__()
        self.body, self.head = nn.Linear(6, 8), nn.Linear(8, 3)
        self.register_buffer("mean", torch.zeros(8))
        self.register_buffer("variance", torch.ones(8))

    def forward(self, x, by_task):
        return self.head(F.batch_norm(self.body(x), self.mean, self.variance, training=by_task).relu())


torch.manual_seed(0)
learner = Learner()
optimizer = torch.optim.SGD(learner.parameters(), lr=0.1)
for _ in range(3):
    (support, query), labels = torch.randn(2, 12, 6), torch.randint(3, (12,))
    optimizer.zero_grad()
    F.cross_entropy(learner(support, by_task=True), labels).backward()
    optimizer.step()
    with torch.no_grad():
        print(F.cross_entropy(learner(query, by_task=True), labels).item())
