"""Predicting and evaluating, a partition at a time, where the data is."""

from __future__ import annotations

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from operator import itemgetter
from typing import Any

import numpy as np

from bigdl_lite import _inference
from bigdl_lite._inference.batches import EvaluatedResult
from bigdl_lite._inference.samples import LabelledSamples, map_arrays
from bigdl_lite.nn.module import Module
from bigdl_lite.spark import _scoring
from bigdl_lite.spark._columns import Column
from bigdl_lite.spark._faults import without_javas_trace
from bigdl_lite.spark._packing import Chunk, as_table, chunks, joined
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


def _score(shipped: Shipped, batch_size: int, chunk: Chunk) -> _scoring.Part:
    model, methods = shipped.open()
    labelled = LabelledSamples("the data", (as_table(chunk.features), as_table(chunk.labels)))
    return _scoring.score_part(model, labelled, chunk.places(), batch_size, methods)


def _pieces(size: int, starts: list[int], chunk: Chunk) -> Iterator[tuple[int, Chunk]]:
    """The chunk's share of each batch, by the batch's number. `starts` has each partition's first row."""
    first = starts[chunk.partition] + int(chunk.rows[0])
    for batch in range(first // size, (first + len(chunk.rows) - 1) // size + 1):
        yield batch, chunk.part(slice(max(batch * size - first, 0), (batch + 1) * size - first))


def _whole_batch(size: int, numbered: tuple[int, Iterable[Chunk]]) -> Chunk:
    batch, pieces = numbered
    chunk = joined(sorted(pieces, key=lambda piece: (piece.partition, piece.rows[0])))
    return chunk._replace(partition=0, rows=batch * size + np.arange(len(chunk.rows)))


def _in_batches(rdd: Any, packed: Any, size: int) -> Any:
    """A chunk for each batch that one machine would make."""
    counts = rdd.mapPartitions(lambda samples: [sum(1 for _ in samples)]).collect()
    pieces = packed.flatMap(functools.partial(_pieces, size, [0, *itertools.accumulate(counts)]))
    return pieces.groupByKey(rdd.getNumPartitions()).map(functools.partial(_whole_batch, size))


def evaluate(model: Module, data: Any, batch_size: int, methods: Any) -> list[EvaluatedResult]:
    """Each validation method's result on an RDD of Samples, or on a DataFrame's `features` and `label`."""
    rdd, methods = as_rdd(data), _inference.checked_methods(methods)
    batch_size = _inference.checked_batch_size(batch_size)
    with (
        contextlib.closing(Shipped(rdd.context, model, methods, is_lazy=False)) as shipped,
        without_javas_trace(),
    ):
        score = functools.partial(_score, shipped, batch_size)
        packed = rdd.mapPartitionsWithIndex(functools.partial(chunks, dtype=model.dtype))
        # Only a pass over the labels tells whether some are padding.
        parts = [] if _scoring.depend_on_batches(methods, False) else packed.map(score).collect()
        if _scoring.depend_on_batches(methods, any(each.get("has_padding") for each in parts)):
            parts = _in_batches(rdd, packed, _scoring.fixed_size(batch_size)).map(score).collect()
    return _scoring.merged(parts, methods)
