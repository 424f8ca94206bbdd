"""Functions of Tensors that leave their arguments alone, for writing a layer as its formula.

Names and arguments are those of the Python array API standard. Operands broadcast as in NumPy, and indices
count from 0. Every function is differentiated, compiled and exported with the layer that calls it.
"""

import builtins
import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from bigdl_lite import _core, _ops
from bigdl_lite._core import Op, Tensor

__all__ = [
    "abs",
    "arange",
    "argmax",
    "argmin",
    "astype",
    "clip",
    "concat",
    "cos",
    "erf",
    "exp",
    "expand_dims",
    "floor",
    "log",
    "log_softmax",
    "matmul",
    "max",
    "maximum",
    "mean",
    "min",
    "minimum",
    "ones",
    "permute_dims",
    "reshape",
    "sigmoid",
    "sign",
    "sin",
    "softmax",
    "sqrt",
    "stack",
    "stop_gradient",
    "sum",
    "take",
    "take_along_axis",
    "tanh",
    "var",
    "where",
    "zeros",
]

_Axes = int | Sequence[int] | None
_Device = Literal["cpu"] | None
_Operand = Tensor | ArrayLike
_Shape = int | Sequence[int]
_LONG_RANGE = 1 << 20  # below this, NumPy is quicker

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


def sin(x: Tensor, /) -> Tensor:
    """The sine of x radians."""
    return _ops.sin.new(x)


def cos(x: Tensor, /) -> Tensor:
    """The cosine of x radians."""
    return _ops.cos.new(x)


def sigmoid(x: Tensor, /) -> Tensor:
    """1 / (1 + exp(-x))."""
    return _ops.sigmoid.new(x)


def erf(x: Tensor, /) -> Tensor:
    """The error function."""
    return _ops.erf.new(x)


def floor(x: Tensor, /) -> Tensor:
    """The largest whole number that is not above x."""
    return _ops.floor.new(x)


def sign(x: Tensor, /) -> Tensor:
    """-1, 0 or 1, and NaN for NaN."""
    return _ops.sign.new(x)


def maximum(x1: _Operand, x2: _Operand, /) -> Tensor:
    """The larger of each pair, or NaN if either is. Of equals, x1 gets the gradient."""
    return _ops.larger.new(*_core.operands(x1, x2))


def minimum(x1: _Operand, x2: _Operand, /) -> Tensor:
    """The smaller of each pair, or NaN if either is. Of equals, x1 gets the gradient."""
    return _ops.smaller.new(*_core.operands(x1, x2))


def clip(x: Tensor, /, min: _Operand | None = None, max: _Operand | None = None) -> Tensor:
    """x, held within the bounds that are given. At a bound, x gets the gradient."""
    if min is None:
        return _ops.copy.new(x) if max is None else minimum(x, max)
    return maximum(x, min) if max is None else _ops.between.new(*_core.operands(x, min, max))


def where(condition: _Operand, x1: _Operand, x2: _Operand, /) -> Tensor:
    """x2 where the condition, which may have any type, is 0. Elsewhere x1."""
    (holds,) = _core.operands(condition)
    a, b = _core.operands(x1, x2, default=holds.dtype if holds.dtype.kind == "f" else np.float32)
    return _ops.where.new(holds if holds.dtype == a.dtype else astype(holds != 0, a.dtype), a, b)


# ---- Along axes ----


def sum(
    x: Tensor, /, *, axis: _Axes = None, dtype: DTypeLike | None = None, keepdims: bool = False
) -> Tensor:
    """The sum along an axis, several, or all. With `dtype`, x is converted first."""
    axes = _core.axes_of(x, axis)
    terms = x if dtype is None else astype(x, dtype, copy=False)
    return _reduced(_ops.sum_to(_core.empty_reduced(terms, axes), terms, 0, 1), axes, keepdims)


def mean(x: Tensor, /, *, axis: _Axes = None, keepdims: bool = False) -> Tensor:
    """The mean, which is NaN of no elements."""
    return sum(x, axis=axis, keepdims=keepdims) / _count(x, axis)


def var(x: Tensor, /, *, axis: _Axes = None, correction: float = 0.0, keepdims: bool = False) -> Tensor:
    """The sum of squared deviations from the mean, over their number less `correction`."""
    axes = _core.axes_of(x, axis)
    deviations = x - mean(x, axis=axes, keepdims=True)
    squares = _ops.sum_product_to(_core.empty_reduced(x, axes), deviations, deviations, 0, 1)
    return _reduced(squares, axes, keepdims) / builtins.max(_count(x, axes) - correction, 0)


