"""BigDL 2's name for `bigdl.optim.optimizer`."""

from bigdl.dllib.utils.log4Error import *
from bigdl.optim.optimizer import *
