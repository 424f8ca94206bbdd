"""Layers that multiply by a learned weight or add a learned bias."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .base import L1L2Regularizer, Layer, Parameter, fan_in_uniform, sum_to, unless_given
from .initializers import RandomUniform, Zeros
from .tensor import Array


class Add(Layer):
    """y = x + bias, for each run of `input_size` elements."""

    bias: Parameter

    def __init__(self, input_size: int) -> None:
        self.bias = Parameter((input_size,), fan_in_uniform(input_size))

    def forward(self, x: Array) -> Any:
        return (x.reshape(-1, *self.bias.shape) + self.bias.value).reshape(x.shape)

    def backward(self, x: Array, g: Array) -> Any:
        self.bias.accumulate(g.reshape(-1, *self.bias.shape).sum(0))
        return g


def _aligned(parameter: Array, x: Array, behind_batch: bool, first: int = 1) -> Array:
    """In a shape that broadcasts to x. NumPy aligns from the right.

    BigDL aligns from the left a parameter with one long dimension, if that is its `first` or a later one.
    """
    if parameter.size == x.size:
        return parameter.reshape(x.shape)
    extra, long = parameter.ndim - x.ndim, [axis for axis, size in enumerate(parameter.shape) if size > 1]
    axes = []
    if len(long) == 1 and extra > 0:  # x is one sample, or lacks the last dimensions
        axes = [long[0] - extra, long[0], *range(x.ndim)]
    elif len(long) == 1 and long[0] >= first:
        axes = [long[0] + (behind_batch and extra < 0)]
    for axis in axes:
        if axis in range(x.ndim) and x.shape[axis] == parameter.size:
            return parameter.reshape(-1, *[1] * (x.ndim - axis - 1))
    return parameter.reshape(parameter.shape[max(extra, 0) :])


class CAdd(Layer):
    """y = x + bias, broadcast."""

    bias: Parameter

    def __init__(self, size: list[int], bRegularizer: L1L2Regularizer | None = None) -> None:
        self.bias = Parameter(tuple(size), fan_in_uniform(math.prod(size)), bRegularizer)

    def forward(self, x: Array) -> Any:
        self.aligned = _aligned(self.bias.value, x, behind_batch=False)
        return x + self.aligned

    def backward(self, x: Array, g: Array) -> Any:
        self.bias.accumulate(sum_to(g, self.aligned.shape).reshape(self.bias.shape))
        return g


class CMul(Layer):
    """y = x * weight, broadcast."""

    weight: Parameter
    first_from_the_left = 0

    def __init__(self, size: list[int], wRegularizer: L1L2Regularizer | None = None) -> None:
        self.weight = Parameter(tuple(size), fan_in_uniform(math.prod(size)), wRegularizer)

    def forward(self, x: Array) -> Any:
        self.aligned = _aligned(self.weight.value, x, True, self.first_from_the_left)
        return x * self.aligned

    def backward(self, x: Array, g: Array) -> Any:
        self.weight.accumulate(sum_to(g * x, self.aligned.shape).reshape(self.weight.shape))
        return g * self.aligned


class Mul(CMul):
    """y = x * one number."""

    def __init__(self) -> None:
        super().__init__([1])


class Scale(Layer):
    """y = x * weight + bias, broadcast."""

    def __init__(self, size: list[int]) -> None:
        self.cmul, self.cadd = CMul(size), CAdd(size)
        self.weight, self.bias, self.cmul.first_from_the_left = self.cmul.weight, self.cadd.bias, 1

    def forward(self, x: Array) -> Any:
        return self.cadd.forward(self.cmul.forward(x))

    def backward(self, x: Array, g: Array) -> Any:
        return self.cmul.backward(x, self.cadd.backward(x, g))


class Linear(Layer):
    """y = x @ weight.T + bias, for a vector or a batch of vectors."""

    weight: Parameter

    def __init__(
        self,
        input_size: int,
        output_size: int,
        with_bias: bool = True,
        wRegularizer: L1L2Regularizer | None = None,
        bRegularizer: L1L2Regularizer | None = None,
        init_weight: Array | None = None,
        init_bias: Array | None = None,
    ) -> None:
        start = fan_in_uniform(input_size)
        self.weight = Parameter(
            (output_size, input_size), unless_given(init_weight, start), wRegularizer, "OUT_IN"
        )
        if with_bias:
            self.bias = Parameter((output_size,), unless_given(init_bias, start), bRegularizer)

    def forward(self, x: Array) -> Any:
        return x @ self.weight.value.T + (self.bias.value if self.bias else 0)

    def backward(self, x: Array, g: Array) -> Any:
        self.weight.accumulate(g.reshape(-1, g.shape[-1]).T @ x.reshape(-1, x.shape[-1]))
        if self.bias:
            self.bias.accumulate(sum_to(g, self.bias.shape))
        return g @ self.weight.value


class BatchNormalization(Layer):
    """y = weight * (x - mean) / sqrt(variance + eps) + bias, for each channel of (N, C).

    Training uses the batch's mean and biased variance, and moves the running ones towards its mean and
    unbiased variance. Evaluation uses the running ones.
    """

    def __init__(self, n_output: int, eps: float = 1e-5, momentum: float = 0.1, affine: bool = True) -> None:
        self.eps, self.momentum = eps, momentum
        self.running_mean, self.running_var = np.zeros(n_output), np.ones(n_output)
        if affine:
            self.weight = Parameter((n_output,), RandomUniform(0, 1))
            self.bias = Parameter((n_output,), Zeros())

    def forward(self, x: Array) -> Any:
        rows = self._rows(x)
        if self.is_training:
            mean, variance = rows.mean(0), rows.var(0)
            self.running_mean += self.momentum * (mean - self.running_mean)
            self.running_var += self.momentum * (rows.var(0, ddof=1) - self.running_var)
        else:
            mean, variance = self.running_mean, self.running_var
        self.deviation = np.sqrt(variance + self.eps)
        y = self.normalized = (rows - mean) / self.deviation
        return self._like(x, y * self.weight.value + self.bias.value if self.weight and self.bias else y)

    def backward(self, x: Array, g: Array) -> Any:
        g, z = self._rows(g), self.normalized
        if self.weight and self.bias:
            self.weight.accumulate((g * z).sum(0))
            self.bias.accumulate(g.sum(0))
            g = g * self.weight.value
        if self.is_training:
            g = g - g.mean(0) - z * (g * z).mean(0)
        return self._like(x, g / self.deviation)

    def _rows(self, x: Array) -> Array:
        return x.reshape(-1, len(self.running_mean))

    def _like(self, x: Array, rows: Array) -> Array:
        return rows.reshape(x.shape)


class SpatialBatchNormalization(BatchNormalization):
    """The same for each channel of (N, C, H, W), or of (N, H, W, C)."""

    def __init__(self, n_output: int, data_format: str = "NCHW", **options: Any) -> None:
        super().__init__(n_output, **options)
        self.axis = -3 if data_format == "NCHW" else -1

    def _rows(self, x: Array) -> Array:
        return super()._rows(np.moveaxis(x, self.axis, -1))

    def _like(self, x: Array, rows: Array) -> Array:
        return np.moveaxis(rows.reshape(np.moveaxis(x, self.axis, -1).shape), -1, self.axis)
