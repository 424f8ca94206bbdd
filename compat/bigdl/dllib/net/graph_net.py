"""Graphs for fine-tuning."""

from bigdl._lite.keras.nets import GraphNet
