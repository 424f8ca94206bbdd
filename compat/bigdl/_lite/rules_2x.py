"""The update rules and the schedule that BigDL 2 added for its Keras style."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from bigdl_lite import Tensor, optim
from bigdl_lite._core import Op
from bigdl_lite._engine import checks
from bigdl_lite.optim import _checks
from bigdl_lite.optim.methods import _adam_update
from bigdl_lite.optim.schedules import _Position

_DECLINES: dict[str, Callable[[float], float]] = {
    "constant": lambda share: 1.0,
    "cosine": lambda share: (1 + math.cos(math.pi * share)) / 2,
    "linear": lambda share: 1 - share,
}


class ScheduledAdam(optim.SGD):
    """Adam at the rate of an SGD with this `decay` and `schedule`, on g + weight_decay * w."""

    def __init__(
        self,
        lr: float = 1e-3,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-8,
        decay: float = 0.0,
        schedule: optim.LearningRateSchedule | None = None,
        weight_decay: float = 0.0,
    ) -> None:
        super().__init__(lr, decay, weight_decay, leaningrate_schedule=schedule)
        self.beta_1, self.beta_2 = _checks.fraction("beta_1", beta_1), _checks.fraction("beta_2", beta_2)
        self.epsilon = checks.number("epsilon", epsilon, minimum=0)
        self.lr, self.decay, self.schedule, self.weight_decay = lr, decay, schedule, weight_decay

    def _history_names(self) -> tuple[str, ...]:
        return ("mean", "mean_square")

    def _next_update(self) -> tuple[Op, tuple[float, ...]]:
        return _adam_update(self, self.beta_1, self.beta_2, self.epsilon)

    def _update(self, pairs: Sequence[tuple[Tensor, Tensor]], zero_gradients: bool) -> None:
        for weight, gradient in pairs if self.weightdecay else ():
            gradient.add(self.weightdecay, weight)
        super()._update(pairs, zero_gradients)


class AdamWeightDecay(optim.Adam):
    """w -= rate * (m / (sqrt(v) + epsilon) + weight_decay * w), with Adam's m and v.

    Over a `total` of steps, a factor rises to 1 in the first `warmup_portion`, and then follows `schedule`.
    As in BigDL, the rate is `lr` times its square. Without a `total`, it is `lr`.
    """

    def __init__(
        self,
        lr: float = 1e-3,
        warmup_portion: float = -1.0,
        total: int = -1,
        schedule: str = "linear",
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-6,
        weight_decay: float = 0.01,
    ) -> None:
        super().__init__(lr, 0.0, beta1, beta2, epsilon)
        if str(schedule).lower() not in _DECLINES:
            raise ValueError(f"schedule must be one of {', '.join(_DECLINES)}, not {schedule!r}")
        self.lr, self.schedule = lr, schedule.lower()
        self.warmup_portion = checks.number("warmup_portion", warmup_portion, maximum=1)
        self.total = total if total == -1 else checks.integer("total", total, minimum=1)
        self.weight_decay = checks.number("weight_decay", weight_decay, minimum=0)

    def get_learning_rate(self) -> float:
        if self.total == -1:
            return self.learningrate
        share = min(self.steps / self.total, 1)
        factor = (
            share / self.warmup_portion if share < self.warmup_portion else _DECLINES[self.schedule](share)
        )
        return self.learningrate * factor**2

    def _next_update(self) -> tuple[Op, tuple[float, ...]]:
        op, (_, *scalars) = super()._next_update()
        return op, (self.get_learning_rate(), *scalars)

    def _update(self, pairs: Sequence[tuple[Tensor, Tensor]], zero_gradients: bool) -> None:
        for weight, _ in pairs if self.weight_decay else ():
            weight.mul(1 - self.get_learning_rate() * self.weight_decay)
        super()._update(pairs, zero_gradients)


class PolyEpochDecay(optim.LearningRateSchedule):
    """rate * (1 - e / max_epochs) ** power in epoch e, which counts from 1, and 0 from `max_epochs` on."""

    _KEY = "epochs"

    def __init__(self, power: float, max_epochs: int) -> None:
        self.power = checks.number("power", power, minimum=0)
        self.max_epochs = checks.integer("max_epochs", max_epochs, minimum=1)

    def _scheduled_rate(self, at: _Position) -> float:
        left = 1 - (self._finished(at) + 1) / self.max_epochs
        return float(at.rate * left**self.power) if left > 0 else 0.0

    def _finished(self, at: _Position) -> float:
        return at.memory.get(self._KEY, [0])[0]

    def _end_epoch(self, at: _Position, figures: dict[str, float | None]) -> None:
        at.memory[self._KEY] = [self._finished(at) + 1, 0, 0, 0]  # an SGD keeps fours
