"""A BigDL script, for the real one (on Python 3.7) or for ours: `lenet_on_spark.py MASTER FOLDER`.

It prints the seconds of `optimize()` for one epoch and for three, and the last accuracy.
"""

import importlib
import json
import statistics
import sys
import time

from bigdl.dataset import mnist
from bigdl.models.lenet.lenet5 import build_model
from bigdl.util import common

optim, criteria = map(importlib.import_module, ("bigdl.optim.optimizer", "bigdl.nn.criterion"))
master, folder = sys.argv[1:]
context = common.SparkContext(conf=common.create_spark_conf().setMaster(master).setAppName("LeNet"))
context.setLogLevel("ERROR")
common.init_engine()
(images, labels), _ = mnist.load_data(folder)
pairs = context.parallelize(list(zip(images.astype("float32"), labels)), 8)  # noqa: B905
samples = pairs.map(lambda pair: common.Sample.from_ndarray(*pair)).cache()
samples.count()


def train(epochs: int) -> "tuple[float, object]":
    model, rule = build_model(10), optim.SGD(learningrate=0.05)
    start = time.perf_counter()
    optim.Optimizer.create(
        model, samples, criteria.ClassNLLCriterion(), optim.MaxEpoch(epochs), 128, rule
    ).optimize()
    return time.perf_counter() - start, model


train(1)  # for the JIT
one = statistics.median(train(1)[0] for _ in range(3))
three, trained = train(3)
accuracy = trained.evaluate(samples, 128, [optim.Top1Accuracy()])[0].result  # type: ignore[attr-defined]
print("RESULT", json.dumps([one, three, accuracy]))
context.stop()
