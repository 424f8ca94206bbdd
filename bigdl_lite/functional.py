"""Functions of Tensors that leave their arguments alone, for writing a layer as its formula.

Names and arguments are those of the Python array API standard. Operands broadcast as in NumPy, and indices
count from 0. Every function is differentiated, compiled and exported with the layer that calls it.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from bigdl_lite import _core, _ops
from bigdl_lite._core import Tensor
from bigdl_lite._ops.arguments import Axes, axes_of, axis_of, kept_shape, operands, tensor_of

# ---- Element by element ----


def abs(x: Tensor, /) -> Tensor:
    """|x|."""
    return _ops.abs.new(x)


def exp(x: Tensor, /) -> Tensor:
    """e ** x."""
    return _ops.exp.new(x)


def log(x: Tensor, /) -> Tensor:
    """The natural logarithm."""
    return _ops.log.new(x)


def sqrt(x: Tensor, /) -> Tensor:
    """The square root."""
    return _ops.sqrt.new(x)


def tanh(x: Tensor, /) -> Tensor:
    """The hyperbolic tangent."""
    return _ops.tanh.new(x)


def sigmoid(x: Tensor, /) -> Tensor:
    """1 / (1 + exp(-x))."""
    return _ops.sigmoid.new(x)


def erf(x: Tensor, /) -> Tensor:
    """The error function."""
    return _ops.erf.new(x)


def maximum(x1: Tensor | float, x2: Tensor | float, /) -> Tensor:
    """The larger of each pair, or NaN if either is. Of equals, x1 gets the gradient."""
    return _ops.larger.new(*operands(x1, x2))


def minimum(x1: Tensor | float, x2: Tensor | float, /) -> Tensor:
    """The smaller of each pair, or NaN if either is. Of equals, x1 gets the gradient."""
    return _ops.smaller.new(*operands(x1, x2))


def clip(x: Tensor, /, min: Tensor | float | None = None, max: Tensor | float | None = None) -> Tensor:
    """x, held within the bounds that are given."""
    raised = x if min is None else maximum(x, min)
    clipped = raised if max is None else minimum(raised, max)
    return x.clone() if clipped is x else clipped


# ---- Along axes ----


def sum(x: Tensor, /, *, axis: Axes = None, keepdims: bool = False) -> Tensor:
    """The sum along an axis, several, or all."""
    axes = axes_of(x, axis)
    return _reduced(_ops.sum_to(_core.empty(kept_shape(x, axes), x.dtype), x), axes, keepdims)


def mean(x: Tensor, /, *, axis: Axes = None, keepdims: bool = False) -> Tensor:
    """The mean, which is NaN of no elements."""
    return sum(x, axis=axis, keepdims=keepdims) / _count(x, axis)


def var(x: Tensor, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False) -> Tensor:
    """The sum of squared deviations from the mean, over their number less `correction`."""
    deviations = x - mean(x, axis=axis, keepdims=True)
    return sum(deviations * deviations, axis=axis, keepdims=keepdims) / (_count(x, axis) - correction)


def softmax(x: Tensor, /, *, axis: int = -1) -> Tensor:
    """exp(x) over its sum along the axis."""
    return _ops.softmax.new(x, axis_of(x, axis))


def log_softmax(x: Tensor, /, *, axis: int = -1) -> Tensor:
    """The logarithm of `softmax`, without its underflow."""
    return _ops.log_softmax.new(x, axis_of(x, axis))


def _count(x: Tensor, axis: Axes) -> int:
    return math.prod([x.size(each) for each in axes_of(x, axis)])


def _reduced(kept: Tensor, axes: tuple[int, ...], keepdims: bool) -> Tensor:
    return kept if keepdims else kept.view([size for at, size in enumerate(kept.shape) if at not in axes])


def matmul(x1: Tensor, x2: Tensor, /) -> Tensor:
    """The product of matrices, of stacks of them, or with a vector on either side."""
    return sum(x1 * x2) if x1.dim() == x2.dim() == 1 and x1.shape == x2.shape else tensor_of(x1 @ x2)


# ---- Shapes and indices ----


def reshape(x: Tensor, /, shape: Sequence[int]) -> Tensor:
    """The same elements in another shape, where one size may be -1."""
    return x.contiguous().view(shape)


def permute_dims(x: Tensor, /, axes: Sequence[int]) -> Tensor:
    """A view whose axis i is x's `axes[i]`."""
    order = list(range(x.dim()))
    for place, axis in enumerate(axes_of(x, tuple(axes))):
        found = order.index(axis)
        x, order[place], order[found] = x.transpose(place, found), axis, order[place]
    return x


def expand_dims(x: Tensor, /, axis: int = 0) -> Tensor:
    """A view with a new axis of size 1."""
    return tensor_of(x[(slice(None),) * axis_of(x[None], axis) + (None, ...)])


def concat(arrays: Sequence[Tensor], /, *, axis: int = 0) -> Tensor:
    """The Tensors joined along an axis that they have."""
    axis, shape = axis_of(arrays[0], axis), list(arrays[0].shape)
    shape[axis] = int(np.sum([x.size(axis) for x in arrays]))
    joined, start = _core.empty(shape, arrays[0].dtype), 0
    for x in arrays:
        joined.narrow(axis, start, x.size(axis))[...] = x
        start += x.size(axis)
    return joined


def stack(arrays: Sequence[Tensor], /, *, axis: int = 0) -> Tensor:
    """The Tensors joined along a new axis."""
    return concat([expand_dims(x, axis) for x in arrays], axis=axis)


def take(x: Tensor, indices: Tensor, /, *, axis: int = 0) -> Tensor:
    """The slices at these indices along the axis."""
    axis = axis_of(x, axis)
    before, after = x.shape[:axis], x.shape[axis + 1 :]
    slices = reshape(x, (math.prod(before), x.size(axis), math.prod(after)))
    taken = _core.empty((slices.size(0), indices.n_element(), slices.size(2)), x.dtype)
    return _ops.take(taken, slices, indices + 1, False).view(before + indices.shape + after)


# ---- New Tensors ----


def zeros(shape: int | Sequence[int], *, dtype: DTypeLike | None = None) -> Tensor:
    """Zeros, of float32 unless `dtype` says otherwise."""
    return _core.empty(np.atleast_1d(shape).tolist(), dtype or np.float32).zero()


def ones(shape: int | Sequence[int], *, dtype: DTypeLike | None = None) -> Tensor:
    """Ones, of float32 unless `dtype` says otherwise."""
    return _core.empty(np.atleast_1d(shape).tolist(), dtype or np.float32).fill(1)


def arange(
    start: float, /, stop: float | None = None, step: float = 1, *, dtype: DTypeLike | None = None
) -> Tensor:
    """The numbers from `start` up to `stop`, without it. Integers give int64, and others float32."""
    numbers = np.arange(start, stop, step)
    return Tensor(numbers, dtype=dtype or (np.float32 if numbers.dtype.kind == "f" else np.int64))


def astype(x: Tensor, dtype: DTypeLike, /, *, copy: bool = True) -> Tensor:
    """x in another type."""
    return x if not copy and x.dtype == dtype else _ops.copy(_core.empty(x.shape, dtype), x)


def stop_gradient(x: Tensor, /) -> Tensor:
    """A copy of x that a derived gradient takes for a constant."""
    return _core.detached_copy(x)
