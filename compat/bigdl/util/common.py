"""Samples, and setting up. A star import also brings NumPy, PySpark's main classes and a few modules."""

# mypy: implicit-reexport

import os
import sys
import tempfile
import threading
import traceback

import numpy as np

from bigdl._lite import missing as _missing
from bigdl._lite.engine import *
from bigdl._lite.helpers import *
from bigdl._lite.samples import JActivity, JTensor, Sample
from bigdl._lite.spark_names import RDD, DataFrame, SparkConf, SparkContext, SparkFiles, SQLContext
from bigdl._lite.wrapping import JavaValue
from bigdl.util.engine import get_bigdl_classpath, is_spark_below_2_2
from bigdl_lite.optim import EvaluatedResult

callBigDlFunc, callJavaFunc, JavaCreator, _py2java, _java2py = (
    _missing.unbuilt(name, "it reaches into BigDL's JVM, and there is none")
    for name in ("callBigDlFunc", "callJavaFunc", "JavaCreator", "_py2java", "_java2py")
)
globals().update(_missing.all_unbuilt("extend_spark_driver_cp get_local_file text_from_path"))
