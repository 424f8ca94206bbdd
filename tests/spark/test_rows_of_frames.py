"""A row of a DataFrame gets the same prediction however Spark cuts the rows into batches."""

import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pyarrow
import pytest
from pyspark.errors import PythonException
from pyspark.sql import SparkSession

from bigdl_lite import nn
from bigdl_lite.nn.containers.plain import chain
from bigdl_lite.spark import _arrow
from bigdl_lite.spark._columns import Column

sys.path.append(str(Path(__file__).parents[1] / "nn"))
from test_batch_independence import CUTS, ROWS, WITH_ROWS, assert_rows, flat, ramp, stacks_with_rows


def as_a_worker_predicts(model, inputs, size):
    """Without the JVM, which would take a second for each model."""
    columns = [Column(str(place)) for place in range(len(inputs))]
    shipped = SimpleNamespace(open=lambda: (model, columns, -1, lambda y: y.reshape(len(y), -1), {}))
    arrays = [pyarrow.array(each.tolist()) for each in inputs]
    batches = [tuple(each[at : at + size] for each in arrays) for at in range(0, len(inputs[0]), size)]
    return np.array([row for batch in _arrow._predictions(shipped, batches) for row in batch.to_pylist()])


def cases():
    for layer in WITH_ROWS:
        model, x = layer.make("float32").evaluate(), layer.input(ROWS, "float32")
        inputs = x if isinstance(x, list) else [x]
        if isinstance(y := model.forward(x), np.ndarray) and len(flat(x)) == len(inputs):
            yield model, inputs, y
    for model, x, y in stacks_with_rows(100):
        yield model, [x], y


def test_every_layer_and_random_stacks():
    tried = list(cases())
    assert len(tried) > 190
    for model, inputs, y in tried:
        for size in CUTS[:3]:
            assert_rows([as_a_worker_predicts(model, inputs, size)], [y.reshape(len(y), -1)])


def test_on_spark(sc):
    session, x = SparkSession(sc), ramp(5, 4, 4)
    session.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", 2)
    frame = session.createDataFrame(sc.parallelize([(row,) for row in x.tolist()], 1), ["features"])
    means = chain(nn.View([4, 4]), nn.Mean(2)).predict(frame).collect()
    assert_rows([np.array([row.prediction for row in means])], [x.mean(1)])
    with pytest.raises(PythonException, match="pos=-1"):
        nn.SoftMax().predict(frame).collect()
    session.conf.unset("spark.sql.execution.arrow.maxRecordsPerBatch")
