"""Analytics Zoo's name for `bigdl.dllib.net`."""

from bigdl.dllib.net import *
from bigdl.dllib.net import __path__
