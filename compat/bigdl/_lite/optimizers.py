"""BigDL's optimizers, for RDDs and for arrays."""

from __future__ import annotations

import math
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bigdl._lite import lenient, paths
from bigdl._lite.checkpoints import Checkpoints
from bigdl._lite.criteria import averaged_over
from bigdl._lite.engine import get_node_and_core_number
from bigdl._lite.layers import bare
from bigdl._lite.paths import FilePath
from bigdl._lite.rules import Rule
from bigdl._lite.spark_names import is_on_spark
from bigdl._lite.wrapping import JavaValue, unwrap, wrap
from bigdl_lite import Tensor, nn, optim
from bigdl_lite.nn import _interface
from bigdl_lite.optim import _checks, triggers
from bigdl_lite.optim._run import Run

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["BaseOptimizer", "DistriOptimizer", "LocalOptimizer", "Optimizer"]


def as_rule(given: Any) -> Rule:
    if not isinstance(given, Rule | optim.OptimMethod):
        raise TypeError(
            f"optim_method must be an update rule such as Adam(), or a dict of them, not {given!r}"
        )
    return given if isinstance(given, Rule) else Rule(given)


def _methods_or_accuracy(val_method: Any) -> Any:
    return lenient.Top1Accuracy() if val_method is None else unwrap(val_method)


class BaseOptimizer(JavaValue):
    """Methods that are not written here are those of the Optimizer in `value`."""

    _rules: Rule | dict[str, Rule]
    _checkpoint: tuple[optim.Trigger, Path, bool] | None = None
    _is_distributed = False  # in BigDL, whose conventions then differ

    def _set_up(
        self, model: Any, data: Any, criterion: Any, ends: Any, batch_size: int, rules: Any, cores: int | None
    ) -> None:
        rules = optim.SGD() if rules is None else unwrap(rules)
        if isinstance(rules, Mapping):
            self._rules = {name: as_rule(rule) for name, rule in rules.items()}
            methods: Any = {name: rule.method for name, rule in self._rules.items()}
        else:
            self._rules = as_rule(rules)
            methods = self._rules.method
        self._model: nn.Module = unwrap(model)
        self._criterion: nn.Criterion = unwrap(criterion)
        self.value = optim.Optimizer.create(
            self._model, data, self._criterion, unwrap(ends), batch_size, methods, cores
        )

    def _rules_by_name(self) -> dict[str, Rule]:
        return self._rules if isinstance(self._rules, dict) else {self._model.name(): self._rules}

    def _weights_of(self, rule: Rule) -> list[Tensor]:
        return [
            weight for module in self.value._methods[rule.method] for weight in _interface.weights_of(module)
        ]

    def set_model(self, model: Any) -> Self:
        self.value.set_model(unwrap(model))
        self._model = unwrap(model)
        return self

    def set_criterion(self, criterion: Any) -> Self:
        self.value.set_criterion(unwrap(criterion))
        self._criterion = unwrap(criterion)
        return self

    def set_checkpoint(
        self, checkpoint_trigger: Any, checkpoint_path: FilePath, isOverWrite: bool = True
    ) -> Self:
        """Write `model.N` and the update rules into this folder whenever the trigger is true."""
        trigger, folder = triggers._checked(unwrap(checkpoint_trigger)), Path(paths.local(checkpoint_path))
        _checks.make_writable("checkpoints", folder)
        self._checkpoint = trigger, folder.absolute(), bool(isOverWrite)
        return self

    def prepare_input(self) -> None:
        """Needs to do nothing: `optimize` reads the data."""

    def optimize(self) -> Any:
        """Train the model in place, and return it."""
        rules, listeners = self._rules_by_name(), []
        cores = self.value._cores or math.prod(get_node_and_core_number())
        self.value.set_criterion(averaged_over(cores, self._criterion))
        for rule in rules.values():
            rule.serve(self._weights_of(rule), self._is_distributed)
            rule.run = self.value._run
        if self._checkpoint:
            listeners.append(Checkpoints(*self._checkpoint, self._model, rules, self._is_distributed))
        self.value._more_listeners += listeners
        try:
            return wrap(self.value.optimize())
        finally:
            for listener in listeners:
                self.value._more_listeners.remove(listener)


