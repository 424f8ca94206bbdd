"""Layers that multiply by a learned weight or add a learned bias."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .base import L1L2Regularizer, Layer, Parameter, fan_in_uniform, sum_to
from .initializers import RandomUniform, Zeros
from .tensor import Array, paired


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


class CAdd(Layer):
    """y = x + bias, broadcast."""

    bias: Parameter

    def __init__(self, size: list[int], bRegularizer: L1L2Regularizer | None = None) -> None:
        self.bias = Parameter(tuple(size), fan_in_uniform(math.prod(size)), bRegularizer)

    def forward(self, x: Array) -> Any:
        return x + paired(self.bias.value, x)

    def backward(self, x: Array, g: Array) -> Any:
        self.bias.accumulate(sum_to(g, self.bias.shape))
        return g


class CMul(Layer):
    """y = x * weight, broadcast."""

    weight: Parameter

    def __init__(self, size: list[int], wRegularizer: L1L2Regularizer | None = None) -> None:
        self.weight = Parameter(tuple(size), fan_in_uniform(math.prod(size)), wRegularizer)

    def forward(self, x: Array) -> Any:
        return x * paired(self.weight.value, x)

    def backward(self, x: Array, g: Array) -> Any:
        self.weight.accumulate(sum_to(g * x, self.weight.shape))
        return g * paired(self.weight.value, x)


class Scale(Layer):
    """y = x * weight + bias, broadcast."""

    def __init__(self, size: list[int]) -> None:
        self.cmul, self.cadd = CMul(size), CAdd(size)
        self.weight, self.bias = self.cmul.weight, self.cadd.bias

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
    ) -> None:
        self.weight = Parameter((output_size, input_size), fan_in_uniform(input_size), wRegularizer, "OUT_IN")
        if with_bias:
            self.bias = Parameter((output_size,), fan_in_uniform(input_size), bRegularizer)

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
