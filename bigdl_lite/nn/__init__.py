"""Layers, containers, criteria and initialisers, under the names of BigDL's Python API."""

from typing import TYPE_CHECKING

from bigdl_lite.nn import (
    activations,
    arithmetic,
    containers,
    convolution,
    criterion,
    dropout,
    gradient_check,
    graph,
    initialization,
    linear,
    losses,
    module,
    normalization,
    pooling,
    regularizers,
    sampling,
    scaling,
    shapes,
    tables,
)
from bigdl_lite.nn import ops as ops
from bigdl_lite.nn.activations import *
from bigdl_lite.nn.arithmetic import *
from bigdl_lite.nn.containers import *
from bigdl_lite.nn.convolution import *
from bigdl_lite.nn.criterion import *
from bigdl_lite.nn.dropout import *
from bigdl_lite.nn.gradient_check import *
from bigdl_lite.nn.graph import *
from bigdl_lite.nn.initialization import *
from bigdl_lite.nn.linear import *
from bigdl_lite.nn.losses import *
from bigdl_lite.nn.module import *
from bigdl_lite.nn.normalization import *
from bigdl_lite.nn.pooling import *
from bigdl_lite.nn.regularizers import *
from bigdl_lite.nn.sampling import *
from bigdl_lite.nn.scaling import *
from bigdl_lite.nn.shapes import *
from bigdl_lite.nn.tables import *

if not TYPE_CHECKING:  # mypy would take a computed list for empty; it follows the imports above
    __all__ = []
    __all__ += activations.__all__
    __all__ += arithmetic.__all__
    __all__ += containers.__all__
    __all__ += convolution.__all__
    __all__ += criterion.__all__
    __all__ += dropout.__all__
    __all__ += gradient_check.__all__
    __all__ += graph.__all__
    __all__ += initialization.__all__
    __all__ += linear.__all__
    __all__ += losses.__all__
    __all__ += module.__all__
    __all__ += normalization.__all__
    __all__ += pooling.__all__
    __all__ += regularizers.__all__
    __all__ += sampling.__all__
    __all__ += scaling.__all__
    __all__ += shapes.__all__
    __all__ += tables.__all__
