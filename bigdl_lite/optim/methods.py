"""The update rules. In the formulas, w is a parameter, g its gradient, and n the number of earlier steps."""

from __future__ import annotations

import math
import sys
import warnings
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bigdl_lite import _engine, _ops
from bigdl_lite._core import Op, Tensor, require_unmasked
from bigdl_lite._engine import checks
from bigdl_lite.nn.module import Module
from bigdl_lite.optim import _checks, schedules
from bigdl_lite.optim.schedules import Default, LearningRateSchedule, SequentialSchedule

__all__ = ["SGD", "Adadelta", "Adagrad", "Adam", "Adamax", "Ftrl", "OptimMethod", "ParallelAdam", "RMSprop"]

_ADAGRAD_EPSILON = 1e-10
_UNSET = (None, sys.float_info.max)  # BigDL's DOUBLEMAX


class OptimMethod:
    """The base of the update rules. Each uses rate = learningrate / (1 + n * learningrate_decay).

    Give one to `Optimizer.create`, or call `step` in a loop of your own. It keeps a history for each
    parameter, and the number of steps taken in `steps`.
    """

    def __init__(self, learningrate: float, learningrate_decay: float) -> None:
        self.learningrate = checks.number("learningrate", learningrate, minimum=0)
        self.learningrate_decay = checks.number("learningrate_decay", learningrate_decay, minimum=0)
        self.clear_history()

    def step(self, model: Module) -> None:
        """Move the model's parameters, unless frozen, by their gradients, which it leaves as they are."""
        pairs = [(each.value, each.whole_gradient()) for each in self._trained_in(_checked_model(model))]
        self._update(pairs, zero_gradients=False)

    def clear_history(self) -> None:
        """Forget all steps taken."""
        self.steps = 0
        self._history: dict[Tensor, list[Tensor]] = {}  # by parameter
        # What belongs to no one parameter. Checkpoints hold these too.
        self._numbers: dict[str, list[float]] = {}
        self._vectors: list[Tensor] = []

    def get_learning_rate(self) -> float:
        """The rate of the next step."""
        return self.learningrate / (1 + self.steps * self.learningrate_decay)

    def _history_names(self) -> tuple[str, ...]:
        """What it keeps for each parameter. Checkpoints hold these names."""
        raise NotImplementedError

    def _next_update(self) -> tuple[Op, tuple[float, ...]]:
        """The op of the next step, and its scalars."""
        raise NotImplementedError

    def _trained_in(self, *modules: Module) -> list[_engine.Trained]:
        """What it will update. It refuses now any modules that it could not."""
        return _engine.trainable(*modules)

    def _can_keep(self, numbers: dict[str, list[float]], vectors: list[Tensor], weight_count: int) -> bool:
        """Whether these could be its own, beside a history of this many weights."""
        return not numbers and not vectors

    def _new_history(self, parameter: Tensor, place: int) -> Tensor:
        return parameter.empty_instance().resize_as(parameter)

    def _further_inputs(self, parameter: Tensor) -> Sequence[Tensor]:
        return ()

    def _update(self, pairs: Sequence[tuple[Tensor, Tensor]], zero_gradients: bool) -> None:
        op, scalars = self._next_update()
        kept = len(self._history_names())
        for parameter, gradient in pairs:
            history = self._history.setdefault(parameter, [])
            while len(history) < kept:
                history.append(self._new_history(parameter, len(history)))
            tensors = (parameter, gradient, *history[:kept])
            op(*tensors, *tensors, *self._further_inputs(parameter), *scalars, zero_gradients)
        self.steps += 1


def _checked_model(model: object) -> Module:
    if not isinstance(model, Module):
        raise TypeError(f"step needs a model, not {type(model).__name__}")
    return model


def _one_a_weight(name: str, values: ArrayLike | None) -> NDArray[np.float64] | None:
    if values is None:
        return None
    require_unmasked(values)
    try:
        flat = np.array(values, np.float64).ravel()
    except (TypeError, ValueError):
        raise TypeError(f"{name} must be one array, with a number for each weight") from None
    if (wrong := flat[~np.isfinite(flat) | (flat < 0)]).size:
        raise ValueError(f"each of {name} must be finite and at least 0, but one is {wrong[0]}")
    return flat