class Optimizer(BaseOptimizer):
    """Trains on an RDD of Samples. Triggers count on from where the update rule's last run ended."""

    _is_distributed = True

    def __init__(
        self,
        model: Any,
        training_rdd: Any,
        criterion: Any,
        end_trigger: Any,
        batch_size: int,
        optim_method: Any = None,
        bigdl_type: str = "float",
    ) -> None:
        if not is_on_spark(training_rdd):
            raise TypeError(
                f"training_rdd must be an RDD of Samples, not {type(training_rdd).__name__}: "
                "for arrays, use Optimizer.create(model, (X, Y), ...)"
            )
        print("creating: createDistriOptimizer")
        self._set_up(model, training_rdd, criterion, end_trigger, batch_size, optim_method, None)

    def set_model(self, model: Any) -> Self:
        """Train this model from now on, and count its steps and epochs from 0."""
        super().set_model(model)
        self.value._run = Run()
        for rule in self._rules_by_name().values():
            rule.run = self.value._run
        return self

    def optimize(self) -> Any:
        """Train the model in place, and return it."""
        rule = next(iter(self._rules_by_name().values()))
        if rule.run is not self.value._run and rule.run.state.steps:
            self.value._run = rule.run_from_here()
        if (state := self.state).steps and self.value._ends(state):
            warnings.warn(
                f"optim_method has served {state.epochs} epochs ({state.steps} steps), which "
                "end_trigger counts too, so nothing will be trained: make a new rule, or end later",
                stacklevel=2,
            )
        return super().optimize()

    @staticmethod
    def create(
        model: Any,
        training_set: Any,
        criterion: Any,
        end_trigger: Any = None,
        batch_size: int = 32,
        optim_method: Any = None,
        cores: int | None = None,
        bigdl_type: str = "float",
    ) -> DistriOptimizer | LocalOptimizer:
        """For an RDD of Samples, or for the pair (X, Y). The defaults are one epoch and SGD()."""
        if is_on_spark(training_set):
            return DistriOptimizer(model, training_set, criterion, end_trigger, batch_size, optim_method)
        if not isinstance(training_set, tuple) or len(training_set) != 2:
            raise TypeError(
                f"training_set must be an RDD or the pair (X, Y), not {type(training_set).__name__}"
            )
        X, Y = training_set
        return LocalOptimizer(X, Y, model, criterion, end_trigger, batch_size, optim_method, cores)

    def set_validation(self, batch_size: int, val_rdd: Any, trigger: Any, val_method: Any = None) -> Self:
        self.value.set_validation(batch_size, val_rdd, unwrap(trigger), _methods_or_accuracy(val_method))
        return self

    def set_traindata(self, training_rdd: Any, batch_size: int) -> Self:
        self.value.set_traindata(training_rdd, batch_size)
        return self


class DistriOptimizer(Optimizer):
    """What `Optimizer.create` makes for an RDD."""


class LocalOptimizer(BaseOptimizer):
    """Trains on arrays, with no Spark. Triggers count from 0."""

    def __init__(
        self,
        X: Any,
        Y: Any,
        model: Any,
        criterion: Any,
        end_trigger: Any,
        batch_size: int,
        optim_method: Any = None,
        cores: int | None = None,
        bigdl_type: str = "float",
    ) -> None:
        self._announce()
        self._set_up(
            model, (bare(unwrap(X)), unwrap(Y)), criterion, end_trigger, batch_size, optim_method, cores
        )

    def set_validation(
        self, batch_size: int, X_val: Any, Y_val: Any, trigger: Any, val_method: Any = None
    ) -> Self:
        self.value.set_validation(
            batch_size, bare(unwrap(X_val)), unwrap(Y_val), unwrap(trigger), _methods_or_accuracy(val_method)
        )
        return self
