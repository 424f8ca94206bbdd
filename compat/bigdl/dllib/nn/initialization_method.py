"""BigDL 2's name for `bigdl.nn.initialization_method`."""

from bigdl.nn.initialization_method import *
