"""PySpark's classes or, where it isn't installed, stand-ins: scripts on arrays import them too."""

import importlib
import importlib.util
from typing import Any

from bigdl._lite.missing import missing

HAS_SPARK = importlib.util.find_spec("pyspark") is not None


def _from(module: str, name: str) -> Any:
    if HAS_SPARK:
        return getattr(importlib.import_module(module), name)
    return missing(name, ImportError, f"{name} needs PySpark and Java 17: run `pip install pyspark`")


RDD = _from("pyspark", "RDD")
SparkConf = _from("pyspark", "SparkConf")
SparkContext = _from("pyspark", "SparkContext")
SparkFiles = _from("pyspark", "SparkFiles")
DataFrame = _from("pyspark.sql", "DataFrame")
SQLContext = _from("pyspark.sql", "SQLContext")


def is_on_spark(data: object) -> bool:
    return isinstance(data, (RDD, DataFrame))
