"""One step of training: the gradients of a batch, and then the update."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from bigdl_lite._core import Tensor
from bigdl_lite.nn import _inference, _interface
from bigdl_lite.nn._activity import Activity
from bigdl_lite.nn.criterion import Criterion
from bigdl_lite.nn.module import Module
from bigdl_lite.optim._guards import UndoOnError
from bigdl_lite.optim._health import Health
from bigdl_lite.optim.methods import OptimMethod
from bigdl_lite.optim.triggers import TrainingState


class Outcome(NamedTuple):
    loss: float
    size: int


@dataclass
class Objective:
    """What each step reads anew, so that a trigger may change it."""

    criterion: Criterion
    clips: dict[str, Callable[[Sequence[Tensor]], None]] = field(default_factory=dict)


def not_taken(fault: str, state: TrainingState) -> FloatingPointError:
    return FloatingPointError(
        f"{fault} at step {state.steps + 1} (epoch {state.epochs + 1}), which was not taken: "
        "look for NaN and huge values in the data, lower the learning rate, or clip the gradients"
    )


def require_finite(loss: float, state: TrainingState) -> None:
    if not math.isfinite(loss):
        raise not_taken(f"the loss is {'NaN' if math.isnan(loss) else 'infinite'}", state)


class Learner:
    """A model with its update rules. A step that fails leaves both as they were."""

    def __init__(self, model: Module, methods: dict[OptimMethod, list[Module]], objective: Objective) -> None:
        self.model, self.objective = model, objective
        places = {id(module): place for place, module in enumerate(_interface.walk(model))}
        self._groups = {
            method: method._trained_in(*sorted(modules, key=lambda module: places[id(module)]))
            for method, modules in methods.items()
        }
        self.trained = [each for group in self._groups.values() for each in group]
        self.gradients = [each.gradient for each in self.trained]
        self.undo_on_error, self._health = UndoOnError(model), Health(model)

    def step(self, features: Any, targets: Any, state: TrainingState, keeps_gradients: bool) -> float:
        """Gives the loss."""
        with self.undo_on_error:
            x, output, target = self.forward(features, targets, state)
            require_finite(loss := self.objective.criterion.forward(output, target), state)
            self.backward(x, self.objective.criterion.backward(output, target))
        self.update(keeps_gradients)
        return loss

    def forward(
        self, features: Any, targets: Any, state: TrainingState
    ) -> tuple[Activity, Activity, Activity]:
        """The input, the output and the target."""
        x = _interface.as_input(self.model, features)
        output = _interface.output_for(self.model, x)
        if spoiled := self._health.spoiled_statistic():
            raise not_taken(spoiled, state)
        return x, output, _inference.as_target(targets, output)

    def backward(self, x: Activity, grad_output: Activity, penalizes: bool = True) -> None:
        _interface.accumulate_gradients(self.model, x, grad_output, penalizes)
        for each in self.trained:
            each.take_sharers_gradients()

    def update(self, keeps_gradients: bool) -> None:
        for clip in self.objective.clips.values():
            clip(self.gradients)
        for method, group in self._groups.items():
            method._update([(each.value, each.gradient) for each in group], not keeps_gradients)
