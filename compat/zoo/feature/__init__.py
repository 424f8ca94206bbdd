"""Analytics Zoo's name for `bigdl.dllib.feature`."""

from bigdl.dllib.feature import *
from bigdl.dllib.feature import __path__
