"""BigDL 2's Keras-style losses."""

from typing import Any, ClassVar

from bigdl._lite.criteria import Criterion
from bigdl._lite.keras import criteria, functions
from bigdl._lite.keras.custom import CustomLoss
from bigdl._lite.keras.variables import Variable
from bigdl._lite.precision import widened_criterion
from bigdl._lite.wrapping import unwrap
from bigdl_lite import nn

__all__ = [
    "MAE",
    "MAPE",
    "MSE",
    "MSLE",
    "BinaryCrossEntropy",
    "CategoricalCrossEntropy",
    "CosineProximity",
    "Hinge",
    "KullbackLeiblerDivergence",
    "LossFunction",
    "MeanAbsoluteError",
    "MeanAbsolutePercentageError",
    "MeanSquaredError",
    "MeanSquaredLogarithmicError",
    "Poisson",
    "RankHinge",
    "SparseCategoricalCrossEntropy",
    "SquaredHinge",
    "mae",
    "mape",
    "mse",
    "msle",
]


class LossFunction(Criterion):
    """The base of Keras-style losses."""

    _plain: ClassVar[type[nn.Criterion]]

    def __init__(self, bigdl_type: str = "float") -> None:
        self._hold(bigdl_type, self._plain())

    def _hold(self, bigdl_type: str, criterion: nn.Criterion) -> None:
        self._announce("ZooKeras")
        self.value = widened_criterion(criterion, bigdl_type)


class SparseCategoricalCrossEntropy(LossFunction):
    """For probabilities, or their logarithms, and labels that count from 0 or else from 1."""

    def __init__(
        self,
        log_prob_as_input: bool = False,
        zero_based_label: bool = True,
        weights: Any = None,
        size_average: bool = True,
        padding_value: int = -1,
        bigdl_type: str = "float",
    ) -> None:
        loss = nn.ClassNLLCriterion(unwrap(weights), size_average, log_prob_as_input)
        self._hold(
            bigdl_type,
            criteria.SparseCategoricalCrossEntropy(loss, 0 if zero_based_label else 1, padding_value),
        )


class BinaryCrossEntropy(LossFunction):
    def __init__(self, weights: Any = None, size_average: bool = True, bigdl_type: str = "float") -> None:
        self._hold(bigdl_type, nn.BCECriterion(unwrap(weights), size_average))


class MeanAbsoluteError(LossFunction):
    def __init__(self, size_average: bool = True, bigdl_type: str = "float") -> None:
        self._hold(bigdl_type, criteria.MeanAbsoluteError(size_average))


class MeanSquaredError(LossFunction):
    """As in BigDL, it is a mean whatever `size_average` says."""

    def __init__(self, size_average: bool = True, bigdl_type: str = "float") -> None:
        self._hold(bigdl_type, nn.MSECriterion())


class Hinge(LossFunction):
    def __init__(self, margin: float = 1.0, size_average: bool = True, bigdl_type: str = "float") -> None:
        self._hold(bigdl_type, nn.MarginCriterion(margin, size_average))


class SquaredHinge(LossFunction):
    def __init__(self, margin: float = 1.0, size_average: bool = False, bigdl_type: str = "float") -> None:
        self._hold(bigdl_type, nn.MarginCriterion(margin, size_average, squared=True))


class RankHinge(LossFunction):
    """The mean of max(0, margin + second - first), for a pair of scores a sample. It reads no target."""

    def __init__(self, margin: float = 1.0, bigdl_type: str = "float") -> None:
        def shortfall(_: Variable, scores: Variable) -> Variable:
            return functions.maximum(scores.index_select(1, 1) - scores.index_select(1, 0) + margin, 0)

        self._hold(bigdl_type, CustomLoss(shortfall, (2, 1)).value)


class CategoricalCrossEntropy(LossFunction):
    _plain = criteria.CategoricalCrossEntropy


class CosineProximity(LossFunction):
    _plain = nn.CosineProximityCriterion


class KullbackLeiblerDivergence(LossFunction):
    _plain = nn.KullbackLeiblerDivergenceCriterion


class MeanAbsolutePercentageError(LossFunction):
    _plain = nn.MeanAbsolutePercentageCriterion


class MeanSquaredLogarithmicError(LossFunction):
    _plain = nn.MeanSquaredLogarithmicCriterion


class Poisson(LossFunction):
    _plain = nn.PoissonCriterion


mae = MAE = MeanAbsoluteError
mape = MAPE = MeanAbsolutePercentageError
mse = MSE = MeanSquaredError
msle = MSLE = MeanSquaredLogarithmicError
