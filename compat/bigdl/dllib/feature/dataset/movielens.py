"""BigDL 2's name for `bigdl.dataset.movielens`: the same module, so that setting a URL works."""

import sys

from bigdl.dataset import movielens
from bigdl.dataset.movielens import *

sys.modules[__name__] = movielens
