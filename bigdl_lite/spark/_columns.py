"""A DataFrame's column as a model's inputs or targets."""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigdl_lite._engine import checks
from bigdl_lite.nn.module import Module
from bigdl_lite.optim._listeners import trial_prediction
from bigdl_lite.spark._faults import BadSample
from bigdl_lite.spark._packing import as_table
from bigdl_lite.spark.sample import Sample, column_of, sample_of, to_samples

Size = list[int] | list[list[int]]

EXAMPLE_ROWS = 4  # with one, a layer such as Reshape couldn't tell that there is a batch


def checked_size(name: str, size: Any) -> Size | None:
    """One tensor's shape, or a list of several. None, or an empty list, leaves it to the column."""
    if not isinstance(size, list | tuple | np.ndarray | None):
        raise TypeError(f"{name} must be a list of sizes, or a list of such lists, not {size!r}")
    if size is None or not len(size):
        return None
    if all(isinstance(each, list | tuple | np.ndarray) for each in size):
        return [checks.sizes(name, each) for each in size]
    return checks.sizes(name, size)


@dataclass
class Column:
    """Its rows are cut into tensors of `size`. Without one, each is a tensor, shaped like the first."""

    name: str
    size: Size | None = None
    row_shape: tuple[int, ...] | None = None

    def fault(self, what: str) -> BadSample:
        return BadSample(f"column {self.name!r} holds {what}")

    def tensors(self, rows: NDArray[Any]) -> list[NDArray[Any]]:
        """Each has a row for each of `rows`."""
        shape = rows.shape[1:] or (1,)  # as in BigDL, a number is a vector of one
        self.row_shape = self.row_shape or shape
        if self.size is None:
            if shape != self.row_shape:
                raise self.fault(f"rows of shape {self.row_shape} and of shape {shape}: pad or cut them")
            return [rows.reshape(len(rows), *shape)]
        sizes: Any = self.size if isinstance(self.size[0], list) else [self.size]
        flat, tensors, end = rows.reshape(len(rows), math.prod(shape)), [], 0
        if (needed := sum(map(math.prod, sizes))) != flat.shape[1]:
            raise self.fault(f"a row of {flat.shape[1]} numbers, but the size {self.size} needs {needed}")
        for size in sizes:
            start, end = end, end + math.prod(size)
            tensors.append(flat[:, start:end].reshape(len(rows), *size))
        return tensors


@contextlib.contextmanager
def naming(columns: list[Column]) -> Iterator[None]:
    """A layer that refuses its input doesn't know where that came from."""
    try:
        yield
    except (IndexError, ValueError) as error:
        sources = " and ".join(
            f"column {each.name!r}, with rows of shape {each.row_shape}" for each in columns
        )
        raise BadSample(f"the model cannot take {sources}: {error}") from None


def _cut(features: Column, labels: Column, row: Sample) -> Sample:
    inputs, targets = features.tensors(row.features[0][None]), labels.tensors(row.labels[0][None])
    return Sample([each[0] for each in inputs], [each[0] for each in targets])


def _try_on(model: Module, inputs: list[NDArray[Any]]) -> None:
    example = [np.stack([each] * EXAMPLE_ROWS).astype(model.dtype) for each in inputs]
    trial_prediction(model, as_table(example), EXAMPLE_ROWS)


def _is_zero(name: str, row: Any) -> bool:
    return not sample_of(row, [], [name]).labels[0].any()


def has_zero(frame: Any, name: str) -> bool:
    """Whether any row of this column is 0."""
    return not frame.select(column_of(frame, name)).rdd.filter(functools.partial(_is_zero, name)).isEmpty()


def samples_for(model: Module, frame: Any, features: Column, labels: Column) -> Any:
    """An RDD of Samples. The first row is cut here, so that all partitions are held to its shapes."""
    rows, cut = to_samples(frame, features.name, labels.name), functools.partial(_cut, features, labels)
    for row in frame.select(column_of(frame, features.name), column_of(frame, labels.name)).take(1):
        first = cut(sample_of(row, [features.name], [labels.name]))
        with naming([features]):
            _try_on(model, first.features)
    return rows.map(cut)
