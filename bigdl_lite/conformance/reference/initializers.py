"""The initialisers."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from .tensor import Array, Shape, rand, randn

# The dimensions whose sizes multiply to the fan-in, and to the fan-out.
_FAN_DIMENSIONS = {
    "ONE_D": ([0], []),
    "IN_OUT": ([0], [1]),
    "OUT_IN": ([1], [0]),
    "IN_OUT_KW_KH": ([0, 2, 3], [1, 2, 3]),
    "OUT_IN_KW_KH": ([1, 2, 3], [0, 2, 3]),
    "GP_IN_OUT_KW_KH": ([0, 1, 3, 4], [0, 2, 3, 4]),
    "GP_OUT_IN_KW_KH": ([0, 2, 3, 4], [0, 1, 3, 4]),
    "OUT_IN_KT_KH_KW": ([1, 2, 3, 4], [0, 2, 3, 4]),
    "GP_KH_KW_IN_OUT": ([0, 1, 2, 2], [0, 1, 2, 3]),  # as in BigDL, which reads IN and OUT a dimension early
}


def fans(shape: Shape, variable_format: str) -> list[int]:
    """The fan-in and fan-out of a parameter whose dimensions mean what `variable_format` says."""
    if variable_format == "DEFAULT":
        return [math.prod(shape)] * 2
    return [math.prod(shape[d] for d in dimensions) for dimensions in _FAN_DIMENSIONS[variable_format]]


class Initializer:
    """A parameter's starting distribution."""

    def draw(self, shape: Shape, variable_format: str) -> Array:
        """New values."""
        raise NotImplementedError


@dataclass
class RandomUniform(Initializer):
    """Uniform from the first argument to the second; without them, within 1 / sqrt(fan-in) of zero.

    BigDL's Python API calls the first `upper`, and passes it on as the lower bound.
    """

    upper: float | None = None
    lower: float | None = None

    def draw(self, shape: Shape, variable_format: str) -> Array:
        if self.upper is not None and self.lower is not None:
            return rand(np.empty(shape), self.upper, self.lower)
        bound = 1 / math.sqrt(fans(shape, variable_format)[0])
        return rand(np.empty(shape), -bound, bound)


class Xavier(Initializer):
    """Uniform within sqrt(6 / (fan-in + fan-out)) of zero."""

    def draw(self, shape: Shape, variable_format: str) -> Array:
        bound = math.sqrt(6 / sum(fans(shape, variable_format)))
        return rand(np.empty(shape), -bound, bound)


@dataclass
class MsraFiller(Initializer):
    """Normal, with the variance 2 / n: n is the fans' mean, rounded down, or else the fan-out."""

    varianceNormAverage: bool = True

    def draw(self, shape: Shape, variable_format: str) -> Array:
        fan_in, fan_out = fans(shape, variable_format)
        n = (fan_in + fan_out) // 2 if self.varianceNormAverage else fan_out
        return randn(np.empty(shape), 0, math.sqrt(2 / n))


class BilinearFiller(Initializer):
    """A tent over each square kernel, which is centred only if the size is 2 * f - f % 2."""

    def draw(self, shape: Shape, variable_format: str) -> Array:
        channels_last = variable_format == "GP_KH_KW_IN_OUT"
        size = shape[1] if channels_last else shape[-1]
        f = math.ceil(size / 2)
        line = 1 - np.abs(np.arange(size) / f - (2 * f - 1 - f % 2) / (2 * f))
        tent = np.outer(line, line)
        return np.broadcast_to(tent[:, :, None, None] if channels_last else tent, shape).copy()


@dataclass
class RandomNormal(Initializer):
    """Normal."""

    mean: float
    stdv: float

    def draw(self, shape: Shape, variable_format: str) -> Array:
        return randn(np.empty(shape), self.mean, self.stdv)


@dataclass
class ConstInitMethod(Initializer):
    """One value everywhere. Takes nothing from the stream."""

    value: float

    def draw(self, shape: Shape, variable_format: str) -> Array:
        return np.full(shape, float(self.value))


@dataclass
class Zeros(ConstInitMethod):
    """0 everywhere."""

    value: float = 0


@dataclass
class Ones(ConstInitMethod):
    """1 everywhere."""

    value: float = 1
