"""Layers that take a Table, here a list of arrays."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .base import Layer, sum_to
from .shapes import from_zero, run
from .tensor import Array, divide, paired


def _aligned(table: list[Array]) -> list[Array]:
    """Equal element counts pair in row-major order, in the first's shape. Others broadcast."""
    if all(x.size == table[0].size for x in table):
        return [paired(x, table[0]) for x in table]
    return list(np.broadcast_arrays(*table))


def _unaligned(grads: list[Any], table: list[Array]) -> list[Array]:
    return [sum_to(grad, x.shape) for grad, x in zip(grads, table, strict=True)]


def zeros_like(x: Any) -> Any:
    """Zeros in the shape of an array or a Table."""
    return [zeros_like(item) for item in x] if isinstance(x, list) else np.zeros_like(x)


def split_like(g: Array, parts: list[Array], axis: int) -> list[Array]:
    """Undo the joining of `parts` along `axis`."""
    return np.split(g, np.cumsum([part.shape[axis] for part in parts[:-1]], dtype=int), axis)


@dataclass
class CAddTable(Layer):
    """y = a + b + ..."""

    inplace: bool = False

    def forward(self, x: list[Array]) -> Any:
        return sum(_aligned(x))

    def backward(self, x: list[Array], g: Array) -> Any:
        return _unaligned([g] * len(x), x)


class CSubTable(Layer):
    """y = a - b."""

    def forward(self, x: list[Array]) -> Any:
        a, b = _aligned(x)
        return a - b

    def backward(self, x: list[Array], g: Array) -> Any:
        return _unaligned([g, -g], x)


class CMulTable(Layer):
    """y = a * b * ..."""

    def forward(self, x: list[Array]) -> Any:
        return math.prod(_aligned(x))

    def backward(self, x: list[Array], g: Array) -> Any:
        factors = _aligned(x)
        return _unaligned([math.prod([g, *factors[:i], *factors[i + 1 :]]) for i in range(len(x))], x)


class CDivTable(Layer):
    """y = a / b."""

    def forward(self, x: list[Array]) -> Any:
        return divide(*_aligned(x))

    def backward(self, x: list[Array], g: Array) -> Any:
        a, b = _aligned(x)
        return _unaligned([g / b, -(g / b) * (a / b)], x)


@dataclass
class JoinTable(Layer):
    """Joins along `dimension`, or along the next if the inputs have one more than `n_input_dims`."""

    dimension: int
    n_input_dims: int

    def forward(self, x: list[Array]) -> Any:
        batched = self.dimension > 0 and self.n_input_dims > 0 and x[0].ndim == self.n_input_dims + 1
        self.axis = from_zero(self.dimension) + batched
        return np.concatenate(x, self.axis)

    def backward(self, x: list[Array], g: Array) -> Any:
        return split_like(g, x, self.axis)


@dataclass
class SelectTable(Layer):
    """Entry `index`, counted from 1 or back from -1."""

    index: int

    def forward(self, x: list[Any]) -> Any:
        return x[from_zero(self.index)]

    def backward(self, x: list[Any], g: Any) -> Any:
        grad = zeros_like(x)
        grad[from_zero(self.index)] = g
        return grad


@dataclass
class NarrowTable(Layer):
    """A run of entries."""

    offset: int
    length: int = 1

    def forward(self, x: list[Any]) -> Any:
        return x[run(self.offset, self.length)]

    def backward(self, x: list[Any], g: list[Any]) -> Any:
        grad = zeros_like(x)
        grad[run(self.offset, self.length)] = g
        return grad


class FlattenTable(Layer):
    """All the arrays of a Table of Tables, in one."""

    def forward(self, x: Any) -> Any:
        return [array for entry in x for array in self.forward(entry)] if isinstance(x, list) else [x]

    def backward(self, x: list[Any], g: list[Array]) -> Any:
        waiting = list(g)

        def nested_like(entry: Any) -> Any:
            return list(map(nested_like, entry)) if isinstance(entry, list) else waiting.pop(0)

        return nested_like(x)


@dataclass
class BifurcateSplitTable(Layer):
    """The two halves along `dimension`, of which the first is rounded down."""

    dimension: int

    def forward(self, x: Array) -> Any:
        return np.split(x, [x.shape[from_zero(self.dimension)] // 2], from_zero(self.dimension))

    def backward(self, x: Array, g: list[Array]) -> Any:
        return np.concatenate(g, from_zero(self.dimension))
