"""The Adam and the schedule that BigDL 2 added for its Keras style."""

from __future__ import annotations

from collections.abc import Sequence
from operator import attrgetter

from bigdl_lite import Tensor, optim
from bigdl_lite._core import Op
from bigdl_lite._engine import checks
from bigdl_lite._engine.declarations import declared, integer, number
from bigdl_lite.optim import _checks
from bigdl_lite.optim.methods import _adam_update
from bigdl_lite.optim.schedules import _Position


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

    # SGD's arguments under this constructor's names, so that a file gets their present values.
    lr = property(attrgetter("learningrate"))
    decay = property(attrgetter("learningrate_decay"))
    schedule = property(attrgetter("leaningrate_schedule"))
    weight_decay = property(attrgetter("weightdecay"))

    def _history_names(self) -> tuple[str, ...]:
        return ("mean", "mean_square")

    def _next_update(self) -> tuple[Op, tuple[float, ...]]:
        return _adam_update(self, self.beta_1, self.beta_2, self.epsilon)

    def _update(self, pairs: Sequence[tuple[Tensor, Tensor]], zero_gradients: bool) -> None:
        if self.weightdecay:
            for weight, gradient in pairs:
                gradient.add(self.weightdecay, weight)
        super()._update(pairs, zero_gradients)


@declared
class PolyEpochDecay(optim.LearningRateSchedule):
    """rate * (1 - e / max_epochs) ** power in epoch e, which counts from 1, and 0 from `max_epochs` on."""

    _KEY = "epochs"

    power: float = number(0)
    max_epochs: int = integer(1)

    def _scheduled_rate(self, at: _Position) -> float:
        left = 1 - (self._finished(at) + 1) / self.max_epochs
        return float(at.rate * left**self.power) if left > 0 else 0.0

    def _finished(self, at: _Position) -> float:
        return at.memory.get(self._KEY, [0])[0]

    def _end_epoch(self, at: _Position, figures: dict[str, float | None]) -> None:
        at.memory[self._KEY] = [self._finished(at) + 1, 0, 0, 0]  # SGD checks a file's as a Plateau's
