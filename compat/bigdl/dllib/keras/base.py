"""The base of Keras-style layers."""

# mypy: implicit-reexport

from bigdl._lite.keras.base import KerasLayer as ZooKerasLayer
from bigdl.dllib.nn.layer import Layer
from bigdl.dllib.utils.common import *
