"""Layers without parameters that keep their input's shape."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .base import Layer
from .tensor import Array, power


@dataclass
class Power(Layer):
    """y = (shift + scale * x) ** power."""

    power: float
    scale: float = 1
    shift: float = 0

    def forward(self, x: Array) -> Any:
        return power(self.shift + self.scale * x, self.power)

    def backward(self, x: Array, g: Array) -> Any:
        if self.power * self.scale == 0:
            return np.zeros_like(x)
        return g * self.power * self.scale * power(self.shift + self.scale * x, self.power - 1)


class Sqrt(Power):
    """y = x ** 0.5."""

    def __init__(self) -> None:
        super().__init__(0.5)


class Square(Power):
    """y = x ** 2."""

    def __init__(self) -> None:
        super().__init__(2)


class AddConstant(Power):
    """y = x + constant_scalar."""

    def __init__(self, constant_scalar: float, inplace: bool = False) -> None:
        super().__init__(1, shift=constant_scalar)


class MulConstant(Power):
    """y = scalar * x."""

    def __init__(self, scalar: float, inplace: bool = False) -> None:
        super().__init__(1, scale=scalar)


class Exp(Layer):
    """y = exp(x)."""

    def forward(self, x: Array) -> Any:
        return np.exp(x)

    def backward(self, x: Array, g: Array) -> Any:
        return g * np.exp(x)


class Log(Layer):
    """y = log(x)."""

    def forward(self, x: Array) -> Any:
        return np.log(x)

    def backward(self, x: Array, g: Array) -> Any:
        return g / x


@dataclass
class ReLU(Layer):
    """y = max(x, 0). The slope at 0 is 0."""

    ip: bool = False

    def forward(self, x: Array) -> Any:
        return np.maximum(x, 0)

    def backward(self, x: Array, g: Array) -> Any:
        return np.where(x <= 0, 0, g)


@dataclass
class LeakyReLU(Layer):
    """y = negval * x where x < 0, otherwise x. The slope at 0 is 1."""

    negval: float = 0.01
    inplace: bool = False

    def forward(self, x: Array) -> Any:
        return np.where(x < 0, self.negval * x, x)

    def backward(self, x: Array, g: Array) -> Any:
        return np.where(x < 0, self.negval * g, g)


class Tanh(Layer):
    """y = tanh(x)."""

    def forward(self, x: Array) -> Any:
        return np.tanh(x)

    def backward(self, x: Array, g: Array) -> Any:
        return g * (1 - np.tanh(x) ** 2)


class Sigmoid(Layer):
    """y = 1 / (1 + exp(-x))."""

    def forward(self, x: Array) -> Any:
        return 1 / (1 + np.exp(-x))

    def backward(self, x: Array, g: Array) -> Any:
        y = self.forward(x)
        return g * y * (1 - y)


class HardSigmoid(Layer):
    """y = 0.2 * x + 0.5, kept from 0 to 1."""

    def forward(self, x: Array) -> Any:
        return np.clip(0.2 * x + 0.5, 0, 1)

    def backward(self, x: Array, g: Array) -> Any:
        return np.where(abs(x) > 2.5, 0, 0.2 * g)


class SoftSign(Layer):
    """y = x / (1 + abs(x))."""

    def forward(self, x: Array) -> Any:
        return x / (1 + abs(x))

    def backward(self, x: Array, g: Array) -> Any:
        return g / (1 + abs(x)) ** 2


@dataclass
class SoftPlus(Layer):
    """y = log(1 + exp(beta * x)) / beta."""

    beta: float = 1

    def forward(self, x: Array) -> Any:
        return np.logaddexp(0, self.beta * x) / self.beta

    def backward(self, x: Array, g: Array) -> Any:
        return g * Sigmoid().forward(self.beta * x)


def log_softmax(x: Array, axis: int) -> Any:
    """x - log(sum(exp(x))), shifted so that nothing overflows."""
    shifted = x - x.max(axis, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


class LogSoftMax(Layer):
    """y = x - log(sum(exp(x))) along the last axis of a vector or a batch of vectors."""

    def forward(self, x: Array) -> Any:
        return log_softmax(x, -1)

    def backward(self, x: Array, g: Array) -> Any:
        return g - np.exp(self.forward(x)) * g.sum(-1, keepdims=True)


@dataclass
class SoftMax(Layer):
    """y = exp(x) / sum(exp(x)) along C of (C,), (N, C), (C, H, W) or (N, C, H, W), or the last axis."""

    pos: int = 1

    def forward(self, x: Array) -> Any:
        return np.exp(log_softmax(x, self._axis(x)))

    def backward(self, x: Array, g: Array) -> Any:
        y = self.forward(x)
        return y * (g - (g * y).sum(self._axis(x), keepdims=True))

    def _axis(self, x: Array) -> int:
        return -1 if self.pos == -1 else 0 if x.ndim % 2 else 1


class SoftMin(Layer):
    """y = SoftMax(-x)."""

    def forward(self, x: Array) -> Any:
        return SoftMax().forward(-x)

    def backward(self, x: Array, g: Array) -> Any:
        return -SoftMax().backward(-x, g)


class Negative(Power):
    """y = -x."""

    def __init__(self, inplace: bool = False) -> None:
        super().__init__(1, scale=-1)


class LogSigmoid(SoftPlus):
    """y = -log(1 + exp(-x))."""

    def __init__(self) -> None:
        super().__init__(beta=-1)


class TanhShrink(Layer):
    """y = x - tanh(x)."""

    def forward(self, x: Array) -> Any:
        return x - np.tanh(x)

    def backward(self, x: Array, g: Array) -> Any:
        return g * np.tanh(x) ** 2


class Gated(Layer):
    """y = x * gate(x), for a gate that rises from 0 to 1. The infinities give the limits."""

    def gate(self, x: Array) -> tuple[Any, Any]:
        """The gate's value and its slope."""
        raise NotImplementedError

    def forward(self, x: Array) -> Any:
        value, _ = self.gate(x)
        return np.where(value == 0, 0, x * value)

    def backward(self, x: Array, g: Array) -> Any:
        value, slope = self.gate(x)
        return g * np.where((value == 0) | (value == 1), value, value + x * slope)


@dataclass
class GELU(Gated):
    """y = x * P(N(0, 1) < x), or with "tanh" x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x ** 3))) / 2."""

    approximate: str = "none"

    def gate(self, x: Array) -> tuple[Any, Any]:
        if self.approximate == "tanh":
            factor = math.sqrt(2 / math.pi)
            tanh = np.tanh(factor * (x + 0.044715 * x**3))
            return (1 + tanh) / 2, (1 - tanh**2) / 2 * factor * (1 + 3 * 0.044715 * x**2)
        erfc = np.vectorize(math.erfc, [float])
        return erfc(-x / math.sqrt(2)) / 2, np.exp(-(x**2) / 2) / math.sqrt(2 * math.pi)


class SiLU(Gated):
    """y = x * sigmoid(x)."""

    def gate(self, x: Array) -> tuple[Any, Any]:
        sigmoid = Sigmoid().forward(x)
        return sigmoid, sigmoid * (1 - sigmoid)


class HardSwish(Gated):
    """y = x * min(max(x + 3, 0), 6) / 6. The slope is 0 at -3, and 1 at 3."""

    def gate(self, x: Array) -> tuple[Any, Any]:
        return np.clip(x + 3, 0, 6) / 6, 1 / 6
