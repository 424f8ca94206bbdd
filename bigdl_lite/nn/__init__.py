"""Layers, containers, criteria and initialisers, under the names of BigDL's Python API."""

from typing import TYPE_CHECKING

from bigdl_lite.nn import ops as ops
from bigdl_lite.nn.activations import *
from bigdl_lite.nn.arithmetic import *
from bigdl_lite.nn.attention import *
from bigdl_lite.nn.cell import *
from bigdl_lite.nn.cells import *
from bigdl_lite.nn.containers import *
from bigdl_lite.nn.convolution import *
from bigdl_lite.nn.convolution_variants import *
from bigdl_lite.nn.convolutional_cells import *
from bigdl_lite.nn.criterion import *
from bigdl_lite.nn.distances import *
from bigdl_lite.nn.dropout import *
from bigdl_lite.nn.gradient_check import *
from bigdl_lite.nn.graph import *
from bigdl_lite.nn.indexing import *
from bigdl_lite.nn.initialization import *
from bigdl_lite.nn.linear import *
from bigdl_lite.nn.local_normalization import *
from bigdl_lite.nn.locally_connected import *
from bigdl_lite.nn.lookup import *
from bigdl_lite.nn.losses import *
from bigdl_lite.nn.margin_losses import *
from bigdl_lite.nn.module import *
from bigdl_lite.nn.noise import *
from bigdl_lite.nn.normalization import *
from bigdl_lite.nn.norms import *
from bigdl_lite.nn.padding import *
from bigdl_lite.nn.penalties import *
from bigdl_lite.nn.pooling import *
from bigdl_lite.nn.probability_losses import *
from bigdl_lite.nn.products import *
from bigdl_lite.nn.rectifiers import *
from bigdl_lite.nn.recurrent import *
from bigdl_lite.nn.reductions import *
from bigdl_lite.nn.regression_losses import *
from bigdl_lite.nn.regularizers import *
from bigdl_lite.nn.repeating import *
from bigdl_lite.nn.resizing import *
from bigdl_lite.nn.sampling import *
from bigdl_lite.nn.scaling import *
from bigdl_lite.nn.sequence_losses import *
from bigdl_lite.nn.sequences import *
from bigdl_lite.nn.shapes import *
from bigdl_lite.nn.similarity_losses import *
from bigdl_lite.nn.sparse import *
from bigdl_lite.nn.table_arithmetic import *
from bigdl_lite.nn.tables import *
from bigdl_lite.nn.thresholds import *
from bigdl_lite.nn.transformed_loss import *
from bigdl_lite.nn.unbuilt import *
from bigdl_lite.nn.volumetric import *

if not TYPE_CHECKING:  # mypy would take a computed list for empty; it follows the imports above
    __all__ = [name for name, value in globals().items() if callable(value) and not name.startswith("_")]
