"""The Keras style's models, as BigDL 0.13 has them: labels count from 1."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from bigdl._lite import lenient
from bigdl._lite.engine import to_sample_rdd
from bigdl._lite.helpers import to_list
from bigdl._lite.keras.base import KerasLayer, mark, named
from bigdl._lite.layers import Container, bare
from bigdl._lite.optimizers import LocalOptimizer, Optimizer
from bigdl._lite.paths import FilePath
from bigdl._lite.rules import Rule
from bigdl._lite.spark_names import is_on_spark
from bigdl._lite.wrapping import unwrap
from bigdl_lite import nn, optim

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["KerasModel", "Model", "Sequential"]

_Makers = dict[str, Callable[[], Any]]
_OPTIMIZERS: _Makers = {
    "adadelta": lambda: optim.Adadelta(0.95, 1e-8),
    "adagrad": lambda: optim.Adagrad(0.01),
    "adam": optim.Adam,
    "adamax": lambda: optim.Adamax(epsilon=1e-8),
    "rmsprop": lambda: optim.RMSprop(0.001, decayrate=0.9),
    "sgd": lambda: optim.SGD(0.01),
}
_LOSSES: _Makers = {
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
_METRICS: _Makers = {"accuracy": lenient.Top1Accuracy}


def _chosen(what: str, given: Any, makers: _Makers) -> Any:
    return named(what, given, makers)() if isinstance(given, str) else unwrap(given)


class KerasModel(KerasLayer, Container):
    """The base of Sequential and Model. One from a file runs and trains, but doesn't know its shapes."""

    _compiled: tuple[Rule, nn.Criterion, list[Any]] | None = None

    def compile(self, optimizer: Any, loss: Any, metrics: Any = None) -> None:
        """Choose the update rule, the criterion and the validation methods, each as an object or by name."""
        rule = _chosen("optimizer", optimizer, _OPTIMIZERS)
        self._compiled = (
            Rule(rule) if isinstance(rule, optim.OptimMethod) else rule,
            _chosen("loss", loss, _LOSSES),
            [_chosen("a metric", metric, _METRICS) for metric in to_list(metrics or [])],
        )

    def _choices(self, needs_metrics: bool) -> tuple[Rule, nn.Criterion, list[Any]]:
        if self._compiled is None or (needs_metrics and not self._compiled[2]):
            raise ValueError(f"call compile{', with metrics,' if needs_metrics else ''} first")
        return self._compiled

    def fit(
        self,
        x: Any,
        y: Any = None,
        batch_size: int = 32,
        nb_epoch: int = 10,
        validation_data: Any = None,
        distributed: bool = True,
    ) -> None:
        """Train for `nb_epoch` more epochs on an RDD of Samples, or here, with no Spark, on arrays."""
        rule, loss, metrics = self._choices(needs_metrics=validation_data is not None)
        served = rule.run.state.epochs if is_on_spark(x) else 0
        data, ends = x if is_on_spark(x) else (x, y), optim.MaxEpoch(served + nb_epoch)
        optimizer: Any = Optimizer.create(self, data, loss, ends, batch_size, rule)
        if validation_data is not None:
            held_out = validation_data if isinstance(optimizer, LocalOptimizer) else [validation_data]
            optimizer.set_validation(batch_size, *held_out, optim.EveryEpoch(), metrics)
        optimizer.optimize()

    def evaluate(self, x: Any, y: Any = None, batch_size: int = 32) -> Any:
        """An EvaluatedResult for each of the metrics."""
        metrics = self._choices(needs_metrics=True)[2]
        return self.value.evaluate(x if is_on_spark(x) else (x, y), batch_size, metrics)

    def predict(self, x: Any, distributed: Any = True) -> Any:
        """An RDD of outputs. As in BigDL, arrays give one too; `predict_local` gives an array."""
        return super().predict(x if is_on_spark(x) else to_sample_rdd(x, np.zeros(len(x))))

    @classmethod
    def load(cls, path: FilePath, bigdl_type: str = "float") -> KerasModel:
        """Open a Sequential or a Model that `save` wrote."""
        module = cls.loadModel(path).value
        if not isinstance(module, nn.Sequential | nn.Model):
            raise ValueError(f"{path} holds a {type(module).__name__}, not a Sequential or a Model")
        return (Sequential if isinstance(module, nn.Sequential) else Model)._around(module)


class Sequential(KerasModel):
    """Layers in a row. The first needs an `input_shape`."""

    def __init__(self, name: str | None = None, bigdl_type: str = "float") -> None:
        self._announce(self._family)
        self.value = mark(nn.Sequential(), "Sequential", name, None)

    def add(self, model: KerasLayer) -> Self:
        if not isinstance(model, KerasLayer):
            raise TypeError(f"a Keras-style Sequential holds Keras-style layers, not {model!r}")
        first = self.get_input_shape() if self.value.modules else model.get_input_shape()
        module, self._output_shape = model._placed(self.get_output_shape() if self.value.modules else first)
        mark(self.value.add(module), "Sequential", self.name(), first)
        return self


class Model(KerasModel):
    """The graph between input and output nodes, each given as one node or a list."""

    def __init__(self, input: Any, output: Any, name: str | None = None, bigdl_type: str = "float") -> None:
        self._announce(self._family)
        graph = nn.Model(unwrap(input), unwrap(output))
        self.value = mark(graph, "Model", name, bare([node.shape for node in to_list(input)]))
        self._output_shape = bare([node.shape for node in to_list(output)])
