"""Analytics Zoo's name for `bigdl.dllib.keras.autograd`."""

from bigdl.dllib.keras.autograd import *
