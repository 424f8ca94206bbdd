"""BigDL 2's name for `bigdl.transform.vision.image`."""

from bigdl.transform.vision.image import *
