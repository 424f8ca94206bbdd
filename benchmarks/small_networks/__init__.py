"""LeNet and a dense VAE beside PyTorch: one prediction, and whole epochs."""
