"""BigDL 2's name for `bigdl.util.tf_utils`."""

from bigdl.util.tf_utils import *
