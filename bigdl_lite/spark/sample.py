"""What an RDD holds, and the way there from a DataFrame."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigdl_lite.spark._faults import BadSample

Columns = Sequence[str] | str


@dataclass(eq=False)
class Sample:
    """One sample's inputs and targets: lists of arrays, or of Spark's `SparseVector`s."""

    features: list[Any]
    labels: list[Any]

    @classmethod
    def from_ndarray(cls, features: Any, labels: Any = None) -> Sample:
        """Each is an array, a number, or a list of arrays for several inputs or targets."""
        return cls(entries_of(features), [] if labels is None else entries_of(labels))

    def __reduce__(self) -> tuple[Any, ...]:
        return Sample, (self.features, self.labels)


def entries_of(value: Any) -> list[Any]:
    """A list of plain numbers is one entry."""
    is_table = isinstance(value, list) and any(
        hasattr(each, "__len__") and hasattr(each, "size") for each in value
    )
    return value if is_table else [value]


def is_dataframe(data: Any) -> bool:
    """Refuses what is no RDD either."""
    module = type(data).__module__
    if module.startswith("pyspark.sql.connect"):
        raise NotImplementedError(
            "Spark Connect has neither RDDs nor barrier stages: start a classic session, with spark-submit "
            "or SparkSession.builder.master(...), or bring the data here with toPandas() and use arrays"
        )
    if not module.startswith("pyspark.") or not (
        hasattr(type(data), "rdd") or hasattr(data, "getNumPartitions")
    ):
        raise TypeError(f"expected an RDD or a DataFrame, not this {type(data).__name__}")
    return hasattr(type(data), "rdd")


def as_rdd(data: Any) -> Any:
    return to_samples(data) if is_dataframe(data) else data


def checked_columns(frame: Any, columns: Columns) -> list[str]:
    names = [columns] if isinstance(columns, str) else list(columns)
    if missing := [name for name in names if name not in frame.columns]:
        raise ValueError(f"the DataFrame has no column {missing[0]!r}, only {', '.join(frame.columns)}")
    return names


def column_of(frame: Any, name: str) -> Any:
    """Spark would read a dot in the name as a step into a struct."""
    return frame[f"`{name.replace('`', '``')}`"]


def _entry(row: Any, column: str) -> NDArray[Any]:
    value = row[column]
    try:
        array = np.asarray(value.toArray() if hasattr(value, "toArray") else value)
    except ValueError:
        raise BadSample(f"column {column!r} holds arrays of several lengths within one row") from None
    if array.dtype.kind not in "biuf":
        if value is None or None in array.ravel().tolist():
            raise BadSample(f"column {column!r} holds a null")
        if array.dtype != object:  # decimals are objects
            raise BadSample(f"column {column!r} must hold numbers, not {value!r:.60}")
    return array


def sample_of(row: Any, features: list[str], labels: list[str]) -> Sample:
    return Sample([_entry(row, each) for each in features], [_entry(row, each) for each in labels])


def to_samples(frame: Any, features: Columns = "features", labels: Columns = "label") -> Any:
    """A DataFrame's rows as an RDD of Samples. A column, of vectors, arrays or numbers, is one tensor."""
    if not is_dataframe(frame):
        raise TypeError("expected a DataFrame, not an RDD")
    inputs, targets = checked_columns(frame, features), checked_columns(frame, labels)
    rows = frame.select(*(column_of(frame, name) for name in dict.fromkeys(inputs + targets))).rdd
    return rows.map(functools.partial(sample_of, features=inputs, labels=targets))
