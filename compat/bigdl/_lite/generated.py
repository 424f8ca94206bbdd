"""A wrapper for each class of bigdl_lite that BigDL has too, by name."""

from typing import Any

from bigdl._lite import lenient, paths
from bigdl._lite.criteria import Criterion
from bigdl._lite.layers import Container, Layer, Recurrent
from bigdl._lite.missing import all_unbuilt
from bigdl._lite.rules import OptimMethod
from bigdl._lite.wrapping import JavaValue, subclasses, wrappers
from bigdl_lite import nn, optim
from bigdl_lite.nn import unbuilt as unbuilt_layers
from bigdl_lite.optim import unbuilt as unbuilt_methods

_NOT_BIGDLS = nn.Cell, nn.TruncatedNormal, nn.GELU, nn.GroupNorm, nn.HardSwish, nn.SiLU
_LAYER, _OPTIMIZER = "bigdl.nn.layer", "bigdl.optim.optimizer"


class InitializationMethod(JavaValue):
    """The base of initialisers."""


class _Combination(JavaValue):
    def _create(self, bigdl_type: object = "float", **arguments: Any) -> Any:
        return self._wraps(arguments["first"], *arguments["other"])


class _Summary(JavaValue):
    def _create(self, bigdl_type: object = "float", **arguments: Any) -> Any:
        return self._wraps(paths.local(arguments["log_dir"]), arguments["app_name"])


LAYERS = {
    **wrappers(subclasses(nn, nn.Recurrent), Recurrent, _LAYER),
    **wrappers(subclasses(nn, nn.Container), Container, _LAYER),
    **wrappers([kind for kind in subclasses(nn, nn.Module) if kind not in _NOT_BIGDLS], Layer, _LAYER),
    **all_unbuilt(" ".join(unbuilt_layers.__all__)),
}
CRITERIA = wrappers(
    [*subclasses(nn, nn.Criterion), lenient.MarginRankingCriterion], Criterion, "bigdl.nn.criterion"
)
INITIALIZERS = wrappers(
    subclasses(nn, nn.InitializationMethod), InitializationMethod, "bigdl.nn.initialization_method"
)
REGULARIZERS = wrappers([nn.L1L2Regularizer, nn.L1Regularizer, nn.L2Regularizer], JavaValue, _OPTIMIZER)

_TRIGGERS = optim.EveryEpoch, optim.MaxEpoch, optim.MaxIteration, optim.MaxScore, optim.MinLoss
_MEASURES = optim.HitRatio, optim.Loss, optim.MAE, optim.MeanAveragePrecision, optim.NDCG
# BigDL has AdamWeightDecay only in its Keras style.
_RULES = [kind for kind in subclasses(optim, optim.OptimMethod) if kind is not optim.AdamWeightDecay]
TRAINING = {
    **wrappers(_RULES, OptimMethod, _OPTIMIZER),
    **wrappers(subclasses(optim, optim.LearningRateSchedule), JavaValue, _OPTIMIZER),
    **wrappers([*_TRIGGERS, lenient.SeveralIteration], JavaValue, _OPTIMIZER),
    **wrappers([optim.TriggerAnd, optim.TriggerOr], _Combination, _OPTIMIZER),
    **wrappers([*_MEASURES, lenient.Top1Accuracy, lenient.Top5Accuracy], JavaValue, _OPTIMIZER),
    **wrappers([optim.TrainSummary, optim.ValidationSummary], _Summary, _OPTIMIZER),
    **all_unbuilt(" ".join(unbuilt_methods.__all__)),
    "ActivityRegularization": LAYERS["ActivityRegularization"],
}
