"""The C library's operations, each described once: `_ops.power(y, x, power, scale, shift)`.

An op takes its outputs, inputs and scalars, and returns its first output. `op.new(inputs, scalars)` makes
that output too, in the shape that the inputs broadcast to. An op that draws also takes `generator=`.
"""

from bigdl_lite._ops.activations import *
from bigdl_lite._ops.arithmetic import *
from bigdl_lite._ops.comparisons import *
from bigdl_lite._ops.draws import *
from bigdl_lite._ops.entry import ENTRIES as ENTRIES
from bigdl_lite._ops.entry import Entry as Entry
from bigdl_lite._ops.indexing import *
from bigdl_lite._ops.losses import *
from bigdl_lite._ops.normalization import *
from bigdl_lite._ops.products import *
from bigdl_lite._ops.recurrent import *
from bigdl_lite._ops.reductions import *
from bigdl_lite._ops.updates import *
from bigdl_lite._ops.windows import *
