"""Pooling. Images are (C, H, W) or (N, C, H, W); sequences are (T, C) or (N, T, C)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from .base import Layer
from .tensor import Array
from .windows import Windows


@dataclass
class SpatialMaxPooling(Layer):
    """Each window's largest element. Among equals, the first in row-major order gets the gradient."""

    kw: int
    kh: int
    dw: int
    dh: int
    pad_w: int = 0
    pad_h: int = 0
    to_ceil: bool = False

    def forward(self, x: Array) -> Any:
        pad = self.pad_h, self.pad_w
        self.windows = Windows(x.shape, (self.kh, self.kw), (self.dh, self.dw), pad, self.to_ceil)
        return self.windows.gather(x, -np.inf).max((-2, -1))

    def backward(self, x: Array, g: Array) -> Any:
        winner = self.windows.gather(x, -np.inf).reshape(*g.shape, -1).argmax(-1)
        patches = g[..., None] * (winner[..., None] == np.arange(self.kh * self.kw))
        return self.windows.scatter(patches.reshape(*g.shape, self.kh, self.kw))


class TemporalMaxPooling(SpatialMaxPooling):
    """Each channel's largest value in every run of `k_w` frames. The stride defaults to `k_w`."""

    def __init__(self, k_w: int, d_w: int = -1) -> None:
        super().__init__(kw=1, kh=k_w, dw=1, dh=k_w if d_w == -1 else d_w)


@dataclass
class SpatialAveragePooling(Layer):
    """Each window's sum, divided by how much of it lies in the padded image, or in the image itself.

    Without `divide`, that average times the kernel's area: the plain sum wherever the window is whole.
    """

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

    def forward(self, x: Array) -> Any:
        kernel = x.shape[-2:] if self.global_pooling else (self.kh, self.kw)
        self.windows = Windows(x.shape, kernel, (self.dh, self.dw), (self.pad_h, self.pad_w), self.ceil_mode)
        counted = self.windows.in_padded_image if self.count_include_pad else self.windows.in_image
        self.count = counted.sum((-2, -1)) / (1 if self.divide else kernel[0] * kernel[1])
        return self.windows.gather(x).sum((-2, -1)) / self.count

    def backward(self, x: Array, g: Array) -> Any:
        return self.windows.scatter((g / self.count)[..., None, None])
