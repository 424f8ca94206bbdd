"""The Keras-style layers that BigDL 2 keeps in `local`."""

from bigdl._lite.keras.layers_2x import LocallyConnected1D, LocallyConnected2D
from bigdl.dllib.keras.base import ZooKerasLayer
