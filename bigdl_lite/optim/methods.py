"""The update rules. In the formulas, w is a parameter, g its gradient, and n the number of earlier steps."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterable

from bigdl_lite import _ops
from bigdl_lite._core import Op, Tensor
from bigdl_lite.nn import _arguments, _interface
from bigdl_lite.nn.module import Module
from bigdl_lite.optim.schedules import Default, LearningRateSchedule

__all__ = ["SGD", "Adagrad", "Adam", "OptimMethod"]

_ADAGRAD_EPSILON = 1e-10


class OptimMethod:
    """The base of the update rules. Each uses rate = learningrate / (1 + n * learningrate_decay).

    Give one to `Optimizer.create`, or call `step` in a loop of your own. It keeps a history for each
    parameter, and the number of steps taken in `steps`.
    """

    def __init__(self, learningrate: float, learningrate_decay: float) -> None:
        self.learningrate = _arguments.number("learningrate", learningrate, minimum=0)
        self.learningrate_decay = _arguments.number("learningrate_decay", learningrate_decay, minimum=0)
        self.clear_history()

    def step(self, model: Module) -> None:
        """Move the model's parameters, unless frozen, by their gradients, which it leaves as they are."""
        if not isinstance(model, Module):
            raise TypeError(f"step needs a model, not {type(model).__name__}")
        self._update(
            [(each.value, each.whole_gradient()) for each in _interface.trainable(model)],
            zero_gradients=False,
        )

    def clear_history(self) -> None:
        """Forget all steps taken."""
        self.steps = 0
        self._history: dict[Tensor, list[Tensor]] = {}  # by parameter

    def get_learning_rate(self) -> float:
        """The rate of the next step."""
        return self.learningrate / (1 + self.steps * self.learningrate_decay)

    def _history_names(self) -> tuple[str, ...]:
        """What it keeps for each parameter. Checkpoints hold these names."""
        raise NotImplementedError

    def _next_update(self) -> tuple[Op, tuple[float, ...]]:
        """The op of the next step, and its scalars."""
        raise NotImplementedError

    def _update(self, pairs: Iterable[tuple[Tensor, Tensor]], zero_gradients: bool) -> None:
        op, scalars = self._next_update()
        kept = len(self._history_names())
        for parameter, gradient in pairs:
            history = self._history.setdefault(parameter, [])
            while len(history) < kept:
                history.append(parameter.empty_instance().resize_as(parameter))
            tensors = (parameter, gradient, *history[:kept])
            op(*tensors, *tensors, *scalars, zero_gradients)
        self.steps += 1


class SGD(OptimMethod):
    """Gradient descent: w -= rate * d, where d = g + weightdecay * w.

    With momentum, v = momentum * v + (1 - dampening) * d takes the place of d, or d + momentum * v does if
    `nesterov`. v starts as the first d. As in BigDL, `dampening` defaults to the momentum, `nesterov` needs
    it to be 0, and `leaningrate_schedule` is spelt so.
    """

    def __init__(
        self,
        learningrate: float = 1e-3,
        learningrate_decay: float = 0.0,
        weightdecay: float = 0.0,
        momentum: float = 0.0,
        dampening: float | None = None,
        nesterov: bool = False,
        leaningrate_schedule: LearningRateSchedule | None = None,
        learningrates: None = None,
        weightdecays: None = None,
    ) -> None:
        super().__init__(learningrate, learningrate_decay)
        self.weightdecay = _arguments.number("weightdecay", weightdecay, minimum=0)
        self.momentum = _arguments.number("momentum", momentum, minimum=0)
        if dampening is None or dampening == sys.float_info.max:  # BigDL's DOUBLEMAX
            dampening = momentum
        self.dampening = _arguments.number("dampening", dampening)
        self.nesterov = bool(nesterov)
        self.leaningrate_schedule = Default() if leaningrate_schedule is None else leaningrate_schedule
        if self.nesterov and (self.momentum == 0 or self.dampening != 0):
            raise ValueError("nesterov needs a momentum, and dampening=0.0: it defaults to the momentum")
        if not isinstance(self.leaningrate_schedule, LearningRateSchedule):
            raise TypeError(f"expected a schedule such as Poly(0.5, 1000), but got {leaningrate_schedule!r}")
        if self.learningrate_decay and not isinstance(self.leaningrate_schedule, Default):
            raise ValueError("a schedule takes the place of learningrate_decay: give only one of them")
        if learningrates is not None or weightdecays is not None:
            raise NotImplementedError(
                "learningrates and weightdecays are not built; give layers their own optim_method instead"
            )

    def get_learning_rate(self) -> float:
        return super().get_learning_rate() * self.leaningrate_schedule.factor(self.steps)

    def _history_names(self) -> tuple[str, ...]:
        return ("velocity",) if self.momentum else ()

    def _next_update(self) -> tuple[Op, tuple[float, ...]]:
        rate = self.get_learning_rate()
        if not self.momentum:
            return _ops.sgd_update, (rate, self.weightdecay)
        share = 1 - self.dampening if self.steps else 1
        return _ops.momentum_update, (rate, self.weightdecay, self.momentum, share, self.nesterov)


class Adagrad(OptimMethod):
    """w -= rate * d / (sqrt(s) + 1e-10), where d = g + weightdecay * w, and s sums d ** 2 over all steps."""

    def __init__(
        self, learningrate: float = 1e-3, learningrate_decay: float = 0.0, weightdecay: float = 0.0
    ) -> None:
        super().__init__(learningrate, learningrate_decay)
        self.weightdecay = _arguments.number("weightdecay", weightdecay, minimum=0)

    def _history_names(self) -> tuple[str, ...]:
        return ("sum_of_squares",)

    def _next_update(self) -> tuple[Op, tuple[float, ...]]:
        return _ops.adagrad_update, (self.get_learning_rate(), self.weightdecay, _ADAGRAD_EPSILON)


class Adam(OptimMethod):
    """w -= rate * sqrt(1 - beta2 ** t) / (1 - beta1 ** t) * m / (sqrt(v) + epsilon), where t = n + 1.

    m and v are running means of g and g ** 2, which keep the shares `beta1` and `beta2` of their past.
    """

    def __init__(
        self,
        learningrate: float = 1e-3,
        learningrate_decay: float = 0.0,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
    ) -> None:
        super().__init__(learningrate, learningrate_decay)
        self.beta1 = _arguments.number("beta1", beta1, minimum=0, maximum=1)
        self.beta2 = _arguments.number("beta2", beta2, minimum=0, maximum=1)
        self.epsilon = _arguments.number("epsilon", epsilon, minimum=0)
        if 1 in (self.beta1, self.beta2):
            raise ValueError(f"beta1 and beta2 must be below 1, not {beta1} and {beta2}")

    def _history_names(self) -> tuple[str, ...]:
        return ("mean", "mean_square")

    def _next_update(self) -> tuple[Op, tuple[float, ...]]:
        beta1, beta2, t = self.beta1, self.beta2, self.steps + 1
        rate = self.get_learning_rate() * math.sqrt(1 - beta2**t) / (1 - beta1**t)
        return _ops.adam_update, (rate, beta1, 1 - beta1, beta2, 1 - beta2, self.epsilon)
