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
