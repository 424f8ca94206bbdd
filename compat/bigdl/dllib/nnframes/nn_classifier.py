"""The estimators and their models. A star import also brings `feature.common` and PySpark's shared Params."""

import json

from pyspark.ml.param.shared import *
from pyspark.ml.util import MLReadable, MLWritable

from bigdl._lite.generated import TRAINING as _TRAINING
from bigdl._lite.layers import Layer
from bigdl._lite.pipelines import NNClassifier, NNClassifierModel, NNEstimator, NNModel
from bigdl.dllib.feature.common import *
from bigdl.dllib.nncontext import init_nncontext

SGD = _TRAINING["SGD"]
