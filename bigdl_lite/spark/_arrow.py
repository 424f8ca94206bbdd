"""A column of predictions. Only the features leave the JVM, in Arrow batches, for a compiled model."""

from __future__ import annotations

import contextlib
import functools
import importlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from types import GenericAlias
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pyspark.sql import functions, types

import bigdl_lite
from bigdl_lite import _inference
from bigdl_lite.nn.module import Module
from bigdl_lite.spark._columns import EXAMPLE_ROWS, Column, naming
from bigdl_lite.spark._packing import as_table
from bigdl_lite.spark._shipping import Shipped
from bigdl_lite.spark.sample import checked_columns, column_of, is_dataframe

try:
    import pyarrow
except ImportError as error:
    raise ImportError(f"predicting on a DataFrame needs `pip install 'pyspark[sql]'` ({error})") from error

Finish = Callable[[NDArray[Any]], NDArray[Any]]

_HAS_ARROW_UDF = hasattr(functions, "arrow_udf")  # from PySpark 4.1
_NULL = "a null" if _HAS_ARROW_UDF else "a null or a NaN"  # pandas makes one of the other
_MOST_NUMBERS = 1 << 22  # of sparse vectors that are made dense at once


# ---- On an executor ----


def _common(column: Column, lengths: NDArray[Any]) -> int:
    if (others := lengths[lengths != lengths[:1]]).size:
        raise column.fault(f"rows of length {lengths[0]} and of length {others[0]}: pad or cut them")
    return int(lengths[0]) if len(lengths) else 0


def _from_lists(column: Column, array: Any) -> NDArray[Any]:
    shape = [len(array)]
    while not array.null_count and hasattr(array, "value_lengths"):
        shape.append(_common(column, array.value_lengths().to_numpy()))
        array = array.flatten()
    if array.null_count:
        raise column.fault(_NULL)
    return np.asarray(array).reshape(shape)


def _from_vectors(column: Column, vectors: Any) -> NDArray[Any]:
    """Only a sparse one has a size and indices."""
    sizes, indices, values = vectors.flatten()
    if sizes.null_count == len(sizes):
        return _from_lists(column, values)
    if values.null_count or (numbers := values.flatten()).null_count:
        raise column.fault(_NULL)
    counts, is_sparse = values.value_lengths().to_numpy(), np.asarray(sizes.is_valid())
    width = _common(column, np.where(is_sparse, np.asarray(sizes.fill_null(0), np.int64), counts))
    dense, is_listed = np.zeros((len(counts), width)), is_sparse.repeat(counts)
    dense[~is_sparse] = np.asarray(numbers)[~is_listed].reshape(np.count_nonzero(~is_sparse), width)
    rows = np.flatnonzero(is_sparse).repeat(counts[is_sparse])
    dense[rows, np.asarray(indices.flatten())] = np.asarray(numbers)[is_listed]
    return dense


def _are_vectors(array: Any) -> bool:
    return isinstance(array, pyarrow.StructArray)


