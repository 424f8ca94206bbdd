"""BigDL 2's name for `bigdl.dataset.base`."""

from bigdl.dataset.base import *
