"""All of `topology`."""

from bigdl.dllib.keras.engine.topology import *
