"""Starts fine-tuning a published encoder to give each text one of three topics."""
# kind: dtype|shape
# outcome: raises
# mentions: labels, int64|long|int|integer|integers
import tempfile

import torch
from transformers import DistilBertConfig, DistilBertForSequenceClassification, DistilBertModel

config = DistilBertConfig(
    vocab_size=50, dim=16, n_layers=1, n_heads=2, hidden_dim=32, max_position_embeddings=20
)
with tempfile.TemporaryDirectory() as folder:
    DistilBertModel(config).save_pretrained(folder)
    model = DistilBertForSequenceClassification.from_pretrained(folder, num_labels=3)
ids = torch.randint(0, 50, (4, 7))
labels = torch.tensor([0.0, 1.0, 2.0, 0.0])  # <- origin
result = model(input_ids=ids, labels=labels)  # <- origin  # <- fails
