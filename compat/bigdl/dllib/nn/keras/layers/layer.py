"""BigDL 2's name for `bigdl.nn.keras.layer`."""

from bigdl.nn.keras.layer import *
