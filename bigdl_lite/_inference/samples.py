"""Data sets: an array whose first dimension counts the samples, or a table of such arrays."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigdl_lite._core import require_unmasked
from bigdl_lite._engine.sparse import as_sparse, is_sparse
from bigdl_lite._engine.tables import is_table


def is_from_spark(value: object) -> bool:
    return type(value).__module__.startswith("pyspark.")


def map_arrays(function: Callable[[Any], Any], arrays: Any) -> Any:
    return [map_arrays(function, item) for item in arrays] if isinstance(arrays, list) else function(arrays)


def arrays_of(arrays: Any) -> Iterator[NDArray[Any]]:
    if isinstance(arrays, list):
        for item in arrays:
            yield from arrays_of(item)
    else:
        yield arrays


def as_arrays(name: str, value: object, least: int = 1) -> Any:
    """Arrays in lists, with no copy of what is an array already: a memory map stays on disk."""
    if is_sparse(value):
        return as_sparse(value)
    if isinstance(value, list | tuple) and is_table(value):
        return [as_arrays(name, item, least) for item in value]
    require_unmasked(value)
    array = np.asarray(value)
    if array.ndim < least:
        raise TypeError(f"{name} must be an array of samples or a list of such, not {type(value).__name__}")
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}")
    return array


def as_samples(name: str, value: object) -> tuple[Any, int]:
    """The array or table of arrays, and the number of samples in it."""
    arrays = as_arrays(name, value)
    if not isinstance(arrays, list):
        return arrays, len(arrays)
    counts = sorted({len(array) for array in arrays_of(arrays)})
    if len(counts) > 1:
        raise ValueError(f"the arrays of {name} must have one length, but have {counts[0]} and {counts[-1]}")
    return arrays, counts[0]


class LabelledSamples:
    """The pair (X, Y), with a target for each sample."""

    def __init__(self, name: str, data: object) -> None:
        if not isinstance(data, tuple | list) or len(data) != 2:
            raise TypeError(f"{name} must be the pair (X, Y), not this {type(data).__name__}")
        features, self.count = as_samples(f"{name}'s X", data[0])
        targets, target_count = as_samples(f"{name}'s Y", data[1])
        if self.count != target_count:
            hint = "; a list stands for several inputs or targets, so np.stack a list of samples"
            has_table = isinstance(features, list) or isinstance(targets, list)
            raise ValueError(
                f"{name} has {self.count} samples in X but {target_count} in Y{hint if has_table else ''}"
            )
        if self.count == 0:
            raise ValueError(f"{name} has no samples")
        self.features, self.targets = features, targets

    def batch(self, rows: slice | NDArray[np.integer[Any]]) -> list[Any]:
        """[X, Y] at these rows. An array that serves twice, as in an autoencoder, is read once."""
        read: dict[int, NDArray[Any]] = {}

        def gather(array: NDArray[Any]) -> NDArray[Any]:
            if id(array) not in read:
                read[id(array)] = array[rows]
            return read[id(array)]

        return [map_arrays(gather, part) for part in (self.features, self.targets)]
