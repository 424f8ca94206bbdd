"""A BigDL script, for the real one (on Python 3.7) or for ours: `transform_on_spark.py ROWS CASE...`.

A case, such as "vector 32 64 2", is a kind of column and a perceptron's widths. For each it prints the
seconds of NNModel.transform, and a sum of the predictions.
"""

# mypy: disable-error-code="attr-defined, union-attr"

import json
import sys
import time
from typing import Any

import numpy as np
from bigdl.dllib.nn.layer import Linear, ReLU, Sequential, SoftMax
from bigdl.dllib.nncontext import init_nncontext, init_spark_conf
from bigdl.dllib.nnframes import NNModel
from pyspark.ml.feature import VectorAssembler
from pyspark.sql import SparkSession, functions

BATCH_SIZES = 256, 2048, 16384


def perceptron(widths: "list[int]") -> Any:
    model, random = Sequential(), np.random.RandomState(0)
    for place in range(1, len(widths)):
        model.add(Linear(widths[place - 1], widths[place])).add(ReLU() if widths[place + 1 :] else SoftMax())
    model.set_weights([random.normal(0, each.shape[-1] ** -0.5, each.shape) for each in model.get_weights()])
    return model


def cached_frame(session: Any, rows: int, column: str, width: int) -> Any:
    frame, names = session.range(0, rows, 1, 2), [f"x{place}" for place in range(width)]
    values = [functions.sin(frame.id * (place + 1)).alias(name) for place, name in enumerate(names)]
    if column == "vector":
        frame = VectorAssembler(inputCols=names, outputCol="features").transform(frame.select("id", *values))
    else:
        frame = frame.withColumn("features", functions.array(*(each.cast("float") for each in values)))
    return frame.select("id", "features").cache()


def timed(stage: Any, frame: Any) -> "tuple[float, float]":
    """The seconds, and a sum that needs every row's prediction."""
    start = time.perf_counter()
    predicted = stage.transform(frame)
    total = predicted.agg(functions.sum(predicted.prediction[0]), functions.max("id")).first()[0]
    return time.perf_counter() - start, total


def measure(session: Any, rows: int, case: str) -> "list[float]":
    """The median seconds at the quickest batch size, once warm, and the sum."""
    column, *sizes = case.split()
    widths = list(map(int, sizes))
    frame, stage = cached_frame(session, rows, column, widths[0]), NNModel(perceptron(widths))
    timed(stage.setBatchSize(BATCH_SIZES[1]), frame)  # for the cache and the JIT
    stage.setBatchSize(min(BATCH_SIZES, key=lambda size: timed(stage.setBatchSize(size), frame)))
    seconds, total = sorted(timed(stage, frame) for _ in range(3))[1]
    frame.unpersist()
    return [seconds, total]


context = init_nncontext(init_spark_conf().setMaster("local[2]").set("spark.driver.memory", "4g"))
context.setLogLevel("ERROR")
print("RESULT", json.dumps([measure(SparkSession(context), int(sys.argv[1]), case) for case in sys.argv[2:]]))
