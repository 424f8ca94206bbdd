"""Activations in pieces, and layers that only change the gradient."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .base import Layer, Parameter, sum_to
from .initializers import ConstInitMethod, Ones, Xavier, Zeros
from .shapes import Identity
from .streams import RNG
from .tensor import Array, rand


class Abs(Layer):
    """y = |x|. The slope at 0 is -1."""

    def forward(self, x: Array) -> Any:
        return abs(x)

    def backward(self, x: Array, g: Array) -> Any:
        return np.where(x > 0, g, -g)


@dataclass
class HardTanh(Layer):
    """y = x, kept within bounds. The slope at either is 0."""

    min_value: float = -1
    max_value: float = 1
    inplace: bool = False

    def forward(self, x: Array) -> Any:
        return x.clip(self.min_value, self.max_value)

    def backward(self, x: Array, g: Array) -> Any:
        return np.where((x <= self.min_value) | (x >= self.max_value), 0, g)


class Clamp(HardTanh):
    """The same."""

    def __init__(self, min: int, max: int) -> None:
        super().__init__(min, max)


class ReLU6(HardTanh):
    """From 0 to 6."""

    def __init__(self, inplace: bool = False) -> None:
        super().__init__(0, 6)


@dataclass
class Threshold(Layer):
    """y = v where x <= th, otherwise x."""

    th: float = 1e-6
    v: float = 0
    ip: bool = False

    def forward(self, x: Array) -> Any:
        return np.where(x <= self.th, self.v, x)

    def backward(self, x: Array, g: Array) -> Any:
        return np.where(x <= self.th, 0, g)


class BinaryThreshold(Threshold):
    """y = 0 where x <= th, otherwise 1. It has Threshold's gradient."""

    def forward(self, x: Array) -> Any:
        return np.where(x <= self.th, 0.0, 1.0)


@dataclass
class HardShrink(Layer):
    """y = 0 where |x| <= the_lambda, otherwise x."""

    the_lambda: float = 0.5

    def forward(self, x: Array) -> Any:
        return self.backward(x, x)

    def backward(self, x: Array, g: Array) -> Any:
        return np.where(abs(x) <= self.the_lambda, 0, g)


class SoftShrink(HardShrink):
    """y = x, moved towards 0 by the_lambda but not past it."""

    def forward(self, x: Array) -> Any:
        return self.backward(x, x - np.where(x > self.the_lambda, self.the_lambda, -self.the_lambda))


@dataclass
class ELU(Layer):
    """y = alpha * (exp(x) - 1) where x <= 0, otherwise x."""

    alpha: float = 1
    inplace: bool = False

    def forward(self, x: Array) -> Any:
        return np.where(x <= 0, self.alpha * np.expm1(x), x)

    def backward(self, x: Array, g: Array) -> Any:
        return np.where(x <= 0, self.alpha * np.exp(x) * g, g)


class PReLU(Layer):
    """y = weight * x where x <= 0: one number, or one for each C of (C,), (N, C) or ([N,] C, H, W)."""

    weight: Parameter

    def __init__(self, n_output_plane: int = 0) -> None:
        self.weight = Parameter((n_output_plane or 1,), ConstInitMethod(0.25))

    def forward(self, x: Array) -> Any:
        self.slope = self.weight.value[:, None, None] if x.ndim > 2 else self.weight.value
        return np.where(x > 0, x, self.slope * x)

    def backward(self, x: Array, g: Array) -> Any:
        self.weight.accumulate(sum_to(np.minimum(x, 0) * g, self.slope.shape).ravel())
        return np.where(x > 0, g, self.slope * g)


@dataclass
class RReLU(Layer):
    """Each element with x <= 0, in turn, draws a slope from lower to upper. Evaluation takes their mean."""

    lower: float = 1 / 8
    upper: float = 1 / 3
    inplace: bool = False

    def forward(self, x: Array) -> Any:
        self.slope, low = np.ones(x.shape), x <= 0
        self.slope[low] = (
            rand(x[low], self.lower, self.upper) if self.is_training else (self.lower + self.upper) / 2
        )
        return x * self.slope

    def backward(self, x: Array, g: Array) -> Any:
        return g * self.slope


class SReLU(Layer):
    """y = x between t_left and t_left + |t_right|, with the slopes a_left and a_right from those on."""

    def __init__(self, input_shape: list[int], share_axes: list[int] | None = None) -> None:
        shape = tuple(1 if axis in (share_axes or ()) else size for axis, size in enumerate(input_shape, 1))
        RNG.uniform(2 * math.prod(shape))  # BigDL draws twice
        self.four = [
            Parameter(shape, start, None, "DEFAULT") for start in (Zeros(), Xavier(), Xavier(), Ones())
        ]

    def own_parameters(self) -> list[Parameter]:
        return self.four

    def forward(self, x: Array) -> Any:
        left, a_left, t_right, a_right = (each.value for each in self.four)
        right = left + abs(t_right)
        self.sides = (x <= left) & (x < right), x >= right
        self.corner, self.slope = (
            np.select(self.sides, [left, right]),
            np.select(self.sides, [a_left, a_right], 1),
        )
        return self.corner + self.slope * (x - self.corner)

    def backward(self, x: Array, g: Array) -> Any:
        (is_left, is_right), by_corner, by_slope = self.sides, g * (1 - self.slope), g * (x - self.corner)
        by_t_right = by_corner * is_right * np.copysign(1, self.four[2].value)
        for each, grad in zip(
            self.four, [by_corner, by_slope * is_left, by_t_right, by_slope * is_right], strict=True
        ):
            each.accumulate(sum_to(grad, each.shape))
        return g * self.slope


class Echo(Identity):
    """y = x."""


@dataclass
class GradientReversal(Identity):
    """y = x, with the gradient times -the_lambda."""

    the_lambda: float = 1

    def backward(self, x: Array, g: Array) -> Any:
        return -self.the_lambda * g


@dataclass
class ActivityRegularization(Identity):
    """y = x. Adds the gradient of l1 * sum(|x|) + l2 * sum(x ** 2)."""

    l1: float = 0
    l2: float = 0

    def backward(self, x: Array, g: Array) -> Any:
        return g + self.l1 * np.sign(x) + 2 * self.l2 * x


@dataclass
class L1Penalty(Identity):
    """y = x. Adds the gradient of l1weight * the sum or mean of |x|."""

    l1weight: int
    size_average: bool = False
    provide_output: bool = True

    def backward(self, x: Array, g: Array) -> Any:
        return self.provide_output * g + self.l1weight * np.sign(x) / (x.size if self.size_average else 1)


@dataclass
class NegativeEntropyPenalty(Identity):
    """y = x. Adds the gradient of beta * sum(x * log(x))."""

    beta: float = 0.01

    def backward(self, x: Array, g: Array) -> Any:
        return g + self.beta * (np.log(x) + 1)
