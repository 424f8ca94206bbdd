"""BigDL 2's name for `bigdl.dataset.dataset`."""

from bigdl.dataset.dataset import *
