"""Layers that only move elements. Their dimensions and indices count from 1."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .base import Layer
from .tensor import Array, squeeze


def from_zero(index: int) -> int:
    """NumPy's index for one that counts from 1, or back from -1."""
    return index - 1 if index > 0 else index


def axis_of(dimension: int, x: Array, sample_rank: int = 0) -> int:
    """From 0. If x has one dimension more than a positive `sample_rank`, the first is not counted."""
    return dimension + x.ndim if dimension < 0 else dimension - 1 + (0 < sample_rank == x.ndim - 1)


class Identity(Layer):
    """y = x, for a Table too."""

    def forward(self, x: Any) -> Any:
        return x

    def backward(self, x: Any, g: Any) -> Any:
        return g


class _Reshaping(Layer):
    def backward(self, x: Array, g: Array) -> Any:
        return g.reshape(x.shape)


@dataclass
class Reshape(_Reshaping):
    """To `size`, behind the batch dimension if there is one.

    Left to guess, it sees a batch unless the input has just `size`'s elements and does not start with a 1.
    """

    size: list[int]
    batch_mode: bool | None = None

    def forward(self, x: Array) -> Any:
        guess = x.size != math.prod(self.size) or len(x) == 1
        batched = guess if self.batch_mode is None else self.batch_mode
        return x.reshape([len(x), *self.size] if batched else self.size)


@dataclass
class View(_Reshaping):
    """To `sizes`, behind a batch dimension if elements are left over or there are over `num_input_dims`."""

    sizes: list[int]
    num_input_dims: int = 0

    def forward(self, x: Array) -> Any:
        leading = x.shape[: -self.num_input_dims] if self.num_input_dims else ()
        batch = math.prod(leading) if -1 in self.sizes else x.size // math.prod(self.sizes)
        return x.reshape([batch, *self.sizes] if leading or batch > 1 else self.sizes)


@dataclass
class InferReshape(_Reshaping):
    """To `size`, where -1 is inferred and 0 copies the input's size at the same place in the list."""

    size: list[int]
    batch_mode: bool = False

    def forward(self, x: Array) -> Any:
        shape = [size or x.shape[i] for i, size in enumerate(self.size)]
        return x.reshape([len(x), *shape] if self.batch_mode else shape)


@dataclass
class Squeeze(_Reshaping):
    """Drops dimension `dim` if its size is 1. A positive `num_input_dims` says that a batch comes first."""

    dim: int
    num_input_dims: int = 0

    def forward(self, x: Array) -> Any:
        return squeeze(x, from_zero(self.dim) + (self.dim > 0 and self.num_input_dims > 0))


@dataclass
class Select(Layer):
    """Slice `index` of dimension `dim`. Negative values count from the end."""

    dim: int
    index: int

    def forward(self, x: Array) -> Any:
        return np.asarray(x.take(from_zero(self.index), from_zero(self.dim)))

    def backward(self, x: Array, g: Array) -> Any:
        grad = np.zeros_like(x)
        np.moveaxis(grad, from_zero(self.dim), 0)[from_zero(self.index)] = g
        return grad


def run(offset: int, length: int) -> slice:
    """`length` things from `offset` on. A length of -1 ends with the last, and -2 with the one before."""
    return slice(offset - 1, offset - 1 + length if length > 0 else length + 1 or None)


@dataclass
class Narrow(Layer):
    """A run of slices of `dimension`."""

    dimension: int
    offset: int
    length: int = 1

    def _part(self, x: Array) -> Any:
        axis = from_zero(self.dimension)
        return np.moveaxis(np.moveaxis(x, axis, 0)[run(self.offset, self.length)], 0, axis)

    def forward(self, x: Array) -> Any:
        return self._part(x)

    def backward(self, x: Array, g: Array) -> Any:
        grad = np.zeros_like(x)
        self._part(grad)[...] = g
        return grad


@dataclass
class Reverse(Layer):
    """The slices of `dimension` in the opposite order."""

    dimension: int = 1
    is_inplace: bool = False

    def forward(self, x: Array) -> Any:
        return np.flip(x, from_zero(self.dimension))

    def backward(self, x: Array, g: Array) -> Any:
        return self.forward(g)


class Contiguous(Identity):
    """y = x."""


@dataclass
class Unsqueeze(_Reshaping):
    """Inserts a size of 1 before each position, among the last `num_input_dims`. 0 is after the last."""

    pos: int | list[int]
    num_input_dims: int | None = None

    def forward(self, x: Array) -> Any:
        skipped = 0 if self.num_input_dims is None else x.ndim - self.num_input_dims
        axes = [skipped + each - 1 if each > 0 else x.ndim + each for each in np.atleast_1d(self.pos)]
        while axes:
            x = np.expand_dims(x, axes[0])
            axes = [later + (later > axes[0]) for later in axes[1:]]
        return x


@dataclass
class Transpose(Layer):
    """Exchanges each pair of dimensions in turn."""

    permutations: list[list[int]]

    def forward(self, x: Array) -> Any:
        for pair in self.permutations:
            x = x.swapaxes(*map(from_zero, pair))
        return x

    def backward(self, x: Array, g: Array) -> Any:
        return Transpose(self.permutations[::-1]).forward(g)
