"""What BigDL 2's `compile` makes of a name."""

from collections.abc import Sequence
from typing import Any

from bigdl._lite.keras import criteria, metrics, objectives
from bigdl._lite.keras.base import named
from bigdl._lite.keras.training import OPTIMIZERS, Makers, chosen
from bigdl._lite.wrapping import JavaValue, wrap
from bigdl_lite import nn, optim

__all__ = ["to_bigdl_criterion", "to_bigdl_metric", "to_bigdl_metrics", "to_bigdl_optim_method"]

_LOSSES: Makers = {
    "binary_crossentropy": objectives.BinaryCrossEntropy,
    "categorical_crossentropy": objectives.CategoricalCrossEntropy,
    "hinge": objectives.Hinge,
    "poisson": objectives.Poisson,
    "rank_hinge": objectives.RankHinge,
    "sparse_categorical_crossentropy": objectives.SparseCategoricalCrossEntropy,
    "squared_hinge": objectives.SquaredHinge,
    **dict.fromkeys(("cosine", "cosine_proximity"), objectives.CosineProximity),
    **dict.fromkeys(("kld", "kullback_leibler_divergence"), objectives.KullbackLeiblerDivergence),
    **dict.fromkeys(("mae", "mean_absolute_error"), objectives.MeanAbsoluteError),
    **dict.fromkeys(("mape", "mean_absolute_percentage_error"), objectives.MeanAbsolutePercentageError),
    **dict.fromkeys(("mse", "mean_squared_error"), objectives.MeanSquaredError),
    **dict.fromkeys(("msle", "mean_squared_logarithmic_error"), objectives.MeanSquaredLogarithmicError),
}


def to_bigdl_optim_method(optimizer: str) -> Any:
    return wrap(named("optimizer", optimizer, OPTIMIZERS)())


def to_bigdl_criterion(criterion: str) -> Any:
    return named("loss", criterion, _LOSSES)()


def _accuracy_for(loss: Any) -> JavaValue:
    """The loss says what the labels are."""
    if isinstance(loss, criteria.SparseCategoricalCrossEntropy):
        return metrics.Accuracy(zero_based_label=loss.first == 0)
    if isinstance(loss, nn.CategoricalCrossEntropy):
        return metrics.CategoricalAccuracy()
    if isinstance(loss, nn.BCECriterion):
        return metrics.BinaryAccuracy()
    raise ValueError(f"'accuracy' needs a crossentropy loss, not {loss!r}: give a metric such as Accuracy()")


def to_bigdl_metric(metric: str, loss: Any) -> Any:
    makers: Makers = {
        **dict.fromkeys(("accuracy", "acc"), lambda: _accuracy_for(chosen("loss", loss, _LOSSES))),
        **dict.fromkeys(("top5accuracy", "top5acc"), metrics.Top5Accuracy),
        "auc": metrics.AUC,
        "loss": lambda: wrap(optim.Loss(chosen("loss", loss, _LOSSES))),
        "mae": metrics.MAE,
        "mse": metrics.MSE,
    }
    return named("a metric", metric, makers)()


def to_bigdl_metrics(metrics: Sequence[Any], loss: Any) -> list[Any]:
    return [to_bigdl_metric(each, loss) if isinstance(each, str) else each for each in metrics]