def _shared_out(name: str, flat: NDArray[np.float64] | None, weights: list[Tensor]) -> list[Tensor]:
    """Each parameter's part of the array, or a 1 if there is none."""
    if flat is None:
        return [Tensor(1, dtype=each.dtype).fill(1) for each in weights]
    sizes = [each.n_element() for each in weights]
    if flat.size != sum(sizes):
        raise ValueError(f"{name} has {flat.size} numbers, but the rule's layers have {sum(sizes)} weights")
    parts = zip(np.split(flat, np.cumsum(sizes)), weights, strict=False)
    return [Tensor(part.reshape(each.shape), dtype=each.dtype) for part, each in parts]


class SGD(OptimMethod):
    """Gradient descent: w -= rate * d, where d = g + weightdecay * w.

    With momentum, v = momentum * v + (1 - dampening) * d takes the place of d, or d + momentum * v does if
    `nesterov`. v starts as the first d. As in BigDL, `dampening` defaults to the momentum, `nesterov` needs
    it to be 0, and `leaningrate_schedule` is spelt so.

    `learningrates` multiplies the rate, and `weightdecays` stands for a `weightdecay` of 0. Each is an array
    with a number for each weight, frozen or not, in the order of `get_weights`.
    """

    _step_rate: float | None = None  # during an optimizer's update: what the schedule said before the step

    def __init__(
        self,
        learningrate: float = 1e-3,
        learningrate_decay: float = 0.0,
        weightdecay: float = 0.0,
        momentum: float = 0.0,
        dampening: float | None = None,
        nesterov: bool = False,
        leaningrate_schedule: LearningRateSchedule | None = None,
        learningrates: ArrayLike | None = None,
        weightdecays: ArrayLike | None = None,
    ) -> None:
        super().__init__(learningrate, learningrate_decay)
        self.weightdecay = checks.number("weightdecay", weightdecay, minimum=0)
        self.momentum = checks.number("momentum", momentum, minimum=0)
        if dampening in _UNSET:
            dampening = momentum
        self.dampening = checks.number("dampening", dampening)
        self.nesterov = bool(nesterov)
        self.leaningrate_schedule = schedules._checked(
            Default() if leaningrate_schedule is None else leaningrate_schedule
        )
        if self.nesterov and (self.momentum == 0 or self.dampening != 0):
            raise ValueError("nesterov needs a momentum, and dampening=0.0: it defaults to the momentum")
        self._rates = _one_a_weight("learningrates", learningrates)
        self._decays = _one_a_weight("weightdecays", weightdecays)
        self._scales: dict[Tensor, tuple[Tensor, Tensor]] = {}  # each parameter's part of those two
        if self.learningrate_decay and not isinstance(
            self.leaningrate_schedule, Default | SequentialSchedule
        ):
            warnings.warn("learningrate_decay has no effect beside this schedule", stacklevel=2)
        if self.weightdecay and self._decays is not None:
            warnings.warn("weightdecays has no effect beside a weightdecay", stacklevel=2)
            self._decays = None

    def get_learning_rate(self) -> float:
        if self._step_rate is not None:
            return self._step_rate
        return self.leaningrate_schedule._scheduled_rate(self._position())

    def end_epoch(self, loss: float | None = None, score: float | None = None) -> None:
        """In a loop of your own, tell a Plateau schedule that an epoch has ended, with what it monitors."""
        self.leaningrate_schedule._end_epoch(self._position(), {"Loss": loss, "score": score})

    def _position(self) -> schedules._Position:
        return schedules._Position(self.learningrate, self.learningrate_decay, self.steps, self._numbers)

    def _is_scaled(self) -> bool:
        return self._rates is not None or self._decays is not None

    def _trained_in(self, *modules: Module) -> list[_engine.Trained]:
        if self._is_scaled():
            weights = list(dict.fromkeys(each for module in modules for each in _engine.weights_of(module)))
            if self._scales.keys() != set(weights):
                rates = _shared_out("learningrates", self._rates, weights)
                decays = _shared_out("weightdecays", self._decays, weights)
                self._scales = dict(zip(weights, zip(rates, decays, strict=True), strict=True))
        return super()._trained_in(*modules)

    def _can_keep(self, numbers: dict[str, list[float]], vectors: list[Tensor], weight_count: int) -> bool:
        watches = numbers.values()
        return not vectors and all(len(each) == 4 and min(each[1:]) >= 0 for each in watches)

    def _further_inputs(self, parameter: Tensor) -> Sequence[Tensor]:
        return self._scales.get(parameter, ())

    def _history_names(self) -> tuple[str, ...]:
        return ("velocity",) if self.momentum else ()

    def _next_update(self) -> tuple[Op, tuple[float, ...]]:
        scalars = self.get_learning_rate(), self.weightdecay if self._decays is None else 1
        if not self.momentum:
            return _ops.scaled_sgd_update if self._is_scaled() else _ops.sgd_update, scalars
        op = _ops.scaled_momentum_update if self._is_scaled() else _ops.momentum_update
        return op, (*scalars, self.momentum, 1 - self.dampening if self.steps else 1, self.nesterov)


