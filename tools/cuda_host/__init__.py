"""PyTorch's CUDA host code, run with no GPU. It is not a GPU: see docs/contributing/testing.md."""
