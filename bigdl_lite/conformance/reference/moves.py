"""Layers that copy elements to other places. Their dimensions and indices count from 1."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .base import Layer
from .shapes import from_zero
from .tensor import Array


class _Moving(Layer):
    """Each element's gradient is the sum of its copies'."""

    value: float = 0

    def move(self, x: Array, padding: float) -> Any:
        """The output, with `padding` wherever no element goes."""
        raise NotImplementedError

    def forward(self, x: Array) -> Any:
        return self.move(x, self.value)

    def backward(self, x: Array, g: Array) -> Any:
        sources = self.move(np.arange(x.size).reshape(x.shape), x.size)
        return np.bincount(sources.ravel(), g.ravel(), x.size)[: x.size].reshape(x.shape)


@dataclass
class Replicate(_Moving):
    """Copies along a new dimension. With over `n_dim` dimensions, x is a batch."""

    n_features: int
    dim: int = 1
    n_dim: float = math.inf

    def move(self, x: Array, padding: float) -> Any:
        return np.stack([x] * self.n_features, self.dim - 1 + (x.ndim > self.n_dim))


@dataclass
class Tile(_Moving):
    """Copies, one after the other."""

    dim: int = 1
    copies: int = 2

    def move(self, x: Array, padding: float) -> Any:
        return np.concatenate([x] * self.copies, from_zero(self.dim))


@dataclass
class ExpandSize(_Moving):
    """Repeats dimensions of size 1. -1 keeps a size."""

    sizes: list[int]

    def move(self, x: Array, padding: float) -> Any:
        return np.broadcast_to(x, np.where(np.equal(self.sizes, -1), x.shape, self.sizes))


@dataclass
class Padding(_Moving):
    """Inserts |pad| slices, `n_index` - 1 from the end, or from the start if `pad` isn't positive."""

    dim: int
    pad: int
    n_input_dim: int
    n_index: int = 1
    value: float = 0

    def move(self, x: Array, padding: float) -> Any:
        axis = self.dim - (x.ndim == self.n_input_dim)
        place = x.shape[axis] + 1 - self.n_index if self.pad > 0 else self.n_index - 1
        return np.insert(x, [place] * abs(self.pad), padding, axis)


def _cut(x: Array, first_axis: int, *margins: Any) -> Array:
    for axis, (before, after) in enumerate(margins, first_axis):
        x = x.take(range(before, x.shape[axis] - after), axis)
    return x


@dataclass
class SpatialZeroPadding(_Moving):
    """Adds zeros round the last two dimensions. A negative number cuts off."""

    pad_left: int
    pad_right: int
    pad_top: int
    pad_bottom: int

    def move(self, x: Array, padding: float) -> Any:
        pads = np.array([(self.pad_top, self.pad_bottom), (self.pad_left, self.pad_right)])
        added = [(0, 0)] * (x.ndim - 2) + np.maximum(pads, 0).tolist()
        return np.pad(_cut(x, -2, *np.maximum(-pads, 0)), added, constant_values=padding)


@dataclass
class Cropping2D(_Moving):
    """Cuts [before, after] rows and columns off a batch."""

    heightCrop: list[int]
    widthCrop: list[int]
    data_format: str = "NCHW"

    def move(self, x: Array, padding: float) -> Any:
        return _cut(x, self.data_format.index("H"), self.heightCrop, self.widthCrop)


@dataclass
class Cropping3D(_Moving):
    """The same for volumes."""

    dim1Crop: list[int]
    dim2Crop: list[int]
    dim3Crop: list[int]
    data_format: str = "channel_first"

    def move(self, x: Array, padding: float) -> Any:
        return _cut(
            x, 2 if self.data_format == "channel_first" else 1, self.dim1Crop, self.dim2Crop, self.dim3Crop
        )


@dataclass
class UpSampling2D(_Moving):
    """Repeats each row, and each column."""

    size: list[int]
    data_format: str = "nchw"

    def move(self, x: Array, padding: float) -> Any:
        for axis, times in enumerate(self.size, self.data_format.upper().index("H")):
            x = x.repeat(times, axis)
        return x


class UpSampling3D(UpSampling2D):
    """The same for (N, C, T, H, W)."""


class UpSampling1D(UpSampling2D):
    """Repeats each step of (N, T, C)."""

    def __init__(self, length: int) -> None:
        super().__init__([length], "NHWC")


@dataclass
class ResizeBilinear(Layer):
    """Row i lies at i * H / output_height of the input. With `align_corner`, the last rows meet."""

    output_height: int
    output_width: int
    align_corner: bool = False
    data_format: str = "NCHW"

    def _weights(self, x: Array) -> list[tuple[int, Array]]:
        """For each axis, a matrix from its old slices to its new."""
        found = []
        for axis, count in enumerate([self.output_height, self.output_width], self.data_format.index("H")):
            size = x.shape[axis]
            places = np.linspace(0, size - 1, count) if self.align_corner else np.arange(count) * size / count
            found.append(
                (axis, np.maximum(1 - abs(np.minimum(places, size - 1) - np.arange(size)[:, None]), 0))
            )
        return found

    def forward(self, x: Array) -> Any:
        for axis, weights in self._weights(x):
            x = (x.swapaxes(axis, -1) @ weights).swapaxes(axis, -1)
        return x

    def backward(self, x: Array, g: Array) -> Any:
        for axis, weights in self._weights(x):
            g = (g.swapaxes(axis, -1) @ weights.T).swapaxes(axis, -1)
        return g


class _Choosing(_Moving):
    """For the table [x, choice]. The choice's gradient is 0."""

    def forward(self, x: Any) -> Any:
        self.choice = x[1]
        return super().forward(x[0])

    def backward(self, x: Any, g: Array) -> Any:
        return [super().backward(x[0], g), np.zeros_like(x[1])]


@dataclass
class Index(_Choosing):
    """The slices of `dimension` that the indices name."""

    dimension: int

    def move(self, x: Array, padding: float) -> Any:
        return x.take(self.choice.ravel().astype(int) - 1, from_zero(self.dimension))


class MaskedSelect(_Choosing):
    """The elements at which the mask is 1."""

    def move(self, x: Array, padding: float) -> Any:
        return x.ravel()[self.choice.ravel() == 1]
