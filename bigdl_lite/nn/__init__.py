"""Layers, containers, criteria and initialisers, under the names of BigDL's Python API."""

from typing import TYPE_CHECKING

from bigdl_lite.nn import ops as ops
from bigdl_lite.nn.activations import *
from bigdl_lite.nn.arithmetic import *
from bigdl_lite.nn.attention import *
from bigdl_lite.nn.containers.folding import *
from bigdl_lite.nn.containers.graph import *
from bigdl_lite.nn.containers.plain import *
from bigdl_lite.nn.convolution.locally_connected import *
from bigdl_lite.nn.convolution.plain import *
from bigdl_lite.nn.convolution.variants import *
from bigdl_lite.nn.convolution.volumetric import *
from bigdl_lite.nn.dropout import *
from bigdl_lite.nn.embeddings import *
from bigdl_lite.nn.gradient_check import *
from bigdl_lite.nn.initialization import *
from bigdl_lite.nn.linear import *
from bigdl_lite.nn.losses.common import *
from bigdl_lite.nn.losses.criterion import *
from bigdl_lite.nn.losses.margins import *
from bigdl_lite.nn.losses.probabilities import *
from bigdl_lite.nn.losses.regression import *
from bigdl_lite.nn.losses.sequences import *
from bigdl_lite.nn.losses.similarity import *
from bigdl_lite.nn.losses.transformed import *
from bigdl_lite.nn.module import *
from bigdl_lite.nn.normalization.batch import *
from bigdl_lite.nn.normalization.features import *
from bigdl_lite.nn.normalization.local import *
from bigdl_lite.nn.penalties import *
from bigdl_lite.nn.pooling import *
from bigdl_lite.nn.products import *
from bigdl_lite.nn.recurrent.cell import *
from bigdl_lite.nn.recurrent.containers import *
from bigdl_lite.nn.recurrent.convolutional import *
from bigdl_lite.nn.recurrent.gated import *
from bigdl_lite.nn.reductions import *
from bigdl_lite.nn.regularizers import *
from bigdl_lite.nn.sampling import *
from bigdl_lite.nn.shapes.indexing import *
from bigdl_lite.nn.shapes.padding import *
from bigdl_lite.nn.shapes.repeating import *
from bigdl_lite.nn.shapes.resizing import *
from bigdl_lite.nn.shapes.views import *
from bigdl_lite.nn.sparse import *
from bigdl_lite.nn.tables.arithmetic import *
from bigdl_lite.nn.tables.structure import *
from bigdl_lite.nn.unbuilt import *

if not TYPE_CHECKING:  # mypy would take a computed list for empty; it follows the imports above
    __all__ = [name for name, value in globals().items() if callable(value) and not name.startswith("_")]
