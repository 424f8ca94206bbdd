"""The steps from a DataFrame's row to a Sample. A star import also brings all of `utils.common`."""

import math
import warnings

from bigdl._lite import missing as _missing
from bigdl._lite.preprocessing import *
from bigdl.dllib.feature.dataset.dataset import DataSet
from bigdl.dllib.utils.common import *

BigDLAdapter, Relation, Relations = map(_missing.unbuilt, ("BigDLAdapter", "Relation", "Relations"))
FeatureSet, SampleToMiniBatch = (
    _missing.unbuilt(name, "train on the RDD of Samples itself")
    for name in ("FeatureSet", "SampleToMiniBatch")
)