def _inputs(columns: list[Column], arrays: list[Any]) -> Iterator[list[NDArray[Any]]]:
    """The model's inputs, for some rows at a time."""
    widths = (
        each.field("size").drop_null().to_numpy().max(initial=1) for each in arrays if _are_vectors(each)
    )
    step = max(_MOST_NUMBERS // int(max(widths, default=1)), 1)
    for start in range(0, len(arrays[0]), step):
        yield [
            tensor
            for column, array in zip(columns, (each[start : start + step] for each in arrays), strict=True)
            for tensor in column.tensors(
                (_from_vectors if _are_vectors(array) else _from_lists)(column, array)
            )
        ]


def _predictor_for(model: Module, inputs: list[NDArray[Any]], batch_size: int) -> Callable[[Any], Any]:
    """The compiled model's `predict` if it takes any number of rows, or else the model's."""
    # These are `compile`'s refusals, and a layer's of the example. Bad input shows again in the first batch.
    with contextlib.suppress(IndexError, ValueError):
        predictor = bigdl_lite.compile(model, as_table([each[:1].repeat(EXAMPLE_ROWS, 0) for each in inputs]))
        if predictor.inputs[0].shape[0] is None:
            return predictor.predict
    return functools.partial(_inference.predict, model, batch_size=batch_size)


def _as_arrow(results: NDArray[Any]) -> Any:
    if results.ndim == 1:
        return pyarrow.array(results)
    return pyarrow.ListArray.from_arrays(np.arange(len(results) + 1) * results.shape[1], results.ravel())


def _predictions(shipped: Shipped, batches: Iterable[Any]) -> Iterator[Any]:
    model, columns, batch_size, finish, by_shapes = shipped.open()
    columns = list(map(replace, columns))  # each task finds its own first row
    for batch in batches:
        for inputs in _inputs(columns, list(batch) if isinstance(batch, tuple) else [batch]):
            if (shapes := tuple(each.shape[1:] for each in inputs)) not in by_shapes:
                by_shapes[shapes] = _predictor_for(model, inputs, batch_size)
            with naming(columns):
                outputs = by_shapes[shapes](as_table(inputs))
            if isinstance(outputs, list):
                raise ValueError("a column holds one output, and the model has several: predict on an RDD")
            yield _as_arrow(finish(outputs))


def classes(threshold: float, first: int, scores: NDArray[Any]) -> NDArray[np.float64]:
    """From `first` or, for one score a row, whether it exceeds the threshold."""
    if scores.size != len(scores):
        return _inference.classes_of(scores, "the model").astype(np.float64) + (first - 1)
    if np.isnan(scores).any():
        raise ValueError("a row has no class: its score is NaN")
    return (scores.ravel() > threshold).astype(np.float64)


def _from_pandas(given: Any) -> Any:
    if isinstance(given, tuple):
        return tuple(map(_from_pandas, given))
    if given.ndim == 1:
        return pyarrow.array(given)
    fields = [pyarrow.array(given[name], pyarrow.int32() if name == "size" else None) for name in given]
    return pyarrow.StructArray.from_arrays(fields, list(given))


# ---- On the driver ----


def _numbers_in(frame: Any, name: str) -> Any:
    """The column, in a type that Arrow carries."""
    column, kind, depth = column_of(frame, name), frame.schema[name].dataType, 0
    if type(kind).__name__ == "VectorUDT":  # of pyspark.ml or of pyspark.mllib
        vector = functions.unwrap_udt(column)
        # A dense one's indices are null, and Arrow's Java takes quadratic time over a run of null lists.
        indices = functions.coalesce(vector["indices"], functions.array().cast("array<int>"))
        return functions.struct(vector["size"].alias("size"), indices.alias("indices"), vector["values"])
    while isinstance(kind, types.ArrayType):
        kind, depth = kind.elementType, depth + 1
    if isinstance(kind, types.BooleanType | types.DecimalType):
        return column.cast(f"{'array<' * depth}double{'>' * depth}")
    if not isinstance(kind, types.NumericType):
        held = frame.schema[name].dataType.simpleString()
        raise ValueError(f"column {name!r} must hold vectors, arrays of numbers or numbers, not {held}")
    return column


def _udf(shipped: Shipped, kind: Any) -> Any:
    """PySpark reads from a function's annotations that it takes a stream of batches."""

    def on_arrow(batches: Iterator[pyarrow.Array]) -> Iterator[pyarrow.Array]:
        return _predictions(shipped, batches)

    def on_pandas(batches: Any) -> Any:
        return (each.to_pandas() for each in _predictions(shipped, map(_from_pandas, batches)))

    if _HAS_ARROW_UDF:
        return functions.arrow_udf(on_arrow, kind)
    series = GenericAlias(Iterator, importlib.import_module("pandas").Series)
    on_pandas.__annotations__ = {"batches": series, "return": series}
    return functions.pandas_udf(on_pandas, kind)


def with_predictions(
    model: Module, frame: Any, columns: list[Column], batch_size: int, name: str, kind: Any, finish: Finish
) -> Any:
    """The frame with a column `name` of this SQL type, which `finish` makes of a batch's outputs."""
    if not is_dataframe(frame):
        raise TypeError("expected a DataFrame, not an RDD")
    features = [_numbers_in(frame, each) for each in checked_columns(frame, [each.name for each in columns])]
    if name.lower() in map(str.lower, frame.columns):  # as Spark compares them
        raise ValueError(f"the DataFrame already has a column {name!r}: give the prediction another name")
    shipped = Shipped(frame.sparkSession.sparkContext, model, columns, batch_size, finish, {})
    # Or Spark would copy it into a later filter, and run that before a join, on rows that the frame lacks.
    udf = _udf(shipped, kind).asNondeterministic()
    return frame.select("*", udf(*features).alias(name))


def with_outputs(
    model: Module, frame: Any, columns: list[Column], batch_size: int, name: str, dtype: Any = None
) -> Any:
    """Each row's output as a flat array, by default of the model's type."""
    dtype = dtype or getattr(model, "dtype", None)
    kind = types.ArrayType(types.FloatType() if dtype == np.float32 else types.DoubleType())

    def flat(outputs: NDArray[Any]) -> NDArray[Any]:
        return outputs.reshape(len(outputs), -1).astype(dtype, copy=False)

    return with_predictions(model, frame, columns, batch_size, name, kind, flat)
