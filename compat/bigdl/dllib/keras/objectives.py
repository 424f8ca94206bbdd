"""Keras-style losses."""

import sys

from bigdl._lite.criteria import Criterion
from bigdl._lite.keras.objectives import *
from bigdl._lite.samples import JTensor
