"""Reads and checks the operands, axes and indices that `functional` is given."""

import operator
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from bigdl_lite._core import Tensor, operand

Axes: TypeAlias = int | Sequence[int] | None
Operand: TypeAlias = Tensor | ArrayLike
Shape: TypeAlias = int | Sequence[int]

FLOAT32, INT64 = np.dtype(np.float32), np.dtype(np.int64)


def tensor(value: object) -> Tensor:
    if not isinstance(value, Tensor):
        raise TypeError(f"expected a Tensor, but got {type(value).__name__}")
    return value


def operands(*values: Operand, default: np.dtype[Any] = FLOAT32) -> list[Tensor]:
    """Numbers take the first Tensor's type, or without one the default."""
    dtypes = [value.dtype for value in values if isinstance(value, Tensor)]
    return [operand(value, dtypes[0] if dtypes else default) for value in values]


def indices(value: Operand) -> Tensor:
    if isinstance(value, Tensor):
        return value
    array = np.asarray(value)
    if array.dtype == bool:
        raise TypeError("indices are whole numbers, not a mask of True and False")
    return operand(array.astype(INT64, copy=False) if array.dtype.kind in "iu" else array, INT64)


def axis(x: Tensor, given: int) -> int:
    """The axis, counted from the first."""
    count, given = tensor(x).dim(), operator.index(given)
    if not -count <= given < count:
        raise IndexError(f"axis {given} is out of range for shape {x.shape}")
    return given % count


def axes(x: Tensor, given: Axes) -> tuple[int, ...]:
    """None stands for all."""
    if given is None:
        return tuple(range(tensor(x).dim()))
    if not isinstance(given, (tuple, list)):
        return (axis(x, given),)  # type: ignore[arg-type]
    found = tuple([axis(x, each) for each in given])
    if len(set(found)) < len(found):
        raise ValueError(f"{given} names an axis twice")
    return found


def parts(arrays: Sequence[Tensor]) -> list[Tensor]:
    """Tensors to be joined: at least one, and all of one type."""
    if not isinstance(arrays, (tuple, list)):
        raise TypeError(f"expected a list of Tensors, but got {type(arrays).__name__}")
    if not arrays:
        raise ValueError("there must be at least one Tensor to join")
    for part in arrays:
        if tensor(part).dtype != arrays[0].dtype:
            raise TypeError(f"Tensors to join must have one type, but got {arrays[0].dtype} and {part.dtype}")
    return list(arrays)


def joined_shape(parts: list[Tensor], axis: int) -> tuple[int, ...]:
    first = parts[0].shape
    before, after = first[:axis], first[axis + 1 :]
    for part in parts:
        shape = part.shape
        if len(shape) != len(first) or shape[:axis] != before or shape[axis + 1 :] != after:
            raise ValueError(f"cannot join shapes {first} and {shape}: only axis {axis} may differ")
    return (*before, sum([part.size(axis) for part in parts]), *after)


def taken_shape(x: Tensor, indices: Tensor, axis: int) -> list[int]:
    """The indices' shape, broadcast with x's but for the axis. The op refuses sizes that don't broadcast."""
    if x.dim() != indices.dim():
        raise ValueError(f"indices of shape {indices.shape} need as many axes as x, of shape {x.shape}")
    sizes = enumerate(zip(x.shape, indices.shape, strict=True))
    return [size if count == 1 and at != axis else count for at, (size, count) in sizes]


def require_cpu(device: object) -> None:
    if device is not None and device != "cpu":
        raise ValueError(f'the only device is "cpu", not {device!r}')
