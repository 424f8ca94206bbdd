"""The Keras-style layers that BigDL 2 keeps in `noise`."""

from bigdl._lite.keras.layers_2x import GaussianDropout, GaussianNoise
from bigdl.dllib.keras.base import ZooKerasLayer
