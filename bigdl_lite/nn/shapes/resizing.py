"""Layers that enlarge or shrink sequences, images and volumes."""

import functools
from collections.abc import Sequence

import numpy as np

from bigdl_lite import _ops
from bigdl_lite._core import Op, Tensor, from_numpy
from bigdl_lite._engine.buffers import reshaped
from bigdl_lite._engine.declarations import declared, flag, integer, layout, several
from bigdl_lite.nn import _dimensions
from bigdl_lite.nn.module import Module

__all__ = ["ResizeBilinear", "UpSampling1D", "UpSampling2D", "UpSampling3D"]


@functools.lru_cache(64)
def _repeated(size: int, times: int) -> Tensor:
    return from_numpy(np.arange(size * times) // times + 1)


@functools.lru_cache(64)
def _spaced(size: int, count: int, aligns_ends: bool) -> Tensor:
    ends = int(aligns_ends and count > 1)
    return from_numpy(np.minimum(np.arange(count) * (size - ends) / (count - ends), size - 1) + 1)


class _Resampling(Module):
    """Takes slices at some positions of each of a few axes, the last axis first."""

    def _build(self) -> None:
        self._source, self._first, self._second = self._declare_buffers("_source _first _second")

    def _positions(self, x: Tensor) -> dict[int, Tensor]:
        """By axis, from 1. Floats lie between two slices."""
        raise NotImplementedError

    def _run(self, op: Op, out: Tensor, tensor: Tensor, steps: list[tuple[int, Tensor, int]]) -> Tensor:
        """A step is an axis, its positions and its new size."""
        tensor = self._source = reshaped(self._source, tensor, tensor.shape)
        targets = [*[self._first, self._second][: len(steps) - 1], out]
        for target, (axis, positions, size) in zip(targets, steps, strict=True):
            target.resize(_dimensions.resized(tensor.shape, axis, size))
            views = (each.view(_dimensions.around(each.shape, axis)) for each in (target, tensor))
            op(*views, positions, positions.dtype.kind == "f")
            tensor = target
        return out

    def update_output(self, x: Tensor) -> Tensor:
        steps = [(axis, positions, len(positions)) for axis, positions in self._positions(x).items()]
        return self._run(_ops.take, self.output, x, steps[::-1])

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        steps = [(axis, positions, x.size(axis)) for axis, positions in self._positions(x).items()]
        return self._run(_ops.put, self.grad_input, grad_output, steps)


def _repeats(x: Tensor, letters: str, first: str, factors: Sequence[int]) -> dict[int, Tensor]:
    _dimensions.require_layout(x, letters)
    return {axis: _repeated(x.size(axis), times) for axis, times in enumerate(factors, letters.index(first))}


@declared
class UpSampling1D(_Resampling):
    """Repeats each step of (N, T, C) `length` times."""

    length: int = integer(least=1)

    def _positions(self, x: Tensor) -> dict[int, Tensor]:
        return _repeats(x, "NTC", "T", [self.length])


@declared
class UpSampling2D(_Resampling):
    """Repeats each row of (N, C, H, W) or (N, H, W, C) `size[0]` times, and each column `size[1]` times."""

    size: Sequence[int] = several(2, least=1)
    data_format: str = layout(default="nchw", scala="format")

    def _positions(self, x: Tensor) -> dict[int, Tensor]:
        return _repeats(x, self.data_format, "H", self.size)


@declared
class UpSampling3D(_Resampling):
    """Repeats each slice of T, H and W in (N, C, T, H, W) as often as `size` says for that dimension."""

    size: Sequence[int] = several(3, least=1)

    def _positions(self, x: Tensor) -> dict[int, Tensor]:
        return _repeats(x, "NCTHW", "T", self.size)


@declared
class ResizeBilinear(_Resampling):
    """Interpolates (N, C, H, W) or (N, H, W, C) to a new size, as TensorFlow 1 does.

    Row i lies at i * H / output_height of the input or, with `align_corner`, so that the last rows meet.
    """

    output_height: int = integer(least=1)
    output_width: int = integer(least=1)
    align_corner: bool = flag(default=False, scala="alignCorners")
    data_format: str = layout(default="NCHW")

    def _positions(self, x: Tensor) -> dict[int, Tensor]:
        _dimensions.require_layout(x, self.data_format)
        sizes = enumerate([self.output_height, self.output_width], self.data_format.index("H"))
        if not x.size(self.data_format.index("H")) * x.size(self.data_format.index("W")):
            raise ValueError("the images have no pixels")
        return {axis: _spaced(x.size(axis), count, self.align_corner) for axis, count in sizes}
