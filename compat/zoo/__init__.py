"""Analytics Zoo's names for what became `bigdl.dllib`. Its packages find their modules in those folders."""

from bigdl.version import __version__
from zoo.common.nncontext import *
