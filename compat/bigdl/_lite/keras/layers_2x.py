"""The layers of BigDL 2: 0.13's and its own, each as a subclass that announces itself as BigDL 2 does."""

# mypy: implicit-reexport
# ruff: noqa: F401, F403, F405
import functools as _functools
from typing import Any as _Any

from bigdl._lite.keras import changed_in_2x as _changed
from bigdl._lite.keras.convolutional import ShareConvolution2D
from bigdl._lite.keras.dense import SparseDense
from bigdl._lite.keras.elementwise import (
    AddConstant,
    BinaryThreshold,
    CAdd,
    CMul,
    Exp,
    HardShrink,
    HardTanh,
    Log,
    Mul,
    MulConstant,
    Negative,
    Power,
    PReLU,
    RReLU,
    Scale,
    SoftShrink,
    Sqrt,
    Square,
    Threshold,
)
from bigdl._lite.keras.embeddings import SparseEmbedding, WordEmbedding
from bigdl._lite.keras.layers_0x import *
from bigdl._lite.keras.noise import GaussianSampler
from bigdl._lite.keras.normalization import LRN2D, WithinChannelLRN2D
from bigdl._lite.keras.recurrent import ConvLSTM3D
from bigdl._lite.keras.resizing import ResizeBilinear
from bigdl._lite.keras.shaping import ExpandDim, GetShape, Identity, Max, Narrow, Select, SelectTable, Squeeze
from bigdl._lite.keras.word_vectors import prepare_embedding
from bigdl._lite.keras.wrappers import KerasLayerWrapper

ShareConv2D = ShareConvolution2D

__all__ = [name for name in dir() if not name.startswith("_")]


@_functools.cache
def _in_2x(kind: type) -> type:
    members = {"_family": "ZooKeras", "__doc__": kind.__doc__, "__module__": __name__}
    return type(kind.__name__, (getattr(_changed, kind.__name__, kind),), members)


def _merge(inputs: _Any, mode: str = "sum", concat_axis: int = -1, name: str | None = None) -> _Any:
    """The node that merges these nodes."""
    return Merge(mode=mode, concat_axis=concat_axis, name=name)(list(inputs))


globals().update({name: _in_2x(globals()[name]) for name in __all__ if name[0].isupper()}, merge=_merge)
