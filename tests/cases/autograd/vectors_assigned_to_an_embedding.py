"""Starts an embedding from word vectors, by assigning them in the place of its weight."""
# kind: autograd
# outcome: raises
# mentions: parameter, copy_
import torch
from torch import nn

vectors = torch.rand(20, 6)
embedding = nn.Embedding(20, 6)
embedding.weight = vectors  # <- origin  # <- fails
print(embedding(torch.tensor([3, 5])).shape)
