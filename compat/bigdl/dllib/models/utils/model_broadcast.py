"""BigDL 2's name for `bigdl.models.utils.model_broadcast`."""

from bigdl.models.utils.model_broadcast import *
