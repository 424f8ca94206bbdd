"""Predicting and evaluating, a partition at a time, where the data is."""

from __future__ import annotations

import functools
import itertools
import pickle
from collections.abc import Callable, Iterable, Iterator
from operator import itemgetter
from typing import Any

import numpy as np

from bigdl_lite.nn import _inference, _interface
from bigdl_lite.nn._inference import EvaluatedResult
from bigdl_lite.nn._samples import LabelledSamples, map_arrays
from bigdl_lite.nn.module import Module
from bigdl_lite.spark import _context, _scoring
from bigdl_lite.spark._faults import described, without_javas_trace
from bigdl_lite.spark._packing import as_table, pieces
from bigdl_lite.spark.sample import Columns, as_rdd, checked_columns, is_dataframe, sample_of


class _Shipped:
    """A model as it is now, and what goes with it. A worker process opens it once, for all its tasks."""

    def __init__(self, context: Any, model: Module, *others: Any) -> None:
        if not isinstance(model, Module):
            raise TypeError(f"model must be a layer or a container, not {model!r}")
        if _context.is_training.get():
            raise RuntimeError(
                "a trigger cannot predict or evaluate on the cluster, whose executors are training: "
                "use set_validation, and read state.score"
            )
        self._broadcast = _context.ship(context, (_interface.whole_replica(model), *others))

    def open(self) -> Any:
        kept = vars(self._broadcast)  # Spark keeps the broadcast between tasks, and drops it with the RDD
        if "opened" not in kept:
            kept["opened"] = pickle.loads(self._broadcast.value)
        return kept["opened"]


def _results(
    shipped: _Shipped, compute: Callable[..., Any], batch_size: int, partition: int, samples: Iterable[Any]
) -> Iterator[Any]:
    [model] = shipped.open()
    for piece in pieces(partition, samples, model.dtype, labelled=False):
        results = compute(model, as_table(piece.features), batch_size)
        if isinstance(results, list):
            yield from (map_arrays(itemgetter(row), results) for row in range(len(piece.rows)))
        else:
            yield from results.tolist() if compute is _inference.predict_class else results


def _with_results(
    results: Callable[..., Iterator[Any]], columns: list[str], partition: int, rows: Iterable[Any]
) -> Iterator[Any]:
    kept, read = itertools.tee(rows)
    for result, row in zip(
        results(partition, (sample_of(row, columns, []) for row in read)), kept, strict=True
    ):
        if isinstance(result, list):
            raise ValueError("a column holds one output, and the model has several: predict on an RDD")
        yield *row, result if isinstance(result, int) else np.ravel(result).tolist()


def _apply(
    compute: Callable[..., Any], model: Module, data: Any, batch_size: int, features: Columns, prediction: str
) -> Any:
    rdd = data.rdd if is_dataframe(data) else data
    batch_size = _inference.checked_batch_size(batch_size)
    results = functools.partial(_results, _Shipped(rdd.context, model), compute, batch_size)
    if not is_dataframe(data):
        return rdd.mapPartitionsWithIndex(results)
    if prediction in data.columns:
        raise ValueError(f"the DataFrame already has a column {prediction!r}: give `prediction` another name")
    types = _context.pyspark.sql.types
    number = types.FloatType() if model.dtype == np.float32 else types.DoubleType()
    kind = types.LongType() if compute is _inference.predict_class else types.ArrayType(number, False)
    rows = rdd.mapPartitionsWithIndex(
        functools.partial(_with_results, results, checked_columns(data, features))
    )
    schema = types.StructType([*data.schema.fields, types.StructField(prediction, kind, False)])
    return data.sparkSession.createDataFrame(rows, schema, verifySchema=False)


def predict(
    model: Module,
    data: Any,
    batch_size: int = -1,
    features: Columns = "features",
    prediction: str = "prediction",
) -> Any:
    """An RDD of each sample's output, in the data's order and partitions, by the weights as they are now.

    A DataFrame comes back with the column `prediction`, which holds each output as a flat array.
    """
    return _apply(_inference.predict, model, data, batch_size, features, prediction)


def predict_class(
    model: Module,
    data: Any,
    batch_size: int = -1,
    features: Columns = "features",
    prediction: str = "prediction",
) -> Any:
    """As `predict`, with each sample's highest-scoring class, counted from 1."""
    return _apply(_inference.predict_class, model, data, batch_size, features, prediction)


def _scores(shipped: _Shipped, batch_size: int, partition: int, samples: Iterable[Any]) -> Iterator[Any]:
    model, methods = shipped.open()
    for piece in pieces(partition, samples, model.dtype):
        places = np.stack([np.full_like(piece.rows, partition), piece.rows], axis=1)
        labelled = LabelledSamples("the data", (as_table(piece.features), as_table(piece.labels)))
        try:
            yield _scoring.score_part(model, labelled, places, batch_size, methods)
        except ValueError as error:
            yield {"fault": described(error)}
            return


def evaluate(model: Module, data: Any, batch_size: int, methods: Any) -> list[EvaluatedResult]:
    """Each validation method's result on an RDD of Samples, or on a DataFrame's `features` and `label`."""
    rdd, methods = as_rdd(data), _inference.checked_methods(methods)
    batch_size = _inference.checked_batch_size(batch_size)
    scores = functools.partial(_scores, _Shipped(rdd.context, model, methods), batch_size)
    with without_javas_trace():
        parts = rdd.mapPartitionsWithIndex(scores).collect()
    return _scoring.merged(parts, methods)
