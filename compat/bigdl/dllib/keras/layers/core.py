"""The Keras-style layers that BigDL 2 keeps in `core`."""

from bigdl._lite.keras.layers_2x import (
    Activation,
    Dense,
    Dropout,
    ExpandDim,
    Flatten,
    GetShape,
    Highway,
    Masking,
    Max,
    MaxoutDense,
    Permute,
    RepeatVector,
    Reshape,
    SparseDense,
    SpatialDropout1D,
    SpatialDropout2D,
    SpatialDropout3D,
)
from bigdl.dllib.keras.base import ZooKerasLayer
