"""Optimizers, update rules, schedules, triggers, validation methods, summaries and regularisers."""

import multiprocessing
import warnings

from bigdl._lite import generated as _generated
from bigdl._lite.optimizers import *
from bigdl._lite.rules import OptimMethod
from bigdl.dataset.dataset import *

globals().update(_generated.TRAINING | _generated.REGULARIZERS)
