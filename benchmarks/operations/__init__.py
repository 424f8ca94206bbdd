"""The five modules and the Tensor's core ops beside NumPy, PyTorch, JAX, BigDL and the memory's limit."""
