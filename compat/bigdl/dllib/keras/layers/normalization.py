"""The Keras-style layers that BigDL 2 keeps in `normalization`."""

from bigdl._lite.keras.layers_2x import BatchNormalization
from bigdl.dllib.keras.base import ZooKerasLayer
