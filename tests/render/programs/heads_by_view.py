import torch
from torch import nn


def attend(x, heads=4):
    B, T, C = x.shape
    q = x.view(B, heads, T, C // heads)
    return nn.functional.scaled_dot_product_attention(q, q, q, is_causal=True)


attend(nn.Embedding(10, 64)(torch.randint(10, (8, 7))))
