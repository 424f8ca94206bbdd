"""Keras-style metrics."""

from bigdl._lite.keras.metrics import *
from bigdl.dllib.utils.common import *
