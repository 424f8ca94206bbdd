"""Loaders."""

from bigdl._lite.keras.nets import GraphNet, Net
