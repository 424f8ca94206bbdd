"""Starting Spark, as BigDL 2 does. A star import also brings all of `utils.common`."""

import multiprocessing
import warnings

from bigdl._lite.contexts import *
from bigdl.dllib.utils.common import *
