"""Predicting and evaluating, a partition at a time, where the data is."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator
from operator import itemgetter
from typing import Any

from bigdl_lite.nn import _inference
from bigdl_lite.nn._inference import EvaluatedResult
from bigdl_lite.nn._samples import LabelledSamples, map_arrays
from bigdl_lite.nn.module import Module
from bigdl_lite.spark import _scoring
from bigdl_lite.spark._columns import Column
from bigdl_lite.spark._faults import described, without_javas_trace
from bigdl_lite.spark._packing import as_table, chunks
from bigdl_lite.spark._shipping import Shipped
from bigdl_lite.spark.sample import Columns, as_rdd, checked_columns, is_dataframe


def _results(
    shipped: Shipped, compute: Callable[..., Any], batch_size: int, partition: int, samples: Iterable[Any]
) -> Iterator[Any]:
    [model] = shipped.open()
    for chunk in chunks(partition, samples, model.dtype, labelled=False):
        results = compute(model, as_table(chunk.features), batch_size)
        if isinstance(results, list):
            yield from (map_arrays(itemgetter(row), results) for row in range(len(chunk.rows)))
        else:
            yield from results.tolist() if compute is _inference.predict_class else results


def _apply(
    compute: Callable[..., Any], model: Module, data: Any, batch_size: int, features: Columns, prediction: str
) -> Any:
    batch_size = _inference.checked_batch_size(batch_size)
    if not is_dataframe(data):
        results = functools.partial(_results, Shipped(data.context, model), compute, batch_size)
        return data.mapPartitionsWithIndex(results)
    from bigdl_lite.spark import _arrow  # RDDs need no Arrow

    columns = list(map(Column, checked_columns(data, features)))
    if compute is _inference.predict:
        return _arrow.with_outputs(model, data, columns, batch_size, prediction)
    classes = functools.partial(_inference.classes_of, source="the model")
    return _arrow.with_predictions(model, data, columns, batch_size, prediction, "long", classes)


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


def _scores(shipped: Shipped, batch_size: int, partition: int, samples: Iterable[Any]) -> Iterator[Any]:
    model, methods = shipped.open()
    for chunk in chunks(partition, samples, model.dtype):
        labelled = LabelledSamples("the data", (as_table(chunk.features), as_table(chunk.labels)))
        try:
            yield _scoring.score_part(model, labelled, chunk.places(), batch_size, methods)
        except ValueError as error:
            yield {"fault": described(error)}
            return


def evaluate(model: Module, data: Any, batch_size: int, methods: Any) -> list[EvaluatedResult]:
    """Each validation method's result on an RDD of Samples, or on a DataFrame's `features` and `label`."""
    rdd, methods = as_rdd(data), _inference.checked_methods(methods)
    batch_size = _inference.checked_batch_size(batch_size)
    scores = functools.partial(_scores, Shipped(rdd.context, model, methods), batch_size)
    with without_javas_trace():
        parts = rdd.mapPartitionsWithIndex(scores).collect()
    return _scoring.merged(parts, methods)
