"""Sliding windows over the last axes: the geometry of convolution and pooling."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .tensor import Array, Shape

SAME = -1


def _positions(
    size: int, kernel: int, stride: int, pad: int, ceil: bool, dilation: int
) -> tuple[Array, Array]:
    """Where each window's elements lie along one axis, and whether that is short of the padding's end."""
    span = (kernel - 1) * (dilation or 1) + 1
    if pad == SAME and not dilation:
        count = math.ceil(size / stride)
        total = max(0, (count - 1) * stride + kernel - size)
        before, after = total // 2, total - total // 2
    else:
        count = (math.ceil if ceil else math.floor)((size + 2 * pad - span) / stride) + 1
        if (count - 1) * stride >= size + pad and not dilation:
            count -= 1  # one last window that starts beyond the image goes
        before = after = pad
    positions = np.arange(count)[:, None] * stride + np.arange(0, span, dilation or 1) - before
    return positions, positions < size + after


class Windows:
    """The windows of an image of `size`. Each argument has a number for each of the last axes.

    With a `dilation`, a padding of -1 cuts off, and no window is dropped.
    """

    def __init__(
        self, size: Shape, kernel: Shape, stride: Shape, pad: Shape, ceil: bool = False, dilation: Shape = ()
    ) -> None:
        self.axes = axes = len(kernel)
        self.size, self.within = size[-axes:], tuple(range(-axes, 0))
        self.in_image: Any = True
        self.in_padded_image: Any = True
        self._index: Any = (...,)
        for axis, (length, *window) in enumerate(zip(self.size, kernel, stride, pad, strict=True)):
            others = [each for each in range(2 * axes) if each % axes != axis]
            found = _positions(
                length, window[0], window[1], window[2], ceil, dilation[axis] if dilation else 0
            )
            positions, is_padded = (np.expand_dims(each, others) for each in found)
            self.in_image = self.in_image & (positions >= 0) & (positions < length)
            self.in_padded_image = self.in_padded_image & is_padded
            self._index += (positions.clip(0, length - 1),)

    def gather(self, image: Array, outside: float = 0) -> Array:
        """(..., H, W) to (..., windows down, windows across, kernel height, kernel width)."""
        return np.where(self.in_image, image[self._index], outside)

    def scatter(self, windows: Array) -> Array:
        """The transpose of `gather`: adds each window back where it came from."""
        image = np.zeros(windows.shape[: -2 * self.axes] + self.size)
        np.add.at(image, self._index, np.where(self.in_image, windows, 0))
        return image


def channels_first(images: Array, layout: str) -> Array:
    """From "NCHW" or "NHWC"."""
    return np.moveaxis(images, -1, -3) if layout == "NHWC" else images


def in_layout(images: Array, layout: str) -> Array:
    """The inverse of `channels_first`."""
    return np.moveaxis(images, -3, -1) if layout == "NHWC" else images