def max(x: Tensor, /, *, axis: _Axes = None, keepdims: bool = False) -> Tensor:
    """The largest element, or NaN if any is. The first of equals gets the gradient."""
    return _extreme(_ops.max, _ops.max_along, x, axis, keepdims)


def min(x: Tensor, /, *, axis: _Axes = None, keepdims: bool = False) -> Tensor:
    """The smallest element, or NaN if any is. The first of equals gets the gradient."""
    return _extreme(_ops.min, _ops.min_along, x, axis, keepdims)


def argmax(x: Tensor, /, *, axis: int | None = None, keepdims: bool = False) -> Tensor:
    """The int64 index of the first largest element, or NaN. Without an axis, it counts through all of x."""
    return _extreme_index(_ops.argmax, x, axis, keepdims)


def argmin(x: Tensor, /, *, axis: int | None = None, keepdims: bool = False) -> Tensor:
    """The int64 index of the first smallest element, or NaN. Without an axis, it counts through all of x."""
    return _extreme_index(_ops.argmin, x, axis, keepdims)


def softmax(x: Tensor, /, axis: int = -1) -> Tensor:
    """exp(x) over its sum along the axis."""
    return _ops.softmax.new(x, _core.axis_of(x, axis))


def log_softmax(x: Tensor, /, axis: int = -1) -> Tensor:
    """The logarithm of `softmax`, without its underflow."""
    return _ops.log_softmax.new(x, _core.axis_of(x, axis))


def matmul(x1: Tensor, x2: Tensor, /) -> Tensor:
    """The product of matrices, of stacks of them, or with a vector on either side."""
    a, b = _core.operands(x1, x2)
    if a.dim() == 1 and a.shape == b.shape:  # `@` would give a Python number
        return _ops.sum_product_to(_core.empty((), a.dtype), a, b)
    product: Tensor = a @ b
    return product


def _count(x: Tensor, axis: _Axes) -> int:
    return math.prod(map(x.size, _core.axes_of(x, axis)))


def _reduced(kept: Tensor, axes: tuple[int, ...], keepdims: bool) -> Tensor:
    return kept if keepdims else _core.without_axes(kept, axes)


def _extreme(of_all: Op, along: Op, x: Tensor, axis: _Axes, keepdims: bool) -> Tensor:
    axes = _core.axes_of(x, axis)
    if len(axes) == x.dim():
        return _reduced(of_all(_core.empty_reduced(x, axes), x), axes, keepdims)
    for each in sorted(axes, reverse=True):  # so that the first of equals is the first in row-major order
        x = along(_core.empty_reduced(x, (each,)), x, each)
    return _reduced(x, axes, keepdims) if axes else x.clone()


def _extreme_index(search: Op, x: Tensor, axis: int | None, keepdims: bool) -> Tensor:
    if axis is None:
        return _ops.indices_along(search, reshape(x, -1), 0).view([1] * x.dim() if keepdims else [])
    axis = _core.axis_of(x, axis)
    return _reduced(_ops.indices_along(search, x, axis), (axis,), keepdims)


# ---- Shapes and indices ----


def reshape(x: Tensor, /, shape: _Shape, *, copy: bool | None = None) -> Tensor:
    """x in another shape, where one size may be -1: a view if that can be, unless `copy` decides."""
    if copy is None:
        return _core.reshaped(x, shape)
    return (_ops.copy.new(x) if copy else x).view(shape)


def permute_dims(x: Tensor, /, axes: Sequence[int]) -> Tensor:
    """A view whose axis i is x's `axes[i]`."""
    return _core.permuted(x, tuple(axes))


def expand_dims(x: Tensor, /, axis: int = 0) -> Tensor:
    """A view that has a new axis of size 1, at this place among its axes."""
    return _core.with_new_axis(x, axis)


def concat(arrays: Sequence[Tensor], /, *, axis: int | None = 0) -> Tensor:
    """The Tensors joined along an axis that they have. With None, they are flattened first."""
    if axis is None:
        return _core.joined([reshape(part, -1) for part in arrays], 0)
    return _core.joined(list(arrays), axis)


def stack(arrays: Sequence[Tensor], /, *, axis: int = 0) -> Tensor:
    """Tensors of one shape, joined along a new axis."""
    parts = [_core.with_new_axis(part, axis) for part in arrays]
    for part in arrays:
        if part.shape != arrays[0].shape:
            raise ValueError(f"cannot stack shapes {arrays[0].shape} and {part.shape}: they must be the same")
    return _core.joined(parts, axis)


