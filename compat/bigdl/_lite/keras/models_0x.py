"""Keras-style models as BigDL 0.13 has them: labels count from 1."""

from __future__ import annotations

from typing import Any, ClassVar

from bigdl._lite import lenient
from bigdl._lite.keras.base import listed
from bigdl._lite.keras.data import labelled, predicted
from bigdl._lite.keras.models import Graph, KerasNet, Stack
from bigdl._lite.keras.training import Makers, Trainable, chosen
from bigdl._lite.wrapping import KERAS_WRAPPERS
from bigdl_lite import _engine, nn

__all__ = ["KerasModel", "Model", "Sequential"]

LOSSES: Makers = {
    "binary_crossentropy": nn.BCECriterion,
    "categorical_crossentropy": nn.CategoricalCrossEntropy,
    "hinge": nn.MarginCriterion,
    "poisson": nn.PoissonCriterion,
    "sparse_categorical_crossentropy": lambda: nn.ClassNLLCriterion(logProbAsInput=False),
    "squared_hinge": lambda: nn.MarginCriterion(squared=True),
    **dict.fromkeys(("cosine", "cosine_proximity"), nn.CosineProximityCriterion),
    **dict.fromkeys(("kld", "kullback_leibler_divergence"), nn.KullbackLeiblerDivergenceCriterion),
    **dict.fromkeys(("mae", "mean_absolute_error"), nn.AbsCriterion),
    **dict.fromkeys(("mape", "mean_absolute_percentage_error"), nn.MeanAbsolutePercentageCriterion),
    **dict.fromkeys(("mse", "mean_squared_error"), nn.MSECriterion),
    **dict.fromkeys(("msle", "mean_squared_logarithmic_error"), nn.MeanSquaredLogarithmicCriterion),
}
_METRICS: Makers = {"accuracy": lenient.Top1Accuracy}


class KerasModel(Trainable):
    """The base of Sequential and Model."""

    _kinds: ClassVar[dict[type, type[KerasNet]]] = {}
    _kind = _engine.OLD_KERAS_MODEL

    def compile(self, optimizer: Any, loss: Any, metrics: Any = None) -> None:
        """Choose the update rule, the criterion and the validation methods, each as an object or by name."""
        criterion = self._criterion(loss, lambda given, _: chosen("loss", given, LOSSES))
        self._compile(
            optimizer, criterion, [chosen("a metric", each, _METRICS) for each in listed(metrics or [])]
        )

    def fit(
        self,
        x: Any,
        y: Any = None,
        batch_size: int = 32,
        nb_epoch: int = 10,
        validation_data: Any = None,
        distributed: bool = True,
    ) -> None:
        """Train for `nb_epoch` more epochs."""
        data = labelled(x, y)
        self._fit(data, self._held_out(data, validation_data), batch_size, nb_epoch, distributed)

    def evaluate(self, x: Any = None, y: Any = None, batch_size: int = 32) -> Any:  # type: ignore[override]
        """An EvaluatedResult for each of the metrics. Without data, switch to evaluation mode."""
        return self.set_evaluate_status() if x is None else self._evaluate(labelled(x, y), batch_size)

    def predict(self, x: Any, distributed: Any = True) -> Any:
        """An RDD of outputs. As in BigDL, arrays always give one too; `predict_local` gives an array."""
        outputs = predicted(self, x, distributed=True)
        self._leave_evaluating()
        return outputs


class Sequential(Stack, KerasModel):
    """Layers in a row. The first needs an `input_shape`."""

    __module__ = "bigdl.nn.keras.topology"


class Model(Graph, KerasModel):
    """The graph between input and output nodes, each given as one node or a list."""

    __module__ = "bigdl.nn.keras.topology"


KerasModel._kinds.update({nn.Sequential: Sequential, nn.Model: Model})
KERAS_WRAPPERS[_engine.OLD_KERAS_MODEL] = KerasModel
