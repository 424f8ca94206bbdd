"""BigDL's criteria: a wrapper for each of bigdl_lite's, which docs/classes.md lists."""

import sys

import numpy as np

from bigdl._lite import generated as _generated
from bigdl._lite.criteria import Criterion
from bigdl._lite.helpers import long, unicode
from bigdl._lite.layers import Layer
from bigdl._lite.samples import JTensor
from bigdl._lite.wrapping import JavaValue
from bigdl.util.common import callBigDlFunc

globals().update(_generated.CRITERIA)
