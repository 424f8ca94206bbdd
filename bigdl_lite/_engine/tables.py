"""What flows between modules, a Tensor or a table (a list) of them, and its way to and from NumPy."""

import math
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np

from bigdl_lite import _core
from bigdl_lite._core import Tensor
from bigdl_lite._core import unpack_table as unpack_table
from bigdl_lite._engine.batch import sample_count
from bigdl_lite._engine.sparse import as_sparse, is_extent, is_sparse

# Each layer narrows it to a Tensor or a list in its own signatures, which a union would forbid.
Activity: TypeAlias = Any

_SEQUENCES, _ARRAYS = (list, tuple), (np.ndarray, Tensor)  # a union would be built anew at each call

_MOST_DESCRIBED = 6  # entries of a table, which by mistake may be a whole data set


def is_table(value: object) -> bool:
    """Whether this is a list or tuple with arrays or Tensors in it. Nested numbers are one tensor."""
    if not isinstance(value, _SEQUENCES) or not value:
        return False
    return isinstance(value[0], _ARRAYS) or any(
        isinstance(item, _ARRAYS) or is_table(item) or is_sparse(item) for item in value
    )


def tensors_of(activity: Activity) -> Iterator[Tensor]:
    if isinstance(activity, Tensor):
        yield activity
    else:
        for item in activity:
            yield from tensors_of(item)


def map_tensors(function: Callable[[Tensor], Any], activity: Activity) -> Any:
    if isinstance(activity, Tensor):
        return function(activity)
    return [map_tensors(function, item) for item in activity]


def from_user(value: object, dtype: np.dtype[Any]) -> Activity:
    """Arrays and lists as Tensors of this type, without a copy where possible. Tensors stay as they are."""
    if isinstance(value, np.ndarray):
        return _core.as_tensor(value, dtype)
    if isinstance(value, Tensor):
        return value
    if is_sparse(value):
        return as_sparse(value).table(dtype)
    if isinstance(value, _SEQUENCES) and is_table(value):
        return [from_user(item, dtype) for item in value]
    return _core.as_tensor(value, dtype)


def flat_table(x: Activity) -> list[Tensor]:
    if isinstance(x, Tensor) or not all(isinstance(entry, Tensor) for entry in x):
        raise ValueError("expected a table of tensors: a list of arrays or Tensors")
    return list(x)


def _pairs_with(shape: tuple[int, ...], first: tuple[int, ...]) -> bool:
    if shape == first:
        return True
    if shape[:1] == first[:1]:  # by rows, so that an empty batch does what any other does
        return math.prod(shape[1:]) == math.prod(first[1:])
    count = sample_count()
    if count and len(shape) == len(first) and {shape[0], first[0]} == {1, count}:
        return False  # one row for all samples, which has as many elements as the batch only by chance
    return 0 < math.prod(shape) == math.prod(first)


def joint_shape(entries: list[Tensor]) -> tuple[int, ...]:
    """The first entry's shape if all have as many elements, and otherwise the one that they broadcast to."""
    shapes = [entry.shape for entry in entries]
    if all(_pairs_with(shape, shapes[0]) for shape in shapes[1:]):
        return shapes[0]
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        raise ValueError(f"shapes {' and '.join(map(str, shapes))} neither pair nor broadcast") from None


def describe(value: object) -> str:
    """Types and shapes, for messages."""
    if isinstance(value, Tensor | np.ndarray):
        return f"{value.dtype} {value.shape}"
    if isinstance(value, list) and len(value) == 3 and isinstance(value[2], Tensor) and is_extent(value[2]):
        return f"sparse {value[2].dtype} {value[2].shape[:2]}"
    if isinstance(value, list | tuple) and is_table(value):
        rest = f", and {len(value) - _MOST_DESCRIBED} more" if len(value) > _MOST_DESCRIBED else ""
        return f"[{', '.join(map(describe, value[:_MOST_DESCRIBED]))}{rest}]"
    return type(value).__name__
