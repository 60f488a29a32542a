"""Fits salary against years of experience."""
# kind: shape
# outcome: raises
# answer: suspect
# mentions: 25, unsqueeze|reshape|view|feature|features
import pandas as pd
import torch

torch.manual_seed(0)
table = pd.DataFrame({"years": range(25), "salary": [30 + 2 * i for i in range(25)]})
X = torch.tensor(table["years"].values, dtype=torch.float32)  # <- origin
y = torch.tensor(table[["salary"]].values, dtype=torch.float32)
X = (X - X.mean()) / X.std()
line = torch.nn.Linear(1, 1)
opt = torch.optim.SGD(line.parameters(), lr=0.1)
for epoch in range(3):
    prediction = line(X)  # <- origin  # <- fails
    opt.zero_grad()
    (prediction - y).pow(2).mean().backward()
    opt.step()
