"""Loaders, and graphs for fine-tuning."""

from bigdl._lite.keras.nets import *
