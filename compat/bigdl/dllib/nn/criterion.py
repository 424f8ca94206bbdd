"""BigDL 2's name for `bigdl.nn.criterion`."""

from bigdl.nn.criterion import *
