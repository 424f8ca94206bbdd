"""BigDL's optimizers, for RDDs and for arrays."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bigdl._lite import lenient, paths
from bigdl._lite.checkpoints import Checkpoints
from bigdl._lite.cores import averaged_over, core_count, measured_over
from bigdl._lite.layers import IN_TRAINING, bare
from bigdl._lite.paths import FilePath
from bigdl._lite.rules import Rule
from bigdl._lite.spark_names import is_on_spark
from bigdl._lite.wrapping import JavaValue, unwrap, wrap
from bigdl_lite import Tensor, _engine, nn, optim
from bigdl_lite.nn.losses.summed import checked_criterion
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


class BaseOptimizer(JavaValue):
    """Methods that are not written here are those of the Optimizer in `value`."""

    _rules: Rule | dict[str, Rule]
    _checkpoint: tuple[optim.Trigger, Path, bool] | None = None
    _listener: Checkpoints | None = None
    _averaged: tuple[object, ...] = ()  # what the criterion in `value` was made from
    _is_running = False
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
            weight for module in self.value._methods[rule.method] for weight in _engine.weights_of(module)
        ]

    def _parts(self) -> int:
        """How many parts BigDL would cut a batch into."""
        return int(min(self.value._cores or core_count(), self.value._batch_size))

    def _measures(self, val_method: Any) -> Any:
        methods = lenient.Top1Accuracy() if val_method is None else unwrap(val_method)
        return measured_over(self.value._cores or core_count(), methods)

    def _average_over_cores(self) -> None:
        """A criterion may have gained terms since it was set."""
        parts = self._parts()
        self.value._objective.penalty_scale = 1 / parts
        averaged = averaged_over(parts, self._criterion)
        if self._averaged != (source := (parts, self._criterion, repr(averaged))):
            self.value.set_criterion(averaged)
            self._averaged = source

    def _renew_checkpoints(self) -> None:
        """Each run has a listener of its own, and so has each `set_checkpoint` within one."""
        if self._listener:
            self.value._more_listeners.remove(self._listener)
            self._listener = None
        if self._checkpoint and self._is_running:
            rules = self._rules_by_name()
            self._listener = Checkpoints(*self._checkpoint, self._model, rules, self._is_distributed)
            self.value._more_listeners.append(self._listener)

    def set_model(self, model: Any) -> Self:
        if self._is_running:
            raise RuntimeError("a run cannot change its model: end it, and then call set_model and optimize")
        self.value.set_model(unwrap(model))
        self._model = unwrap(model)
        return self

    def set_criterion(self, criterion: Any) -> Self:
        self._criterion = checked_criterion(unwrap(criterion))
        self._average_over_cores()
        return self

    def set_checkpoint(
        self, checkpoint_trigger: Any, checkpoint_path: FilePath, isOverWrite: bool = True
    ) -> Self:
        """Write `model.N` and the update rules into this folder whenever the trigger is true."""
        trigger, folder = triggers._checked(unwrap(checkpoint_trigger)), Path(paths.local(checkpoint_path))
        _checks.make_writable("checkpoints", folder)
        self._checkpoint = trigger, folder.absolute(), bool(isOverWrite)
        self._renew_checkpoints()
        return self

    def prepare_input(self) -> None:
        """Needs to do nothing: `optimize` reads the data."""

    def optimize(self) -> Any:
        """Train the model in place, and return it."""
        self._average_over_cores()
        for rule in self._rules_by_name().values():
            rule.serve(self._weights_of(rule), self._is_distributed)
            rule.run = self.value._run
        IN_TRAINING.append(self._model)
        self._is_running = True
        try:
            self._renew_checkpoints()
            return wrap(self.value.optimize())
        finally:
            self._is_running = False
            self._renew_checkpoints()
            del IN_TRAINING[list(map(id, IN_TRAINING)).index(id(self._model))]  # `remove` compares by value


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
        self._require_rules_for_all()
        rule = next(iter(self._rules_by_name().values()))
        if rule.run is not self.value._run and rule.run.state.steps:
            run = rule.run_from_here()
            if self.value._ends(run.state):
                raise ValueError(
                    f"optim_method has served {run.state.epochs} epochs ({run.state.steps} steps), which "
                    "end_trigger counts too, so nothing would be trained: "
                    "make a new rule, or end later with set_end_when"
                )
            self.value._run = run
        return super().optimize()

    def _require_rules_for_all(self) -> None:
        if not isinstance(self._rules, dict):
            return
        served = {weight for rule in self._rules.values() for weight in self._weights_of(rule)}
        for module in _engine.walk(self._model):
            if any(each.scale and each.value not in served for each in _engine.parameters_of([module])):
                raise ValueError(
                    f"optim_method has no rule for {_engine.label(module)}: "
                    "name it or a container of it there, or freeze it"
                )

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
        self.value.set_validation(batch_size, val_rdd, unwrap(trigger), self._measures(val_method))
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
            batch_size, bare(unwrap(X_val)), unwrap(Y_val), unwrap(trigger), self._measures(val_method)
        )
        return self
