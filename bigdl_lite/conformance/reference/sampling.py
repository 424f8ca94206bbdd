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


@dataclass
class GaussianNoise(Layer):
    """In training, y = x + N(0, stddev ** 2)."""

    stddev: float

    def forward(self, x: Array) -> Any:
        return x + randn(x, 0, self.stddev) if self.is_training else x

    def backward(self, x: Array, g: Array) -> Any:
        return g


@dataclass
class GaussianDropout(Layer):
    """In training, y = x * N(1, rate / (1 - rate))."""

    rate: float

    def forward(self, x: Array) -> Any:
        self.factor = randn(x, 1, np.sqrt(self.rate / (1 - self.rate))) if self.is_training else 1
        return x * self.factor

    def backward(self, x: Array, g: Array) -> Any:
        return g * self.factor


@dataclass
class SpatialDropout2D(Layer):
    """Keeps each sample's channel with probability 1 - init_p. Evaluation multiplies by that."""

    init_p: float = 0.5
    data_format: str = "NCHW"
    axes = 2

    def forward(self, x: Array) -> Any:
        pixels = np.arange(-self.axes, 0) - (self.data_format == "NHWC")
        keep = 1 - self.init_p
        self.factor = bernoulli(x.sum(tuple(pixels), keepdims=True), keep) if self.is_training else keep
        return x * self.factor

    def backward(self, x: Array, g: Array) -> Any:
        return g * self.factor


class SpatialDropout3D(SpatialDropout2D):
    """The same for volumes."""

    axes = 3


class SpatialDropout1D(SpatialDropout2D):
    """The same for (N, T, C)."""

    axes = 1

    def __init__(self, init_p: float = 0.5) -> None:
        super().__init__(init_p, "NHWC")
