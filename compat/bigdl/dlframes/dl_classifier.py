"""The estimators and their models. A star import also brings `util.common` and PySpark's shared Params."""

from pyspark.ml.param.shared import *
from pyspark.ml.pipeline import Estimator, Model

from bigdl._lite.pipelines import DLClassifier, DLClassifierModel, DLEstimator, DLModel
from bigdl.util.common import *
