"""The Keras-style layers that BigDL 2 keeps in `advanced_activations`."""

from bigdl._lite.keras.layers_2x import ELU, LeakyReLU, SReLU, ThresholdedReLU
from bigdl.dllib.keras.base import ZooKerasLayer
