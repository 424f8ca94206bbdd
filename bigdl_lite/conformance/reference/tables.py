"""Layers that take a Table, here a list of arrays."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .base import Layer, sum_to
from .shapes import axis_of, from_zero, run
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
        self.axis = axis_of(self.dimension, x[0], self.n_input_dims)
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


@dataclass
class SplitTable(Layer):
    """The slices of `dimension`."""

    dimension: int
    n_input_dims: int = -1

    def forward(self, x: Array) -> Any:
        return [np.asarray(part) for part in np.moveaxis(x, axis_of(self.dimension, x, self.n_input_dims), 0)]

    def backward(self, x: Array, g: list[Array]) -> Any:
        return np.stack(g, axis_of(self.dimension, x, self.n_input_dims))


@dataclass
class Pack(Layer):
    """Stacks the entries, or one array, along a new `dimension`. -1 is before their last."""

    dimension: int

    def forward(self, x: Any) -> Any:
        return np.stack(x if isinstance(x, list) else [x], self.dimension - 1)

    def backward(self, x: Any, g: Array) -> Any:
        slices = list(np.moveaxis(g, self.dimension - 1, 0))
        return slices if isinstance(x, list) else slices[0]


class CAveTable(CAddTable):
    """y = (a + b + ...) / n."""

    def forward(self, x: list[Array]) -> Any:
        return super().forward(x) / len(x)

    def backward(self, x: list[Array], g: Array) -> Any:
        return super().backward(x, g / len(x))


class CMaxTable(Layer):
    """y = max(a, b, ...). The first of equals gets the gradient."""

    sign = 1

    def forward(self, x: list[Array]) -> Any:
        self.signed = self.sign * np.stack(_aligned(x))
        return self.sign * self.signed.max(0)

    def backward(self, x: list[Array], g: Array) -> Any:
        return _unaligned([g * (self.signed.argmax(0) == i) for i in range(len(x))], x)


class CMinTable(CMaxTable):
    """y = min(a, b, ...)."""

    sign = -1


@dataclass
class MixtureTable(Layer):
    """The sum of gater[:, i] * experts[i], for [gater, experts]. One array has the experts along `dim`."""

    dim: int | None = None

    def forward(self, x: list[Any]) -> Any:
        gater, experts = x
        self.axis = (self.dim or gater.ndim) - 1
        self.experts = np.stack(experts) if isinstance(experts, list) else np.moveaxis(experts, self.axis, 0)
        self.gates = gater.T.reshape(gater.T.shape + (1,) * (self.experts.ndim - gater.ndim))
        return np.asarray((self.gates * self.experts).sum(0))

    def backward(self, x: list[Any], g: Array) -> Any:
        grad_gater, grads = sum_to(self.experts * g, self.gates.shape).reshape(x[0].T.shape).T, self.gates * g
        return [grad_gater, list(grads) if isinstance(x[1], list) else np.moveaxis(grads, 0, self.axis)]


class TableOperation(Layer):
    """The layer on [larger, smaller expanded]. Of two as large, the second counts as the larger."""

    def __init__(self, operation_layer: Layer) -> None:
        self.layers.append(operation_layer)

    def forward(self, x: list[Array]) -> Any:
        self.order = 1 if x[0].size > x[1].size else -1
        large, small = x[:: self.order]
        self.operands = [large, np.broadcast_to(small, (len(small), *large.shape[1:]))]
        return self.layers[0].forward(self.operands)

    def backward(self, x: list[Array], g: Array) -> Any:
        return _unaligned(self.layers[0].backward(self.operands, g)[:: self.order], x)
