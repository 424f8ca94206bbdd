"""Normalisation over neighbouring channels."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from .base import Layer
from .tensor import Array


@dataclass
class SpatialCrossMapLRN(Layer):
    """y = x / (k + alpha / size * the sum of x ** 2 over the `size` nearest channels) ** beta."""

    size: int = 5
    alpha: float = 1.0
    beta: float = 0.75
    k: float = 1.0
    data_format: str = "NCHW"

    def neighbour_sums(self, terms: Array) -> Any:
        axis = self.data_format.index("C")
        channel = np.arange(terms.shape[axis])
        near = abs(channel[:, None] - channel) <= self.size // 2
        return np.moveaxis(np.moveaxis(terms, axis, -1) @ near, -1, axis)

    def forward(self, x: Array) -> Any:
        self.base = self.k + self.alpha / self.size * self.neighbour_sums(x * x)
        return x * self.base**-self.beta

    def backward(self, x: Array, g: Array) -> Any:
        shares = self.neighbour_sums(g * x * self.base ** (-self.beta - 1))
        return g * self.base**-self.beta - 2 * self.alpha / self.size * self.beta * x * shares
