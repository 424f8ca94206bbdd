"""BigDL's Torch-style layers: a wrapper for each of bigdl_lite's, which docs/classes.md lists."""

import importlib
import sys

import numpy as np

from bigdl._lite import generated as _generated
from bigdl._lite.engine import get_spark_context
from bigdl._lite.helpers import DOUBLEMAX, INTMAX, INTMIN, get_activation_by_name, long, to_list, unicode
from bigdl._lite.layers import *
from bigdl._lite.samples import JTensor
from bigdl._lite.spark_names import RDD
from bigdl._lite.wrapping import JavaValue
from bigdl.dataset.dataset import DataSet
from bigdl.transform.vision.image import ImageFrame
from bigdl.util.common import callBigDlFunc, callJavaFunc

globals().update(_generated.LAYERS | _generated.REGULARIZERS)
