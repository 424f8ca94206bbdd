"""BigDL 0.13's Keras-style layers."""

import sys

from bigdl._lite.keras.base import Input, KerasLayer
from bigdl._lite.keras.layers_0x import *
from bigdl._lite.layers import Container, Layer, Node
from bigdl._lite.samples import JTensor
