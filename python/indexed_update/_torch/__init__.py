"""The back end of `torch.compile`, and functions of tensors. These modules import PyTorch."""
