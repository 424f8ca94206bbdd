"""BigDL 2's Keras-style layers. A star import also brings the models, and all of `keras.engine`."""

# isort: off
import math

from bigdl.dllib.keras.engine import *
from bigdl._lite.keras.attention import *
from bigdl._lite.keras.layers_2x import *
from bigdl._lite.keras.models_2x import Model, Sequential
