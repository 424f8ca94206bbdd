"""What a Keras-style model takes and gives: arrays, RDDs and DataFrames."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import bigdl_lite
from bigdl._lite.engine import get_spark_context
from bigdl._lite.layers import Layer, bare
from bigdl._lite.spark_names import HAS_SPARK, DataFrame, is_on_spark
from bigdl._lite.wrapping import unwrap
from bigdl_lite._engine import checks
from bigdl_lite._inference.samples import as_samples, map_arrays


@dataclass
class Results:
    """Stands for an RDD of results where there is no PySpark."""

    rows: list[Any]

    def collect(self) -> list[Any]:
        return list(self.rows)

    def take(self, num: int) -> list[Any]:
        return self.rows[:num]

    def count(self) -> int:
        return len(self.rows)

    def map(self, f: Callable[[Any], Any]) -> Results:
        return Results(list(map(f, self.rows)))


def as_rdd(rows: list[Any]) -> Any:
    return get_spark_context().parallelize(rows) if HAS_SPARK else Results(rows)


def labelled(x: Any, y: Any, feature_cols: Any = None, label_cols: Any = None) -> Any:
    """An RDD of Samples, or the pair (X, Y)."""
    if is_on_spark(x) == (y is not None):
        raise ValueError("give x and y as arrays, or x alone as an RDD of Samples or a DataFrame")
    if isinstance(x, DataFrame):
        return bigdl_lite.spark.to_samples(x, feature_cols or "features", label_cols or "label")
    return x if is_on_spark(x) else (bare(unwrap(x)), bare(unwrap(y)))


def _training_count(share: float, count: int) -> int:
    training_count = int(count * (1 - checks.number("validation_split", share)))
    if not 0 < training_count < count:
        raise ValueError(f"a validation_split of {share} leaves one side of {count} samples empty")
    return training_count


def _split_rdd(share: float, samples: Any) -> tuple[Any, Any]:
    """Both sides read one cached numbering, since the RDD may come in another order each time."""
    numbered = samples.zipWithIndex().cache()
    training_count = _training_count(share, numbered.count())
    first = numbered.filter(lambda pair: pair[1] < training_count)
    last = numbered.filter(lambda pair: pair[1] >= training_count)
    return first.keys(), last.keys()


def split_off(share: float, data: Any) -> tuple[Any, Any]:
    """The training data, and its last rows for validation."""
    if is_on_spark(data):
        return _split_rdd(share, data)
    (x, count), (y, _) = as_samples("x", data[0]), as_samples("y", data[1])
    training_count = _training_count(share, count)
    first, last = (
        tuple(map_arrays(itemgetter(rows), each) for each in (x, y))
        for rows in (slice(training_count), slice(training_count, None))
    )
    return first, last


def predicted(model: Layer, x: Any, distributed: bool) -> Any:
    """Each sample's output: an RDD of them, or for arrays without `distributed` a list."""
    outputs = model._outputs(x)
    if is_on_spark(outputs):
        return outputs
    rows = [map_arrays(itemgetter(row), outputs) for row in range(as_samples("the output", outputs)[1])]
    return as_rdd(rows) if distributed else rows
