"""Layers that reduce one dimension, which counts from 1."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from .base import Layer
from .shapes import axis_of
from .tensor import Array


@dataclass
class Sum(Layer):
    """The sum or the mean along `dimension`. `squeeze` drops that, and all others if one number is left."""

    dimension: int = 1
    n_input_dims: int = -1
    size_average: bool = False
    squeeze: bool = True

    def forward(self, x: Array) -> Any:
        axis = axis_of(self.dimension, x, self.n_input_dims)
        self.divisor = x.shape[axis] if self.size_average else 1
        self.sums = x.sum(axis, keepdims=True) / self.divisor
        return self.sums.squeeze(None if self.sums.size == 1 else axis) if self.squeeze else self.sums

    def backward(self, x: Array, g: Array) -> Any:
        return np.broadcast_to(g.reshape(self.sums.shape) / self.divisor, x.shape)


@dataclass
class Mean(Sum):
    """The mean."""

    size_average: bool = True


@dataclass
class Max(Layer):
    """The largest along `dim`. The first of equals gets the gradient, and a vector gives shape (1,)."""

    dim: int = 1
    num_input_dims: int = 0
    sign = 1

    def forward(self, x: Array) -> Any:
        self.axis = axis_of(self.dim, x, self.num_input_dims)
        self.winners = (self.sign * x).argmax(self.axis, keepdims=True)
        return np.atleast_1d(np.take_along_axis(x, self.winners, self.axis).squeeze(self.axis))

    def backward(self, x: Array, g: Array) -> Any:
        grad = np.zeros_like(x)
        np.put_along_axis(grad, self.winners, g.reshape(self.winners.shape), self.axis)
        return grad


class Min(Max):
    """The smallest."""

    sign = -1
