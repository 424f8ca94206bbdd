"""The Keras style: layers that build Torch-style ones once they know their shapes."""
