"""The calls with which a script sets BigDL and Spark up. Only those that return a context start a JVM."""

import os
import re
import sys
import zipfile
from pathlib import Path
from typing import Any

from bigdl._lite.cores import get_node_and_core_number
from bigdl._lite.samples import Sample
from bigdl._lite.spark_names import SparkConf, SparkContext, SQLContext

__all__ = [
    "create_spark_conf",
    "get_bigdl_conf",
    "get_bigdl_engine_type",
    "get_node_and_core_number",
    "get_optimizer_version",
    "get_spark_context",
    "get_spark_sql_context",
    "init_engine",
    "init_executor_gateway",
    "redire_spark_logs",
    "set_optimizer_version",
    "show_bigdl_info_logs",
    "to_sample_rdd",
]

_CONF_FILE = "spark-bigdl.conf"
# Executors train in step, so a run waits for all of them, and no task may run twice.
_CONF = {"spark.scheduler.minRegisteredResourcesRatio": "1.0", "spark.speculation": "false"}
_CONF |= {  # which BigDL's tests read
    "spark.serializer": "org.apache.spark.serializer.JavaSerializer",
    "spark.shuffle.reduceLocality.enabled": "false",
}
_OPTIMIZER_VERSIONS = {"optimizerv1": "OptimizerV1", "optimizerv2": "OptimizerV2"}
_optimizer_version = "OptimizerV1"


def init_engine(bigdl_type: str = "float") -> None:
    """Needs to do nothing: the library is ready once imported."""


def init_executor_gateway(sc: Any, bigdl_type: str = "float") -> None:
    """Needs to do nothing: layers run in an executor's Python."""


def redire_spark_logs(bigdl_type: str = "float", log_path: str = "bigdl.log") -> None:
    """Needs to do nothing: PySpark shows only warnings."""


def show_bigdl_info_logs(bigdl_type: str = "float") -> None:
    """Needs to do nothing: optimizers report each epoch."""


def get_bigdl_engine_type(bigdl_type: str = "float") -> str:
    """The name of BigDL's default engine, so that scripts pass over their branches for MKL-DNN."""
    return "MklBlas"


def set_optimizer_version(optimizerVersion: str, bigdl_type: str = "float") -> None:
    """Both versions train alike."""
    global _optimizer_version
    if optimizerVersion.lower() not in _OPTIMIZER_VERSIONS:
        raise ValueError(f"the version must be optimizerV1 or optimizerV2, not {optimizerVersion!r}")
    _optimizer_version = _OPTIMIZER_VERSIONS[optimizerVersion.lower()]


def get_optimizer_version(bigdl_type: str = "float") -> str:
    return _optimizer_version


def get_bigdl_conf() -> dict[str, str]:
    """Spark's settings from a spark-bigdl.conf on sys.path, or in a python-api.zip there; else ours."""
    for entry in sys.path:
        file: Any = None
        if entry.endswith("python-api.zip") and zipfile.is_zipfile(entry):
            file = zipfile.Path(entry, _CONF_FILE)
        elif os.path.basename(entry) == _CONF_FILE:
            file = Path(entry)
        if file and file.exists():
            return dict(re.findall(r"(?m)^[ \t]*([^#\s]+)[ \t]+(.*\S)", file.read_text(encoding="latin-1")))
    return dict(_CONF)


def create_spark_conf() -> Any:
    return SparkConf().setAll(list(get_bigdl_conf().items()))


def get_spark_context(conf: Any = None) -> Any:
    """The running SparkContext, or a new one."""
    return SparkContext.getOrCreate(create_spark_conf() if conf is None else conf)


def get_spark_sql_context(sc: Any) -> Any:
    return SQLContext.getOrCreate(sc)


def _as_sample(pair: tuple[Any, Any]) -> Sample:
    return Sample.from_ndarray(*pair)


def to_sample_rdd(x: Any, y: Any, numSlices: int | None = None) -> Any:
    """An RDD with a Sample for each row of the two arrays."""
    if len(x) != len(y):
        raise ValueError(f"x has {len(x)} rows, but y has {len(y)}")
    return get_spark_context().parallelize(list(zip(x, y, strict=True)), numSlices).map(_as_sample)
