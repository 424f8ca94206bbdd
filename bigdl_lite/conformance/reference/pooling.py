"""Pooling. Images are (C, H, W) or (N, C, H, W); sequences are (T, C) or (N, T, C)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from .base import Layer
from .tensor import Array
from .windows import Windows, channels_first, in_layout


class _Pooling(Layer):
    format = "NCHW"

    def windows_of(self, x: Array) -> Windows:
        """For x with its channels first."""
        raise NotImplementedError


class _MaxPooling(_Pooling):
    """Each window's largest element. Among equals, the first in row-major order gets the gradient."""

    def forward(self, x: Array) -> Any:
        x = channels_first(x, self.format)
        self.windows = self.windows_of(x)
        self.patches = self.windows.gather(x, -np.inf)
        return in_layout(self.patches.max(self.windows.within), self.format)

    def backward(self, x: Array, g: Array) -> Any:
        g = channels_first(g, self.format)
        flat = self.patches.reshape(*g.shape, -1)
        grads = g[..., None] * (flat.argmax(-1)[..., None] == np.arange(flat.shape[-1]))
        return in_layout(self.windows.scatter(grads.reshape(self.patches.shape)), self.format)


class _AveragePooling(_Pooling):
    """Each window's sum, divided by how much of it lies in the padded image, or in the image itself.

    Without `divide`, that average times the kernel's area: the plain sum wherever the window is whole.
    """

    count_include_pad: bool
    divide = True

    def forward(self, x: Array) -> Any:
        x = channels_first(x, self.format)
        windows = self.windows = self.windows_of(x)
        counted = windows.in_padded_image if self.count_include_pad else windows.in_image
        self.count = counted.sum(windows.within) if self.divide else counted.mean(windows.within)
        return in_layout(windows.gather(x).sum(windows.within) / self.count, self.format)

    def backward(self, x: Array, g: Array) -> Any:
        shares = np.expand_dims(channels_first(g, self.format) / self.count, self.windows.within)
        return in_layout(self.windows.scatter(shares), self.format)


@dataclass
class SpatialMaxPooling(_MaxPooling):
    """Of images."""

    kw: int
    kh: int
    dw: int
    dh: int
    pad_w: int = 0
    pad_h: int = 0
    to_ceil: bool = False
    format: str = "NCHW"

    def windows_of(self, x: Array) -> Windows:
        return Windows(
            x.shape, (self.kh, self.kw), (self.dh, self.dw), (self.pad_h, self.pad_w), self.to_ceil
        )


class TemporalMaxPooling(SpatialMaxPooling):
    """Each channel's largest value in every run of `k_w` frames. The stride defaults to `k_w`."""

    def __init__(self, k_w: int, d_w: int = -1) -> None:
        super().__init__(kw=1, kh=k_w, dw=1, dh=k_w if d_w == -1 else d_w)


@dataclass
class SpatialAveragePooling(_AveragePooling):
    """Of images. With `global_pooling`, the window has the image's size."""

    kw: int
    kh: int
    dw: int = 1
    dh: int = 1
    pad_w: int = 0
    pad_h: int = 0
    global_pooling: bool = False
    ceil_mode: bool = False
    count_include_pad: bool = True
    divide: bool = True
    format: str = "NCHW"

    def windows_of(self, x: Array) -> Windows:
        kernel = x.shape[-2:] if self.global_pooling else (self.kh, self.kw)
        return Windows(x.shape, kernel, (self.dh, self.dw), (self.pad_h, self.pad_w), self.ceil_mode)


@dataclass
class _Volumetric(_Pooling):
    k_t: int
    k_w: int
    k_h: int
    d_t: int
    d_w: int
    d_h: int
    pad_t: int = 0
    pad_w: int = 0
    pad_h: int = 0
    count_include_pad: bool = True
    ceil_mode: bool = False

    def windows_of(self, x: Array) -> Windows:
        kernel, stride = (self.k_t, self.k_h, self.k_w), (self.d_t, self.d_h, self.d_w)
        return Windows(x.shape, kernel, stride, (self.pad_t, self.pad_h, self.pad_w), self.ceil_mode)


class VolumetricMaxPooling(_Volumetric, _MaxPooling):
    """Of (C, T, H, W), or a batch of such."""


class VolumetricAveragePooling(_Volumetric, _AveragePooling):
    """Of (C, T, H, W), or a batch of such."""
