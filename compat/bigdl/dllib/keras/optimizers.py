"""Keras-style update rules."""

from bigdl._lite.generated import TRAINING as _TRAINING
from bigdl._lite.keras.optimizers import *
from bigdl._lite.rules import OptimMethod
from bigdl.dllib.utils.common import *

Default = _TRAINING["Default"]
