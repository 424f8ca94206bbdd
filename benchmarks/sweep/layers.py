"""Layers."""

from bigdl_lite import nn

from .row import layer

MAPS = (32, 64, 28, 28)

ROWS = [
    layer("ReLU", nn.ReLU, lambda t, x: t.relu(x), MAPS),
]
