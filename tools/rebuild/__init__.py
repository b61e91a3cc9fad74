"""Training of the vision heads, which alone needs PyTorch."""
