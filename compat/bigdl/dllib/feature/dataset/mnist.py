"""BigDL 2's name for `bigdl.dataset.mnist`: the same module, so that setting a URL works."""

import sys

from bigdl.dataset import mnist
from bigdl.dataset.mnist import *

sys.modules[__name__] = mnist
