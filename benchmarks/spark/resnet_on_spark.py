"""`resnet_on_spark.py MASTER EXECUTORS` prints the seconds of an epoch of ResNet-20, and of a step."""

import json
import statistics
import sys
import time

import numpy as np
import pyspark

from benchmarks import models
from bigdl_lite import nn, optim

SAMPLES, BATCH = 12_800, 128


def sample(index: int) -> tuple[object, int]:
    return np.random.default_rng(index).random((3, 32, 32), np.float32), index % 10 + 1


def ends(state: optim.TrainingState) -> bool:
    times.append(time.perf_counter())
    return state.epochs == 1


conf = pyspark.SparkConf().setMaster(sys.argv[1]).set("spark.executor.instances", sys.argv[2])
with pyspark.SparkContext(conf=conf) as context:
    context.setLogLevel("ERROR")
    samples = context.parallelize(range(SAMPLES), 8).map(sample).cache()
    samples.count()
    for end in optim.MaxIteration(2), ends:
        times = [time.perf_counter()]
        optim.Optimizer.create(
            models.resnet20(), samples, nn.ClassNLLCriterion(), end, BATCH, optim.SGD(0.01, momentum=0.9)
        ).optimize()
    print("RESULT", json.dumps([time.perf_counter() - times[0], statistics.median(np.diff(times))]))
