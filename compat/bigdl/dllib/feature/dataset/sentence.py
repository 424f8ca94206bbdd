"""BigDL 2's name for `bigdl.dataset.sentence`."""

from bigdl.dataset.sentence import *
