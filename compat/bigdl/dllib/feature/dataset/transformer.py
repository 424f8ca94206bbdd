"""BigDL 2's name for `bigdl.dataset.transformer`."""

from bigdl.dataset.transformer import *
