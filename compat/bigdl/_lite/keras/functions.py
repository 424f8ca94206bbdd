"""Autograd's functions of Variables. An axis counts from 0, which is the batch."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bigdl._lite.keras.variables import (
    Variable,
    applied,
    checked,
    combined,
    dimension,
    expand_dims,
    is_number,
    with_equal_ranks,
)
from bigdl_lite import nn
from bigdl_lite.nn import _keras
from bigdl_lite.nn.containers.plain import chain

__all__ = [
    "abs",
    "batch_dot",
    "clip",
    "contiguous",
    "epsilon",
    "erf",
    "exp",
    "expand_dims",
    "l2_normalize",
    "log",
    "maximum",
    "mean",
    "mm",
    "neg",
    "pow",
    "softplus",
    "softsign",
    "sqrt",
    "square",
    "stack",
    "sum",
]


def _of_each_element(kind: type[nn.Module]) -> Callable[[Variable], Variable]:
    def function(x: Variable) -> Variable:
        return applied(kind(), x)

    function.__doc__ = kind.__doc__
    return function


abs, exp, log, neg, sqrt, square = map(
    _of_each_element, (nn.Abs, nn.Exp, nn.Log, nn.Negative, nn.Sqrt, nn.Square)
)
contiguous, erf, softplus, softsign = map(
    _of_each_element, (nn.Contiguous, _keras.InternalERF, nn.SoftPlus, nn.SoftSign)
)


def epsilon() -> float:
    return 1e-7


def pow(x: Variable, a: float) -> Variable:
    return checked(x) ** a


def clip(x: Variable, min: float, max: float) -> Variable:
    return applied(nn.HardTanh(min, max), x)


def maximum(x: Variable, y: Any) -> Variable:
    """The larger of x and y, a Variable or a number."""
    return clip(x, y, float(np.finfo(np.float32).max)) if is_number(y) else combined(nn.CMaxTable(), x, y)


def _reduced(kind: type[nn.Sum | nn.Mean], x: Variable, axis: int, keeps: bool) -> Variable:
    along = dimension(axis, len(checked(x).shape))
    # Their own `squeeze` would drop a batch of one too.
    return applied(chain(kind(along, squeeze=False), *([] if keeps else [nn.Squeeze(along)])), x)


def sum(x: Variable, axis: int = 0, keepDims: bool = False) -> Variable:
    return _reduced(nn.Sum, x, axis, keepDims)


def mean(x: Variable, axis: int = 0, keepDims: bool = False) -> Variable:
    return _reduced(nn.Mean, x, axis, keepDims)


def stack(inputs: Sequence[Variable], axis: int = 1) -> Variable:
    """Variables of one shape, side by side along a new axis."""
    if len(inputs) < 2:
        raise ValueError(f"stack needs at least two Variables, but got {len(inputs)}")
    entries = [expand_dims(each, axis) for each in inputs]
    return contiguous(applied(nn.JoinTable(dimension(axis, len(entries[0].shape)), -1), *entries))


def l2_normalize(x: Variable, axis: int) -> Variable:
    return x / sqrt(maximum(sum(checked(x) * x, axis, keepDims=True), epsilon()))


def mm(x: Variable, y: Variable, axes: Sequence[int] | None = None) -> Variable:
    """The product of the matrices in the last two axes. `axes` names the one of each that is summed over."""
    x, y = with_equal_ranks(x, y)
    rank = len(x.shape)
    left, right = (rank, rank - 1) if axes is None else (dimension(axis, rank) for axis in axes)
    if min(left, right) < rank - 1:
        raise ValueError(f"axes must be among the last two of {x.shape} and {y.shape}, not {axes}")
    kind = nn.MM if x.shape[:-2] == y.shape[:-2] else _keras.InternalMM
    return applied(kind(left != rank, right == rank), x, y)


def batch_dot(x: Variable, y: Variable, axes: Any = 1, normalize: bool = False) -> Variable:
    """Each sample's dot product or matrix product. With `normalize`, of vectors scaled to the length 1."""
    axes = [axes] * 2 if is_number(axes) else axes
    if normalize:
        x, y = l2_normalize(x, axes[0]), l2_normalize(y, axes[1])
    return sum(x * y, 1, keepDims=True) if len(checked(x).shape) == 2 else mm(x, y, axes)
