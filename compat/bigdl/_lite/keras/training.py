"""Training and evaluating a Keras-style model, as far as BigDL 0.13 and 2.x agree. Arrays need no Spark."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from bigdl._lite import paths
from bigdl._lite.keras.base import named
from bigdl._lite.keras.custom import CustomLoss
from bigdl._lite.keras.data import labelled
from bigdl._lite.keras.models import KerasNet
from bigdl._lite.keras.objectives import LossFunction
from bigdl._lite.layers import Layer, bare
from bigdl._lite.optimizers import Optimizer, as_rule
from bigdl._lite.paths import FilePath
from bigdl._lite.precision import widened_criterion
from bigdl._lite.rules import Rule
from bigdl._lite.spark_names import is_on_spark
from bigdl._lite.wrapping import unwrap
from bigdl_lite import _engine, _inference, nn, optim
from bigdl_lite._engine import checks
from bigdl_lite.nn.losses.summed import checked_criterion

Makers = Mapping[str, Callable[[], Any]]

OPTIMIZERS: Makers = {
    "adadelta": lambda: optim.Adadelta(0.95, 1e-8),
    "adagrad": lambda: optim.Adagrad(0.01),
    "adam": optim.Adam,
    "adamax": lambda: optim.Adamax(epsilon=1e-8),
    "rmsprop": lambda: optim.RMSprop(0.001, decayrate=0.9),
    "sgd": lambda: optim.SGD(0.01),
}


def chosen(what: str, given: Any, makers: Makers) -> Any:
    return unwrap(named(what, given, makers)() if isinstance(given, str) else given)


class Compiled(NamedTuple):
    rule: Rule
    loss: nn.Criterion
    metrics: list[optim.ValidationMethod]


class _Fitting(Optimizer):
    """Counts on from the rule's last run, on arrays too."""

    def __init__(self, model: KerasNet, data: Any, compiled: Compiled, epochs: int, batch_size: int) -> None:
        ends = optim.MaxEpoch(compiled.rule.run.state.epochs + checks.integer("nb_epoch", epochs, minimum=0))
        self._set_up(model, data, compiled.loss, ends, batch_size, compiled.rule, None)