class Adagrad(OptimMethod):
    """w -= rate * d / (sqrt(s) + 1e-10), where d = g + weightdecay * w, and s sums d ** 2 over all steps."""

    def __init__(
        self, learningrate: float = 1e-3, learningrate_decay: float = 0.0, weightdecay: float = 0.0
    ) -> None:
        super().__init__(learningrate, learningrate_decay)
        self.weightdecay = checks.number("weightdecay", weightdecay, minimum=0)

    def _history_names(self) -> tuple[str, ...]:
        return ("sum_of_squares",)

    def _next_update(self) -> tuple[Op, tuple[float, ...]]:
        return _ops.adagrad_update, (self.get_learning_rate(), self.weightdecay, _ADAGRAD_EPSILON)


def _adam_update(
    rule: OptimMethod, beta1: float, beta2: float, epsilon: float
) -> tuple[Op, tuple[float, ...]]:
    t = rule.steps + 1
    rate = rule.get_learning_rate() * math.sqrt(1 - beta2**t) / (1 - beta1**t)
    return _ops.adam_update, (rate, beta1, 1 - beta1, beta2, 1 - beta2, epsilon)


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
        self.beta1, self.beta2 = _checks.fraction("beta1", beta1), _checks.fraction("beta2", beta2)
        self.epsilon = checks.number("epsilon", epsilon, minimum=0)

    def _history_names(self) -> tuple[str, ...]:
        return ("mean", "mean_square")

    def _next_update(self) -> tuple[Op, tuple[float, ...]]:
        return _adam_update(self, self.beta1, self.beta2, self.epsilon)


class ParallelAdam(Adam):
    """Adam. `parallel_num` has no effect, since every rule uses all the threads."""

    def __init__(
        self,
        learningrate: float = 1e-3,
        learningrate_decay: float = 0.0,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        parallel_num: int = -1,
    ) -> None:
        super().__init__(learningrate, learningrate_decay, beta1, beta2, epsilon)
        self.parallel_num = checks.integer("parallel_num", parallel_num, minimum=-1)


class Adamax(OptimMethod):
    """w -= rate / (1 - beta1 ** (n + 1)) * m / u, where u = max(beta2 * u, abs(g) + epsilon).

    m is a running mean of g, which keeps the share `beta1` of its past.
    """

    def __init__(
        self, learningrate: float = 0.002, beta1: float = 0.9, beta2: float = 0.999, epsilon: float = 1e-38
    ) -> None:
        super().__init__(learningrate, 0.0)
        self.beta1 = _checks.fraction("beta1", beta1)
        self.beta2 = checks.number("beta2", beta2, minimum=0, maximum=1)
        self.epsilon = checks.number("epsilon", epsilon, minimum=0)

    def _history_names(self) -> tuple[str, ...]:
        return ("mean", "peak")

    def _next_update(self) -> tuple[Op, tuple[float, ...]]:
        rate = self.get_learning_rate() / (1 - self.beta1 ** (self.steps + 1))
        return _ops.adamax_update, (rate, self.beta1, 1 - self.beta1, self.beta2, self.epsilon)


