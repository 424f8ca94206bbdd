"""Layers, containers, criteria and initialisers, under the names of BigDL's Python API."""

from bigdl_lite.nn import (
    arithmetic,
    containers,
    convolution,
    gradient_check,
    initialization,
    linear,
    module,
    pooling,
    sampling,
)
from bigdl_lite.nn import ops as ops
from bigdl_lite.nn.arithmetic import *
from bigdl_lite.nn.containers import *
from bigdl_lite.nn.convolution import *
from bigdl_lite.nn.gradient_check import *
from bigdl_lite.nn.initialization import *
from bigdl_lite.nn.linear import *
from bigdl_lite.nn.module import *
from bigdl_lite.nn.pooling import *
from bigdl_lite.nn.sampling import *

__all__: list[str] = []
__all__ += arithmetic.__all__
__all__ += containers.__all__
__all__ += convolution.__all__
__all__ += gradient_check.__all__
__all__ += initialization.__all__
__all__ += linear.__all__
__all__ += module.__all__
__all__ += pooling.__all__
__all__ += sampling.__all__
