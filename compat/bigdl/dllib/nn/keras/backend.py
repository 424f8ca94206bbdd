"""BigDL 2's name for `bigdl.keras.backend`."""

from bigdl.keras.backend import *
