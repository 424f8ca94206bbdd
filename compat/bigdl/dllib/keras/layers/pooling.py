"""The Keras-style layers that BigDL 2 keeps in `pooling`."""

from bigdl._lite.keras.layers_2x import (
    AveragePooling1D,
    AveragePooling2D,
    AveragePooling3D,
    GlobalAveragePooling1D,
    GlobalAveragePooling2D,
    GlobalAveragePooling3D,
    GlobalMaxPooling1D,
    GlobalMaxPooling2D,
    GlobalMaxPooling3D,
    MaxPooling1D,
    MaxPooling2D,
    MaxPooling3D,
)
from bigdl.dllib.keras.base import ZooKerasLayer
