"""BigDL 2's name for `bigdl.keras.converter`."""

from bigdl.keras.converter import *
