"""Sliding windows over the last two axes: the geometry of convolution and pooling."""

from __future__ import annotations

import math

import numpy as np

from .tensor import Array, Shape

SAME = -1


def _positions(size: int, kernel: int, stride: int, pad: int, ceil: bool) -> tuple[Array, Array]:
    """Where each window's elements lie along one axis, and whether that is short of the padding's end."""
    if pad == SAME:
        count = math.ceil(size / stride)
        total = max(0, (count - 1) * stride + kernel - size)
        before, after = total // 2, total - total // 2
    else:
        count = (math.ceil if ceil else math.floor)((size + 2 * pad - kernel) / stride) + 1
        if ceil and (count - 1) * stride >= size + pad:
            count -= 1  # rounding up never adds a window that starts beyond the image
        before = after = pad
    positions = np.arange(count)[:, None] * stride + np.arange(kernel) - before
    return positions, positions < size + after


class Windows:
    """The windows of an image of `size`. Every pair of arguments is (height, width)."""

    def __init__(self, size: Shape, kernel: Shape, stride: Shape, pad: Shape, ceil: bool = False) -> None:
        self.size = height, width = size[-2:]
        rows, padded_rows = _positions(height, kernel[0], stride[0], pad[0], ceil)
        columns, padded_columns = _positions(width, kernel[1], stride[1], pad[1], ceil)
        rows, columns = rows[:, None, :, None], columns[None, :, None, :]
        self.in_image = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
        self.in_padded_image = padded_rows[:, None, :, None] & padded_columns[None, :, None, :]
        self._index = (..., rows.clip(0, height - 1), columns.clip(0, width - 1))

    def gather(self, image: Array, outside: float = 0) -> Array:
        """(..., H, W) to (..., windows down, windows across, kernel height, kernel width)."""
        return np.where(self.in_image, image[self._index], outside)

    def scatter(self, windows: Array) -> Array:
        """The transpose of `gather`: adds each window back where it came from."""
        image = np.zeros(windows.shape[:-4] + self.size)
        np.add.at(image, self._index, np.where(self.in_image, windows, 0))  # type: ignore[arg-type]
        return image