def take(x: Tensor, indices: _Operand, /, *, axis: int | None = None) -> Tensor:
    """The slices at the indices, whose shape replaces the axis. Without an axis, x is flattened first."""
    if axis is None:
        return take(reshape(x, -1), indices, axis=0)
    axis, indices = _core.axis_of(x, axis), _as_indices(indices)
    shape, count = x.shape, indices.n_element()
    before, after = shape[:axis], shape[axis + 1 :]
    planes, width = math.prod(before), math.prod(after)
    taken = _core.empty((planes, count, width), x.dtype)
    _ops.take_along(
        taken, _core.reshaped(x, (planes, shape[axis], width)), _core.reshaped(indices, (1, count, 1)), 1
    )
    return taken.view(before + indices.shape + after)


def take_along_axis(x: Tensor, indices: _Operand, /, *, axis: int = -1) -> Tensor:
    """From each line of x along the axis, the elements at that line's indices. The other axes broadcast."""
    axis, indices = _core.axis_of(x, axis), _as_indices(indices)
    if x.dim() != indices.dim():
        raise ValueError(f"indices of shape {indices.shape} need as many axes as x, of shape {x.shape}")
    sizes = enumerate(zip(x.shape, indices.shape, strict=True))
    shape = [size if count == 1 and at != axis else count for at, (size, count) in sizes]
    return _ops.take_along(_core.empty(shape, x.dtype), x, indices, axis)


def _as_indices(given: _Operand) -> Tensor:
    if isinstance(given, Tensor):
        return given
    array = np.asarray(given)
    if array.dtype == bool:
        raise TypeError("indices are whole numbers, not a mask of True and False")
    return Tensor(array, dtype=np.int64 if array.dtype.kind in "iu" else None)


# ---- New Tensors ----


def zeros(shape: _Shape, *, dtype: DTypeLike | None = None, device: _Device = None) -> Tensor:
    """Zeros, of float32 unless `dtype` says otherwise."""
    _require_cpu(device)
    return _ops.fill(_core.empty(shape, np.float32 if dtype is None else dtype), 0)


def ones(shape: _Shape, *, dtype: DTypeLike | None = None, device: _Device = None) -> Tensor:
    """Ones, of float32 unless `dtype` says otherwise."""
    _require_cpu(device)
    return _ops.fill(_core.empty(shape, np.float32 if dtype is None else dtype), 1)


def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    *,
    dtype: DTypeLike | None = None,
    device: _Device = None,
) -> Tensor:
    """The numbers from `start` to just before `stop`. Integers give int64, and others float32."""
    _require_cpu(device)
    if step == 0:
        raise ValueError("arange needs a step other than 0")
    if stop is None:
        start, stop = 0, start
    integers = [each for each in (start, stop, step) if isinstance(each, int)]
    if len(integers) == 3 and len(range(*integers)) >= _LONG_RANGE:
        return astype(_long_range(range(*integers)), np.int64 if dtype is None else dtype, copy=False)
    numbers = np.arange(start, stop, step)  # in 64 bits, so that the step's rounding doesn't add up
    if dtype is None:
        dtype = np.float32 if numbers.dtype.kind == "f" else np.int64
    return _core.from_numpy(numbers.astype(dtype, copy=False))


def _long_range(numbers: range) -> Tensor:
    """Each row's start plus each column's offset: one op on all threads, where NumPy has one thread."""
    width = 2048
    starts = _core.from_numpy(np.arange(numbers.start, numbers.stop, numbers.step * width))
    offsets = _core.from_numpy(np.arange(width) * numbers.step)
    return _ops.add.new(expand_dims(starts, 1), offsets).view(-1).narrow(0, 0, len(numbers))


def astype(x: Tensor, dtype: DTypeLike, /, *, copy: bool = True, device: _Device = None) -> Tensor:
    """x in another type. With `copy=False`, it is x itself if that has the type."""
    _require_cpu(device)
    (x,) = _core.operands(x)
    if not copy and x.dtype == dtype:
        return x
    return _ops.copy(_core.empty(x.shape, dtype), x)


def stop_gradient(x: Tensor, /) -> Tensor:
    """A copy of x that a derived gradient takes for a constant."""
    return _core.detached_copy(x)


def _require_cpu(device: _Device) -> None:
    if device is not None and device != "cpu":
        raise ValueError(f'the only device is "cpu", not {device!r}')
