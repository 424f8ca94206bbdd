"""Training and prediction on Spark's RDDs and DataFrames. It needs the extra `spark`, and Java."""

import importlib
from typing import TYPE_CHECKING, Any

from bigdl_lite.spark.inference import evaluate, predict, predict_class
from bigdl_lite.spark.optimizer import Optimizer
from bigdl_lite.spark.sample import Sample, to_samples

if TYPE_CHECKING:
    from bigdl_lite.spark.pipelines import NNClassifier, NNClassifierModel, NNEstimator, NNModel

__all__ = [
    "NNClassifier",
    "NNClassifierModel",
    "NNEstimator",
    "NNModel",
    "Optimizer",
    "Sample",
    "evaluate",
    "predict",
    "predict_class",
    "to_samples",
]


def __getattr__(name: str) -> Any:
    """The stages come when asked for: executors don't need them, and `pyspark.ml` is slow to import."""
    if name in __all__:
        return getattr(importlib.import_module(f"{__name__}.pipelines"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
