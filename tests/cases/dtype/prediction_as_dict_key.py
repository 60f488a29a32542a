"""Names each predicted class. The prediction is still a tensor when it is looked up."""
# kind: dtype
# outcome: raises
# mentions: .item()
# check: set(guesses) <= {"oak", "elm", "ash"} and len(guesses) == 5
import torch
from torch import nn

species = {0: "oak", 1: "elm", 2: "ash"}
model = nn.Linear(4, 3)
best = model(torch.rand(5, 4)).argmax(1)
guesses = [species[each] for each in best]  # <- origin  # <- fails
