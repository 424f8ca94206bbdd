"""Layers that reduce one dimension, which counts from 1 or back from -1.

If x has one dimension more than a positive `n_input_dims`, the first is a batch and is not counted.
"""

import math

from bigdl_lite import _ops
from bigdl_lite._core import Tensor
from bigdl_lite._engine.batch import leading_samples
from bigdl_lite._engine.buffers import reshaped
from bigdl_lite._engine.declarations import declared, flag, integer, position
from bigdl_lite.nn import _dimensions, _windows
from bigdl_lite.nn.module import Module
from bigdl_lite.nn.shapes.views import UNSET

__all__ = ["Max", "Mean", "Min", "Sum"]


@declared
class _Summing(Module):
    dimension: int = position(default=1)
    n_input_dims: int = integer(default=-1)
    size_average = squeeze = True

    def _geometry(self, x: Tensor) -> tuple[int, tuple[int, ...], float]:
        """The axis, the sums' shape, and their factor."""
        shape = _dimensions.shape_of(x)
        axis = _dimensions.working_axis(self.dimension, shape, self.n_input_dims)
        factor = 1 if not self.size_average else 1 / shape[axis] if shape[axis] else math.nan
        return axis, _dimensions.resized(shape, axis, 1), factor

    def update_output(self, x: Tensor) -> Tensor:
        axis, kept, factor = self._geometry(x)
        is_number = math.prod(kept) == 1 and leading_samples(self) != 1
        squeezed = () if is_number else _dimensions.resized(kept, axis)
        y: Tensor = self.output.resize(squeezed if self.squeeze else kept)
        _ops.sum_to(y.view(kept), x, alpha=factor)
        return y

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        axis, kept, factor = self._geometry(x)
        if 0 < grad_output.dim() < x.dim():
            grad_output = _dimensions.with_new_axis(grad_output, axis)
        return _ops.scale(self.grad_input.resize_as(x), grad_output.expand(kept), factor)


@declared
class Sum(_Summing):
    """The sum, or with `size_average` the mean, along `dimension`.

    `squeeze` drops that dimension, and as in BigDL all others too if only one number is left.
    """

    size_average: bool = flag(default=False)
    squeeze: bool = flag(default=True, if_absent=True)


@declared
class Mean(_Summing):
    """The mean along `dimension`. `squeeze` is as in `Sum`."""

    squeeze: bool = flag(default=True, if_absent=True)


def _whole_lines(x: Tensor) -> tuple[tuple[int, ...], _windows.Scalars]:
    """For pooling (before, length, after) with a window of each whole line."""
    before, length, after = x.shape
    whole = length, 1, 0, 0
    return (
        ((before, 1, length), _windows.SINGLE + whole) if after == 1 else (x.shape, whole + _windows.SINGLE)
    )


def largest(out: Tensor, lines: Tensor) -> Tensor:
    """out = the largest along the middle of a contiguous (before, length, after)."""
    if lines.size(1) == 0:
        raise ValueError("the dimension has no elements to choose from")
    if out.n_element():
        shape, windows = _whole_lines(lines)
        _ops.max_pool(out.view(lines.size(0), 1, lines.size(2)), lines.view(shape), *windows)
    return out


def largest_backward(grad_lines: Tensor, lines: Tensor, gradient: Tensor) -> Tensor:
    if gradient.n_element():
        shape, windows = _whole_lines(lines)
        pooled = gradient.view(lines.size(0), 1, lines.size(2))
        _ops.max_pool_backward(grad_lines.view(shape), lines.view(shape), pooled, *windows)
    return grad_lines


class _Choosing(Module):
    """The first of equals gets the gradient, and a NaN wins. A vector gives shape (1,)."""

    dim: int
    num_input_dims: int

    def _build(self) -> None:
        self._lines, self._gradient = self._declare_buffers("_lines _gradient")

    def _axis(self, x: Tensor) -> int:
        return _dimensions.working_axis(self.dim, _dimensions.shape_of(x), self.num_input_dims)

    def _arrange(self, x: Tensor, shape: tuple[int, int, int]) -> Tensor:
        return reshaped(self._lines, x, shape)

    def update_output(self, x: Tensor) -> Tensor:
        axis = self._axis(x)
        self._lines = self._arrange(x, _dimensions.around(x.shape, axis))
        return largest(self.output.resize(_dimensions.resized(x.shape, axis) or (1,)), self._lines)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        self._lines = self._arrange(x, _dimensions.around(x.shape, self._axis(x)))
        self._gradient = reshaped(self._gradient, grad_output, grad_output.shape)
        return largest_backward(self.grad_input.resize_as(x), self._lines, self._gradient)


@declared
class Max(_Choosing):
    """The largest along `dim`, which y lacks."""

    dim: int = position()
    num_input_dims: int = integer(default=UNSET)


@declared
class Min(_Choosing):
    """The smallest along `dim`, which y lacks."""

    dim: int = position(default=1)
    num_input_dims: int = integer(default=UNSET)

    def _arrange(self, x: Tensor, shape: tuple[int, int, int]) -> Tensor:
        _ops.scale(self._lines.resize_as(x), x, -1)
        return self._lines.resize(shape)

    def update_output(self, x: Tensor) -> Tensor:
        return super().update_output(x).mul(-1)
