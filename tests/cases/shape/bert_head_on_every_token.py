# kind: shape
# outcome: raises
# answer: suspect
# mentions: 10|3, 4
# check: logits.shape == (4, 3) and labels.shape == (4,)
# check: model.bert.embeddings.word_embeddings.weight.grad is not None
import torch
from torch import nn
from transformers import BertConfig, BertModel


class IntentClassifier(nn.Module):
    def __init__(self, config, n_intents):
        super().__init__()
        self.bert = BertModel(config)
        self.head = nn.Linear(config.hidden_size, n_intents)

    def forward(self, input_ids):
        encoded = self.bert(input_ids=input_ids)
        return self.head(encoded.last_hidden_state)  # <- origin


torch.manual_seed(0)
config = BertConfig(
    vocab_size=80, hidden_size=16, num_hidden_layers=1, num_attention_heads=2, intermediate_size=32
)
model = IntentClassifier(config, n_intents=3)
loss_fct = nn.CrossEntropyLoss()
labels = torch.tensor([0, 2, 1, 2])
logits = model(torch.randint(1, 80, (4, 10)))  # <- origin
loss_fct(logits, labels).backward()  # <- fails
