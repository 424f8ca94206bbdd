"""Update rules, triggers, validation and the training loop, under the names of BigDL's Python API."""

from typing import TYPE_CHECKING

from bigdl_lite.nn import regularizers
from bigdl_lite.nn.penalties import ActivityRegularization as ActivityRegularization
from bigdl_lite.nn.regularizers import *
from bigdl_lite.optim import (
    checkpoints,
    lbfgs,
    methods,
    optimizer,
    ranking,
    schedules,
    summaries,
    triggers,
    unbuilt,
    validation,
)
from bigdl_lite.optim.checkpoints import *
from bigdl_lite.optim.lbfgs import *
from bigdl_lite.optim.methods import *
from bigdl_lite.optim.optimizer import *
from bigdl_lite.optim.ranking import *
from bigdl_lite.optim.schedules import *
from bigdl_lite.optim.summaries import *
from bigdl_lite.optim.triggers import *
from bigdl_lite.optim.unbuilt import *
from bigdl_lite.optim.validation import *

if not TYPE_CHECKING:  # mypy would take a computed list for empty; it follows the imports above
    __all__ = ["ActivityRegularization"]  # a layer, which BigDL has in both modules
    __all__ += checkpoints.__all__
    __all__ += lbfgs.__all__
    __all__ += methods.__all__
    __all__ += optimizer.__all__
    __all__ += ranking.__all__
    __all__ += regularizers.__all__
    __all__ += schedules.__all__
    __all__ += summaries.__all__
    __all__ += triggers.__all__
    __all__ += unbuilt.__all__
    __all__ += validation.__all__
