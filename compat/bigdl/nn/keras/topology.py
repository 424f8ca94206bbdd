"""BigDL 0.13's Keras-style models."""

from bigdl._lite.keras.base import KerasLayer
from bigdl._lite.keras.models_0x import *
from bigdl._lite.layers import Container
from bigdl.nn.criterion import *
from bigdl.optim.optimizer import *
