"""BigDL 2's name for `bigdl.models.lenet.utils`."""

from bigdl.dllib.utils.log4Error import *
from bigdl.models.lenet.utils import *
