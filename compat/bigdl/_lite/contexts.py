"""BigDL 2's ways to a SparkContext."""

import os
import sys
from collections.abc import Mapping
from typing import Any

from bigdl._lite import engine
from bigdl._lite.missing import unbuilt

__all__ = [
    "ZooContext",
    "getOrCreateSparkContext",
    "init_nncontext",
    "init_spark_conf",
    "init_spark_on_k8s",
    "init_spark_on_local",
    "init_spark_on_yarn",
    "init_spark_on_yarn_cluster",
    "init_spark_standalone",
]

_SUBMIT = "start the script with spark-submit, and call init_nncontext() with no cluster_mode"

init_spark_on_k8s = unbuilt("init_spark_on_k8s", _SUBMIT)
init_spark_on_yarn = unbuilt("init_spark_on_yarn", _SUBMIT)
init_spark_on_yarn_cluster = unbuilt("init_spark_on_yarn_cluster", _SUBMIT)
init_spark_standalone = unbuilt("init_spark_standalone", _SUBMIT)


class ZooContext:
    """Settings of BigDL's JVM and of Ray. Scripts may set them, to no effect."""

    log_output = False
    barrier_mode = True


def init_spark_conf(conf: Mapping[str, Any] | None = None) -> Any:
    """`create_spark_conf()`, with these settings."""
    return engine.create_spark_conf().setAll(list((conf or {}).items()))


def getOrCreateSparkContext(conf: Any = None, appName: str | None = None) -> Any:
    conf = init_spark_conf(conf) if conf is None or isinstance(conf, Mapping) else conf
    return engine.get_spark_context(conf.setAppName(appName) if appName else conf)


def init_spark_on_local(
    cores: int | str = 2,
    conf: Mapping[str, Any] | None = None,
    python_location: str | None = None,
    spark_log_level: str = "WARN",
    redirect_spark_log: bool = True,
) -> Any:
    """A context on this machine. Its tasks run this Python, unless PYSPARK_PYTHON names another."""
    os.environ["PYSPARK_PYTHON"] = python_location or os.environ.get("PYSPARK_PYTHON", sys.executable)
    return init_nncontext(init_spark_conf(conf).setMaster(f"local[{cores}]"), spark_log_level=spark_log_level)


def init_nncontext(
    conf: Any = None,
    cluster_mode: str = "spark-submit",
    spark_log_level: str = "WARN",
    redirect_spark_log: bool = True,
    **kwargs: Any,
) -> Any:
    """The running SparkContext, or a new one. `conf` is its SparkConf, or its name."""
    mode = cluster_mode.lower()
    if isinstance(conf, str):
        conf = init_spark_conf().setAppName(conf)
    if mode == "local":
        settings = dict(conf.getAll()) if hasattr(conf, "getAll") else conf
        return init_spark_on_local(2, settings, kwargs.get("python_location"), spark_log_level)
    if mode.startswith(("yarn", "k8s", "standalone")):
        unbuilt(f"cluster_mode={cluster_mode!r}", _SUBMIT)()
    if mode != "spark-submit":
        raise ValueError(f"cluster_mode must be 'spark-submit' or 'local', not {cluster_mode!r}")
    sc = getOrCreateSparkContext(conf)
    sc.setLogLevel(spark_log_level)
    return sc


def detect_conda_env_name() -> str:
    if not os.environ.get("CONDA_DEFAULT_ENV"):
        raise RuntimeError("no conda environment is active")
    return os.environ["CONDA_DEFAULT_ENV"]


def to_sample_rdd(x: Any, y: Any, sc: Any, num_slices: int | None = None) -> Any:
    """An RDD with a Sample for each row of the two arrays. A process has only one `sc`."""
    return engine.to_sample_rdd(x, y, num_slices)
