"""Regularisers by Keras's names."""

from bigdl._lite.generated import REGULARIZERS as _REGULARIZERS
from bigdl.dllib.optim.optimizer import *


def l1(l1: float = 0.01) -> object:
    return _REGULARIZERS["L1Regularizer"](l1)


def l2(l2: float = 0.01) -> object:
    return _REGULARIZERS["L2Regularizer"](l2)


def l1l2(l1: float = 0.01, l2: float = 0.01) -> object:
    return _REGULARIZERS["L1L2Regularizer"](l1, l2)
