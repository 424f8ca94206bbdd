"""Layers that enlarge or shrink sequences, images and volumes."""

import functools
from collections.abc import Sequence

import numpy as np

from bigdl_lite._core import Tensor, from_numpy
from bigdl_lite._engine.declarations import declared, flag, integer, layout, several
from bigdl_lite.nn import _dimensions
from bigdl_lite.nn.module import Module
from bigdl_lite.nn.shapes.indexing import slices_at

__all__ = ["ResizeBilinear", "UpSampling1D", "UpSampling2D", "UpSampling3D"]


@functools.lru_cache(64)
def _repeated_positions(size: int, times: int) -> Tensor:
    """1, 1, 2, 2, ..., size, size, if `times` is 2."""
    return from_numpy(np.arange(size * times) // times + 1)


@functools.lru_cache(64)
def _spaced_positions(size: int, count: int, aligns_ends: bool) -> Tensor:
    """`count` evenly spaced positions from 1 on, none of them past `size`."""
    ends = 1 if aligns_ends and count > 1 else 0
    offsets = np.arange(count) * (size - ends) / (count - ends)
    return from_numpy(np.minimum(offsets, size - 1) + 1)


def _upsampled(x: Tensor, first_axis: int, factors: Sequence[int]) -> Tensor:
    """Repeats the slices of the axes from `first_axis` on."""
    # The last axis is the slowest to repeat, so it goes first, while x is still small.
    for axis, times in reversed(list(enumerate(factors, first_axis))):
        x = slices_at(x, axis, _repeated_positions(x.size(axis), times))
    return x


@declared
class UpSampling1D(Module):
    """Repeats each step of (N, T, C) `length` times."""

    length: int = integer(least=1)

    def update_output(self, x: Tensor) -> Tensor:
        _dimensions.require_layout(x, "NTC")
        return _upsampled(x, 1, [self.length])


@declared
class UpSampling2D(Module):
    """Repeats each row of (N, C, H, W) or (N, H, W, C) `size[0]` times, and each column `size[1]` times."""

    size: Sequence[int] = several(2, least=1)
    data_format: str = layout(default="nchw", scala="format")

    def update_output(self, x: Tensor) -> Tensor:
        _dimensions.require_layout(x, self.data_format)
        return _upsampled(x, self.data_format.index("H"), self.size)


@declared
class UpSampling3D(Module):
    """Repeats each slice of T, H and W in (N, C, T, H, W) as often as `size` says for that dimension."""

    size: Sequence[int] = several(3, least=1)

    def update_output(self, x: Tensor) -> Tensor:
        _dimensions.require_layout(x, "NCTHW")
        return _upsampled(x, 2, self.size)


@declared
class ResizeBilinear(Module):
    """Interpolates (N, C, H, W) or (N, H, W, C) to a new size, as TensorFlow 1 does.

    Row i lies at i * H / output_height of the input or, with `align_corner`, so that the last rows meet.
    """

    output_height: int = integer(least=1)
    output_width: int = integer(least=1)
    align_corner: bool = flag(default=False, scala="alignCorners")
    data_format: str = layout(default="NCHW")

    def update_output(self, x: Tensor) -> Tensor:
        _dimensions.require_layout(x, self.data_format)
        height, width = self.data_format.index("H"), self.data_format.index("W")
        if x.size(height) == 0 or x.size(width) == 0:
            raise ValueError("the images have no pixels")
        columns = _spaced_positions(x.size(width), self.output_width, self.align_corner)
        rows = _spaced_positions(x.size(height), self.output_height, self.align_corner)
        widened = slices_at(x, width, columns, blends=True)
        return slices_at(widened, height, rows, blends=True)
