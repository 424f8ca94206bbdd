"""Reads the operands and axes that `functional` is given."""

import operator
from typing import Any, TypeAlias

from bigdl_lite._core import Tensor, filled

Axes: TypeAlias = int | tuple[int, ...] | None


def tensor_of(value: Any) -> Tensor:
    if not isinstance(value, Tensor):
        raise TypeError(f"expected a Tensor, but got {type(value).__name__}")
    return value


def operands(*values: Tensor | float) -> list[Tensor]:
    """Numbers become Tensors of the first Tensor's type."""
    dtype = next((value.dtype for value in values if isinstance(value, Tensor)), "float32")
    return [value if isinstance(value, Tensor) else filled(value, dtype) for value in values]


def axis_of(x: Tensor, axis: int) -> int:
    if not -x.dim() <= operator.index(axis) < x.dim():
        raise IndexError(f"axis {axis} is out of range for shape {x.shape}")
    return axis % x.dim()


def axes_of(x: Tensor, axis: Axes) -> tuple[int, ...]:
    if axis is None:
        return tuple(range(x.dim()))
    return tuple(axis_of(x, each) for each in (axis if isinstance(axis, tuple | list) else [axis]))


def kept_shape(x: Tensor, axes: tuple[int, ...]) -> list[int]:
    return [1 if at in axes else size for at, size in enumerate(x.shape)]
