"""The Keras-style layers that BigDL 2 keeps in `convolutional_recurrent`."""

from bigdl._lite.keras.layers_2x import ConvLSTM2D, ConvLSTM3D
from bigdl.dllib.keras.base import ZooKerasLayer
