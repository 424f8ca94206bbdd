"""Analytics Zoo's name for `bigdl.dllib.nnframes`."""

from bigdl.dllib.nnframes import *
from bigdl.dllib.nnframes import __path__
