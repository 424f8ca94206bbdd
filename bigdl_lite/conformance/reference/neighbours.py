"""Normalisation over neighbouring channels and pixels."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from .base import Composed, Layer
from .containers import ConcatTable, chain
from .elementwise import Power, Square
from .pooling import SpatialAveragePooling
from .shapes import Identity
from .streams import RNG
from .tables import CMulTable
from .tensor import Array
from .windows import SAME, Windows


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


class SpatialWithinChannelLRN(Composed):
    """y = x / (1 + alpha * the mean of x ** 2 over `size` x `size` pixels) ** beta."""

    def __init__(self, size: int = 5, alpha: float = 1.0, beta: float = 0.75) -> None:
        mean, both = SpatialAveragePooling(size, size, pad_w=size // 2, pad_h=size // 2), ConcatTable()
        both.layers.extend([Identity(), chain(Square(), mean, Power(-beta, alpha, 1))])
        self.layers.append(chain(both, CMulTable()))


class _Local(Layer):
    """Averages each pixel's neighbours in all planes. A vector as `kernel` stands for its outer product."""

    def __init__(self, n_input_plane: int, kernel: Array | None, estimators: int) -> None:
        kernel = np.ones((9, 9)) if kernel is None else kernel
        unused = n_input_plane * kernel.size + 1  # BigDL draws weights for convolutions, and overwrites them
        RNG.uniform(estimators * (unused if kernel.ndim == 2 else 2 * unused + n_input_plane - 1))
        self.kernel = kernel if kernel.ndim == 2 else np.outer(kernel, kernel)
        self.kernel = self.kernel / self.kernel.sum()

    def mean(self, x: Array) -> Any:
        """Pixels beyond the edge count as 0. `coverage` is the mean of ones."""
        self.windows = Windows(x.shape, self.kernel.shape, (1, 1), (SAME, SAME))
        self.coverage = (self.windows.in_image * self.kernel).sum((-2, -1))
        return (self.windows.gather(x.mean(-3, keepdims=True)) * self.kernel).sum((-2, -1))

    def mean_backward(self, g: Array) -> Any:
        """For the gradient of one copy of the mean for each plane."""
        return self.windows.scatter(g.mean(-3, keepdims=True)[..., None, None] * self.kernel)


class SpatialSubtractiveNormalization(_Local):
    """y = x - mean(x) / coverage."""

    def __init__(self, n_input_plane: int = 1, kernel: Array | None = None) -> None:
        super().__init__(n_input_plane, kernel, estimators=1)

    def forward(self, x: Array) -> Any:
        return x - self.mean(x) / self.coverage

    def backward(self, x: Array, g: Array) -> Any:
        return g - self.mean_backward(g / self.coverage)


class SpatialDivisiveNormalization(_Local):
    """y = x / (sqrt(mean(x ** 2)) / coverage), with `thresval` for a divisor of `threshold` or less."""

    def __init__(
        self,
        n_input_plane: int = 1,
        kernel: Array | None = None,
        threshold: float = 1e-4,
        thresval: float = 1e-4,
    ) -> None:
        super().__init__(n_input_plane, kernel, estimators=2)
        self.threshold, self.thresval = threshold, thresval

    def forward(self, x: Array) -> Any:
        roots = np.sqrt(self.mean(x * x)) / self.coverage
        self.passes = roots > self.threshold
        self.divisor = np.where(self.passes, roots, self.thresval)
        return x / self.divisor

    def backward(self, x: Array, g: Array) -> Any:
        return g / self.divisor - x * self.mean_backward(
            self.passes * g * x / self.divisor**3 / self.coverage**2
        )


class SpatialContrastiveNormalization(Composed):
    """Subtractive, and then divisive."""

    def __init__(self, n_input_plane: int = 1, kernel: Array | None = None, **thresholds: float) -> None:
        first = SpatialSubtractiveNormalization(n_input_plane, kernel)
        self.layers.append(chain(first, SpatialDivisiveNormalization(n_input_plane, kernel, **thresholds)))
