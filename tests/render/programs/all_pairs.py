import torch

points = torch.zeros(6_000_000, 3)
gaps = points[:, None] - points[None]
