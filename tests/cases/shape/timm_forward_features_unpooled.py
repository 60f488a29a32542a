"""Trains a probe on timm features."""
# kind: shape
# outcome: raises
# answer: suspect
# mentions: 512, pool|pooling|mean|flatten|axis|dimension
import timm
import torch

torch.manual_seed(0)
backbone = timm.create_model("resnet10t", pretrained=False, num_classes=0).eval()
probe = torch.nn.Linear(backbone.num_features, 7)


@torch.no_grad()
def extract(images):
    return backbone.forward_features(images)  # <- origin


features = extract(torch.rand(5, 3, 64, 128))
print(probe(features).shape)  # <- origin  # <- fails
