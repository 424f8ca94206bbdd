"""BigDL 2's name for `bigdl.nn.keras.topology`."""

from bigdl.nn.keras.topology import *
