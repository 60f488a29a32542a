"""Flags late parcels. The scores keep their last dimension: the loss refuses it, and the hit rate does not."""
# kind: shape
# outcome: raises
# check: 0 <= test_rate <= 1
import torch
from torch import nn


def hit_rate(flags, truth):
    return torch.eq(flags, truth).sum().item() / len(truth)


torch.manual_seed(0)
flagger = nn.Linear(6, 1)
parcels, late = torch.randn(30, 6), torch.randint(2, (30,)).float()
test_parcels, test_late = torch.randn(12, 6), torch.randint(2, (12,)).float()
for _ in range(3):
    scores = flagger(parcels).squeeze(1)
    rate = hit_rate(scores.sigmoid().round(), late)
    with torch.inference_mode():
        test_scores = flagger(test_parcels)  # <- origin
        test_flags = test_scores.sigmoid().round()
        test_loss = nn.functional.binary_cross_entropy_with_logits(test_scores, test_late)  # <- fails
        test_rate = hit_rate(test_flags, test_late)