class Trainable(KerasNet):
    """A model that can be compiled and fitted. Its settings hold for every later `fit`."""

    _compiled: Compiled | None = None
    _summaries: tuple[optim.TrainSummary, optim.ValidationSummary] | None = None
    _checkpoints: tuple[str, bool] | None = None
    _clip_range: tuple[float, float] | None = None
    _clip_norm: float | None = None

    def _compile(self, optimizer: Any, loss: nn.Criterion, metrics: list[Any]) -> None:
        rule = as_rule(chosen("optimizer", optimizer, OPTIMIZERS))
        metrics = metrics and _inference.checked_methods(metrics)
        if self._compiled and not rule.run.state.steps:  # so that logs and checkpoints count on
            rule.run = self._compiled.rule.run
        self._compiled = Compiled(rule, loss, metrics)

    def _criterion(self, loss: Any, make: Callable[[Any, Any], Any]) -> nn.Criterion:
        """`make` takes a loss as given, and its output's shape. The losses of several outputs add up."""
        shapes = self.get_output_shape() if self._origin() else None
        takes_tables = isinstance(unwrap(loss), nn.Criterion) and not isinstance(
            loss, LossFunction | CustomLoss
        )
        if isinstance(shapes, list) and not takes_tables:
            losses = list(loss) if isinstance(loss, list | tuple) else [loss] * len(shapes)
            if len(losses) != len(shapes):
                raise ValueError(f"the model has {len(shapes)} outputs, but there are {len(losses)} losses")
            total = nn.ParallelCriterion()
            for each, shape in zip(losses, shapes, strict=True):
                total.add(_engine.private_copy(make(each, shape)))
            return widened_criterion(total, self.value.dtype)
        return widened_criterion(checked_criterion(make(bare(loss), shapes)), self.value.dtype)

    def _require_compiled(self, needs_metrics: bool) -> Compiled:
        if self._compiled is None or (needs_metrics and not self._compiled.metrics):
            raise ValueError(f"call compile{', with metrics,' if self._compiled else ''} first")
        return self._compiled

    def set_tensorboard(self, log_dir: FilePath, app_name: str) -> None:
        """Log into `log_dir/app_name`."""
        place = paths.local(log_dir), app_name
        self._summaries = optim.TrainSummary(*place), optim.ValidationSummary(*place)

    def _read_scalars(self, place: int, tag: str) -> Any:
        if self._summaries is None:
            raise ValueError("there is no summary: call set_tensorboard before fit")
        return [[int(step), *rest] for step, *rest in self._summaries[place].read_scalar(tag)]

    def get_train_summary(self, tag: Any = None) -> Any:
        """[step, value, time] for each step."""
        if tag not in (tags := ("Loss", "LearningRate", "Throughput")):
            raise ValueError(f"tag must be one of {', '.join(tags)}, not {tag!r}")
        return self._read_scalars(0, tag)

    def get_validation_summary(self, tag: Any = None) -> Any:
        """[step, value, time] for each validation, by a metric's name such as "Top1Accuracy"."""
        return self._read_scalars(1, tag)

    def set_checkpoint(self, path: FilePath, over_write: bool = True) -> None:
        """Write the model and its update rule into this folder after each epoch."""
        self._checkpoints = paths.local(path), over_write

    def set_constant_gradient_clipping(self, min: float, max: float) -> None:
        self._clip_range = checks.number("min", min), checks.number("max", max, minimum=min)

    def set_gradient_clipping_by_l2_norm(self, clip_norm: float) -> None:
        self._clip_norm = checks.number("clip_norm", clip_norm, minimum=0)

    def clear_gradient_clipping(self) -> None:
        self._clip_range = self._clip_norm = None

    def _held_out(self, data: Any, given: Any, *columns: Any) -> Any:
        """`validation_data`, in the form of the training data."""
        if given is None:
            return None
        if is_on_spark(data) != is_on_spark(given) or not (is_on_spark(given) or len(given) == 2):
            raise ValueError("validation_data must be the pair (x, y) for arrays, and on Spark as x is")
        return labelled(given, None, *columns) if is_on_spark(given) else labelled(*given)

    def _fit(self, data: Any, held_out: Any, batch_size: int, nb_epoch: int, distributed: bool) -> None:
        compiled = self._require_compiled(needs_metrics=held_out is not None)
        if self._is_placed and self._holds_statistics and not self.trainable:
            raise ValueError(  # as a GAN's discriminator is, where Keras goes by the time of `compile`
                f"{self.name()} has trainable=False, which counts at once, so nothing would be trained: "
                "set trainable=True before its own fit, and False before that of the model around it"
            )
        optimizer = _Fitting(self, data, compiled, nb_epoch, batch_size)
        optimizer._is_distributed = distributed
        if held_out is not None:
            parts = [held_out] if is_on_spark(held_out) else held_out
            methods = optimizer._measures(compiled.metrics)
            optimizer.value.set_validation(batch_size, *parts, optim.EveryEpoch(), methods)
        if self._summaries:
            optimizer.set_train_summary(self._summaries[0]).set_val_summary(self._summaries[1])
        if self._checkpoints:
            optimizer.set_checkpoint(optim.EveryEpoch(), *self._checkpoints)
        if self._clip_range:
            optimizer.set_gradclip_const(*self._clip_range)
        if self._clip_norm is not None:
            optimizer.set_gradclip_l2norm(self._clip_norm)
        if nb_epoch:
            optimizer.optimize()

    def _evaluate(self, data: Any, batch_size: int) -> list[optim.EvaluatedResult]:
        return list(
            Layer.evaluate(self, data, batch_size, self._require_compiled(needs_metrics=True).metrics)
        )
