"""Analytics Zoo's name for `bigdl.dllib.keras`."""

from bigdl.dllib.keras import *
from bigdl.dllib.keras import __path__