class RMSprop(OptimMethod):
    """w -= rate * g / (sqrt(v) + epsilon), where v = decayrate * v + (1 - decayrate) * g ** 2."""

    def __init__(
        self,
        learningrate: float = 1e-2,
        learningrate_decay: float = 0.0,
        decayrate: float = 0.99,
        epsilon: float = 1e-8,
    ) -> None:
        super().__init__(learningrate, learningrate_decay)
        self.decayrate = checks.number("decayrate", decayrate, minimum=0, maximum=1)
        self.epsilon = checks.number("epsilon", epsilon, minimum=0)

    def _history_names(self) -> tuple[str, ...]:
        return ("mean_square",)

    def _next_update(self) -> tuple[Op, tuple[float, ...]]:
        scalars = self.get_learning_rate(), self.decayrate, 1 - self.decayrate, self.epsilon
        return _ops.rmsprop_update, scalars


class Adadelta(OptimMethod):
    """w -= d, where d = g * sqrt((u + epsilon) / (v + epsilon)).

    v is a running mean of g ** 2, and u one of the earlier d ** 2. Both keep the share `decayrate` of their
    past.
    """

    def __init__(self, decayrate: float = 0.9, epsilon: float = 1e-10) -> None:
        super().__init__(1.0, 0.0)
        self.decayrate = checks.number("decayrate", decayrate, minimum=0, maximum=1)
        self.epsilon = _checks.positive("epsilon", epsilon)  # the first moves come from it alone

    def _history_names(self) -> tuple[str, ...]:
        return ("mean_square", "mean_square_move")

    def _next_update(self) -> tuple[Op, tuple[float, ...]]:
        scalars = self.get_learning_rate(), self.decayrate, 1 - self.decayrate, self.epsilon
        return _ops.adadelta_update, scalars


class Ftrl(OptimMethod):
    """Follow the regularised leader: w = (sign(z) * l1 - z) / (q + 2 * l2), or 0 where abs(z) <= l1.

    With d = g + 2 * l2_shrinkage * w, s sums d ** 2 from `initial_accumulator_value`, and
    q = s ** -learningrate_power / rate. Each step adds d - (q - the last q) * w to z. So w is made anew from
    z, and a weight that has had no gradient becomes 0.
    """

    def __init__(
        self,
        learningrate: float = 1e-3,
        learningrate_power: float = -0.5,
        initial_accumulator_value: float = 0.1,
        l1_regularization_strength: float = 0.0,
        l2_regularization_strength: float = 0.0,
        l2_shrinkage_regularization_strength: float = 0.0,
    ) -> None:
        super().__init__(_checks.positive("learningrate", learningrate), 0.0)
        self.learningrate_power = checks.number("learningrate_power", learningrate_power)
        if self.learningrate_power > 0:
            raise ValueError(f"learningrate_power must be at most 0, not {learningrate_power}")
        self.initial_accumulator_value = checks.number(
            "initial_accumulator_value", initial_accumulator_value, minimum=0
        )
        self.l1_regularization_strength = checks.number(
            "l1_regularization_strength", l1_regularization_strength, minimum=0
        )
        self.l2_regularization_strength = checks.number(
            "l2_regularization_strength", l2_regularization_strength, minimum=0
        )
        self.l2_shrinkage_regularization_strength = checks.number(
            "l2_shrinkage_regularization_strength", l2_shrinkage_regularization_strength, minimum=0
        )

    def _history_names(self) -> tuple[str, ...]:
        return ("sum_of_squares", "linear")

    def _new_history(self, parameter: Tensor, place: int) -> Tensor:
        return super()._new_history(parameter, place).fill(0 if place else self.initial_accumulator_value)

    def _next_update(self) -> tuple[Op, tuple[float, ...]]:
        return _ops.ftrl_update, (
            1 / self.get_learning_rate(),
            -self.learningrate_power,
            self.l1_regularization_strength,
            2 * self.l2_regularization_strength,
            2 * self.l2_shrinkage_regularization_strength,
        )
