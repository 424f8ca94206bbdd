"""Layers that draw random numbers in `forward`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from .base import Layer
from .streams import RNG
from .tensor import Array, bernoulli, randn


class GaussianSampler(Layer):
    """y = mean + exp(log_variance / 2) * noise, of [mean, log_variance], in evaluation mode too."""

    def forward(self, x: list[Array]) -> Any:
        mean, log_variance = x
        self.noise = randn(mean)
        return mean + np.exp(log_variance / 2) * self.noise

    def backward(self, x: list[Array], g: Array) -> Any:
        return [g, g * np.exp(x[1] / 2) * self.noise / 2]


@dataclass
class TruncatedNormal(Layer):
    """Normals in the shape that the input holds; with `truncate`, within two deviations. No backward."""

    mean: float = 0
    stddev: float = 1
    truncate: bool = True

    def forward(self, x: Array) -> Any:
        draw = RNG.truncated_normal if self.truncate else RNG.normal
        return draw(int(x.prod())).reshape(x) * self.stddev + self.mean


@dataclass
class Dropout(Layer):
    """Keeps each element with probability 1 - init_p.

    With `scale`, training divides by that probability; without, evaluation multiplies by it.
    """

    init_p: float = 0.5
    inplace: bool = False
    scale: bool = True

    def forward(self, x: Array) -> Any:
        keep = 1 - self.init_p
        mask = bernoulli(x, keep) if self.is_training else np.full(x.shape, keep)
        self.factor = mask / keep if self.scale else mask
        return x * self.factor

    def backward(self, x: Array, g: Array) -> Any:
        return g * self.factor
