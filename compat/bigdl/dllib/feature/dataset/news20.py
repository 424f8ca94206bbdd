"""BigDL 2's name for `bigdl.dataset.news20`: the same module, so that setting a URL works."""

import sys

from bigdl.dataset import news20
from bigdl.dataset.news20 import *

sys.modules[__name__] = news20
