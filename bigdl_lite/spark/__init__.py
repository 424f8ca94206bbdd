"""Training and prediction on Spark's RDDs and DataFrames. It needs the extra `spark`, and Java."""

from bigdl_lite.spark.inference import evaluate, predict, predict_class
from bigdl_lite.spark.optimizer import Optimizer
from bigdl_lite.spark.sample import Sample, to_samples

__all__ = ["Optimizer", "Sample", "evaluate", "predict", "predict_class", "to_samples"]
