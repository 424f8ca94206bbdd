"""The Keras-style layers that BigDL 2 keeps in `wrappers`."""

from bigdl._lite.keras.layers_2x import Bidirectional, KerasLayerWrapper, TimeDistributed
from bigdl.dllib.keras.base import ZooKerasLayer
