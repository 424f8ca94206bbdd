"""BigDL 2's Keras-style update rules."""

from bigdl._lite import rules_2x
from bigdl._lite.rules import OptimMethod
from bigdl._lite.wrapping import JavaValue
from bigdl_lite import optim

__all__ = ["Adam", "AdamWeightDecay", "PolyEpochDecay"]


class Adam(OptimMethod, wraps=rules_2x.ScheduledAdam):
    pass


class AdamWeightDecay(OptimMethod, wraps=optim.AdamWeightDecay):
    pass


class PolyEpochDecay(JavaValue, wraps=rules_2x.PolyEpochDecay):
    pass
