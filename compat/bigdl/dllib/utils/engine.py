"""BigDL 2's name for `bigdl.util.engine`."""

from bigdl.dllib.utils.log4Error import *
from bigdl.util.engine import *
