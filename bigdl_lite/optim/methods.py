"""The update rules. In the formulas, w is a parameter, g its gradient, and n the number of earlier steps."""

from __future__ import annotations

import math
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bigdl_lite import _engine, _ops
from bigdl_lite._core import Op, Tensor, require_unmasked
from bigdl_lite._engine import checks
from bigdl_lite._engine.declarations import argument, declared, flag, integer, number
from bigdl_lite.nn.module import Module
from bigdl_lite.optim import _checks, schedules
from bigdl_lite.optim.schedules import Default, LearningRateSchedule, SequentialSchedule

__all__ = [
    "SGD",
    "Adadelta",
    "Adagrad",
    "Adam",
    "AdamWeightDecay",
    "Adamax",
    "Ftrl",
    "OptimMethod",
    "ParallelAdam",
    "RMSprop",
]

_ADAGRAD_EPSILON = 1e-10
_UNSET = (None, sys.float_info.max)  # BigDL's DOUBLEMAX


class OptimMethod:
    """The base of the update rules. Each uses rate = learningrate / (1 + n * learningrate_decay).

    Give one to `Optimizer.create`, or call `step` in a loop of your own. It keeps a history for each
    parameter, and the number of steps taken in `steps`.
    """

    _step_rate: float | None = None  # during an optimizer's update: what a schedule said before the step

    def __init__(self, learningrate: float, learningrate_decay: float) -> None:
        self.learningrate = checks.number("learningrate", learningrate, minimum=0)
        self.learningrate_decay = checks.number("learningrate_decay", learningrate_decay, minimum=0)
        self.clear_history()

    def _build(self) -> None:
        """Ends a declared rule's constructor. Not every rule takes a rate, or its decay."""
        vars(self).setdefault("learningrate", 1.0)
        vars(self).setdefault("learningrate_decay", 0.0)
        self.clear_history()

    def step(self, model: Module) -> None:
        """Move the model's parameters, unless frozen, by their gradients, which it leaves as they are."""
        pairs = [(each.value, each.whole_gradient()) for each in self._trained_in(_checked_model(model))]
        self._update(pairs, zero_gradients=False)

    def clear_history(self) -> None:
        """Forget all steps taken."""
        self.steps = 0
        self._history: dict[Tensor, list[Tensor]] = {}  # by parameter
        # State that belongs to no single parameter. Checkpoints hold it too.
        self._numbers: dict[str, list[float]] = {}
        self._vectors: list[Tensor] = []

    def get_learning_rate(self) -> float:
        """The rate of the next step."""
        return self.learningrate / (1 + self.steps * self.learningrate_decay)

    def _history_names(self) -> tuple[str, ...]:
        """The tensors that the rule keeps for each parameter. Checkpoints hold these names."""
        raise NotImplementedError

    def _next_update(self) -> tuple[Op, tuple[float, ...]]:
        """The op of the next step, and its scalars."""
        raise NotImplementedError

    def _trained_in(self, *modules: Module) -> list[_engine.Trained]:
        """The parameters to update. Modules that the rule cannot train are refused here."""
        return _engine.trainable(*modules)

    def _can_keep(self, numbers: dict[str, list[float]], vectors: list[Tensor], weight_count: int) -> bool:
        """Whether a file's state is valid for this rule, beside a history of this many weights."""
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


def _per_weight(name: str, values: ArrayLike | None) -> NDArray[np.float64] | None:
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


def _split_by_parameter(name: str, flat: NDArray[np.float64] | None, weights: list[Tensor]) -> list[Tensor]:
    """Each parameter's part of the array, or a 1 if there is none."""
    if flat is None:
        return [Tensor(1, dtype=each.dtype).fill(1) for each in weights]
    sizes = [each.n_element() for each in weights]
    if flat.size != sum(sizes):
        raise ValueError(f"{name} has {flat.size} numbers, but the rule's layers have {sum(sizes)} weights")
    parts = zip(np.split(flat, np.cumsum(sizes)), weights, strict=False)
    return [Tensor(part.reshape(each.shape), dtype=each.dtype) for part, each in parts]


def _optional_number(name: str, value: object) -> float | None:
    return None if value in _UNSET else checks.number(name, value)


def _schedule_or_default(_: str, value: object) -> LearningRateSchedule:
    return Default() if value is None else schedules._checked(value)


@declared
class SGD(OptimMethod):
    """Gradient descent: w -= rate * d, where d = g + weightdecay * w.

    With momentum, v = momentum * v + (1 - dampening) * d takes the place of d, or d + momentum * v does if
    `nesterov`. v starts as the first d. As in BigDL, `dampening` defaults to the momentum, `nesterov` needs
    it to be 0, and `leaningrate_schedule` is spelt so.

    `learningrates` multiplies the rate, and `weightdecays` stands for a `weightdecay` of 0. Each is an array
    with a number for each weight, frozen or not, in the order of `get_weights`.
    """

    learningrate: float = number(0, default=1e-3)
    learningrate_decay: float = number(0, default=0.0)
    weightdecay: float = number(0, default=0.0)
    momentum: float = number(0, default=0.0)
    dampening: Any = argument(_optional_number, "float", default=None)
    nesterov: bool = flag(default=False)
    leaningrate_schedule: Any = argument(_schedule_or_default, "schedule", default=None)
    learningrates: ArrayLike | None = argument(_per_weight, "list", default=None, attribute="_rates")
    weightdecays: ArrayLike | None = argument(_per_weight, "list", default=None, attribute="_decays")

    def _build(self) -> None:
        super()._build()
        self._rates: NDArray[np.float64] | None
        self._decays: NDArray[np.float64] | None
        self._scales: dict[Tensor, tuple[Tensor, Tensor]] = {}  # each parameter's part of those two
        if self.dampening is None:
            self.dampening = self.momentum
        if self.nesterov and (self.momentum == 0 or self.dampening != 0):
            raise ValueError("nesterov needs a momentum, and dampening=0.0: it defaults to the momentum")
        uses_decay = isinstance(self.leaningrate_schedule, Default | SequentialSchedule)
        if self.learningrate_decay and not uses_decay:
            warnings.warn("learningrate_decay has no effect beside this schedule", stacklevel=3)
        if self.weightdecay and self._decays is not None:
            warnings.warn("weightdecays has no effect beside a weightdecay", stacklevel=3)
            self._decays = None

    def get_learning_rate(self) -> float:
        if self._step_rate is not None:
            return self._step_rate
        return float(self.leaningrate_schedule._scheduled_rate(self._position()))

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
                rates = _split_by_parameter("learningrates", self._rates, weights)
                decays = _split_by_parameter("weightdecays", self._decays, weights)
                self._scales = dict(zip(weights, zip(rates, decays, strict=True), strict=True))
        return super()._trained_in(*modules)

    def _can_keep(self, numbers: dict[str, list[float]], vectors: list[Tensor], weight_count: int) -> bool:
        plateau_states = numbers.values()
        return not vectors and all(len(each) == 4 and min(each[1:]) >= 0 for each in plateau_states)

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


@declared
class Adagrad(OptimMethod):
    """w -= rate * d / (sqrt(s) + 1e-10), where d = g + weightdecay * w, and s sums d ** 2 over all steps."""

    learningrate: float = number(0, default=1e-3)
    learningrate_decay: float = number(0, default=0.0)
    weightdecay: float = number(0, default=0.0)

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


@declared
class Adam(OptimMethod):
    """w -= rate * sqrt(1 - beta2 ** t) / (1 - beta1 ** t) * m / (sqrt(v) + epsilon), where t = n + 1.

    m and v are running means of g and g ** 2, which keep the shares `beta1` and `beta2` of their past.
    """

    learningrate: float = number(0, default=1e-3)
    learningrate_decay: float = number(0, default=0.0)
    beta1: float = argument(_checks.fraction, "float", default=0.9)
    beta2: float = argument(_checks.fraction, "float", default=0.999)
    epsilon: float = number(0, default=1e-8)

    def _history_names(self) -> tuple[str, ...]:
        return ("mean", "mean_square")

    def _next_update(self) -> tuple[Op, tuple[float, ...]]:
        return _adam_update(self, self.beta1, self.beta2, self.epsilon)


@declared
class ParallelAdam(Adam):
    """Adam. `parallel_num` has no effect, since every rule uses all the threads."""

    parallel_num: int = integer(-1, default=-1)


# The factor on AdamWeightDecay's rate after the warm-up, by the share of all steps that has been taken.
_DECAY_CURVES: dict[str, Callable[[float], float]] = {
    "constant": lambda share: 1.0,
    "cosine": lambda share: (1 + math.cos(math.pi * share)) / 2,
    "linear": lambda share: 1 - share,
}
_NO_TOTAL = -1


def _decay_curve(name: str, value: object) -> str:
    if (curve := str(value).lower()) not in _DECAY_CURVES:
        raise ValueError(f"{name} must be one of {', '.join(_DECAY_CURVES)}, not {value!r}")
    return curve


def _total_steps(name: str, value: object) -> int:
    return _NO_TOTAL if value == _NO_TOTAL else checks.integer(name, value, minimum=1)


@declared
class AdamWeightDecay(OptimMethod):
    """w -= rate * (m / (sqrt(v) + epsilon) + weight_decay * w), with Adam's m and v.

    Over a `total` of steps, a factor rises to 1 in the first `warmup_portion`, and then follows `schedule`:
    "linear", "cosine" or "constant". As in BigDL, the rate is `lr` times the square of that factor. Without a
    `total`, it is `lr`.
    """

    lr: float = number(0, default=1e-3, attribute="learningrate")
    warmup_portion: float = number(most=1, default=-1.0)
    total: int = argument(_total_steps, "int", default=_NO_TOTAL)
    schedule: str = argument(_decay_curve, "text", default="linear")
    beta1: float = argument(_checks.fraction, "float", default=0.9)
    beta2: float = argument(_checks.fraction, "float", default=0.999)
    epsilon: float = number(0, default=1e-6)
    weight_decay: float = number(0, default=0.01)

    def get_learning_rate(self) -> float:
        if self.total == _NO_TOTAL:
            return self.learningrate
        share = min(self.steps / self.total, 1)
        if share < self.warmup_portion:
            return self.learningrate * (share / self.warmup_portion) ** 2
        return self.learningrate * _DECAY_CURVES[self.schedule](share) ** 2

    def _history_names(self) -> tuple[str, ...]:
        return ("mean", "mean_square")

    def _next_update(self) -> tuple[Op, tuple[float, ...]]:
        shares = self.beta1, 1 - self.beta1, self.beta2, 1 - self.beta2
        return _ops.adam_update, (self.get_learning_rate(), *shares, self.epsilon)

    def _update(self, pairs: Sequence[tuple[Tensor, Tensor]], zero_gradients: bool) -> None:
        if self.weight_decay:
            for weight, _ in pairs:
                weight.mul(1 - self.get_learning_rate() * self.weight_decay)
        super()._update(pairs, zero_gradients)


@declared
class Adamax(OptimMethod):
    """w -= rate / (1 - beta1 ** (n + 1)) * m / u, where u = max(beta2 * u, abs(g) + epsilon).

    m is a running mean of g, which keeps the share `beta1` of its past.
    """

    learningrate: float = number(0, default=0.002)
    beta1: float = argument(_checks.fraction, "float", default=0.9)
    beta2: float = number(0, 1, default=0.999)
    epsilon: float = number(0, default=1e-38)

    def _history_names(self) -> tuple[str, ...]:
        return ("mean", "peak")

    def _next_update(self) -> tuple[Op, tuple[float, ...]]:
        rate = self.get_learning_rate() / (1 - self.beta1 ** (self.steps + 1))
        return _ops.adamax_update, (rate, self.beta1, 1 - self.beta1, self.beta2, self.epsilon)


@declared
class RMSprop(OptimMethod):
    """w -= rate * g / (sqrt(v) + epsilon), where v = decayrate * v + (1 - decayrate) * g ** 2."""

    learningrate: float = number(0, default=1e-2)
    learningrate_decay: float = number(0, default=0.0)
    decayrate: float = number(0, 1, default=0.99)
    epsilon: float = number(0, default=1e-8)

    def _history_names(self) -> tuple[str, ...]:
        return ("mean_square",)

    def _next_update(self) -> tuple[Op, tuple[float, ...]]:
        scalars = self.get_learning_rate(), self.decayrate, 1 - self.decayrate, self.epsilon
        return _ops.rmsprop_update, scalars


@declared
class Adadelta(OptimMethod):
    """w -= d, where d = g * sqrt((u + epsilon) / (v + epsilon)).

    v is a running mean of g ** 2, and u one of the earlier d ** 2. Both keep the share `decayrate` of their
    past.
    """

    decayrate: float = number(0, 1, default=0.9)
    epsilon: float = argument(_checks.positive, "float", default=1e-10)  # the first moves come from it alone

    def _history_names(self) -> tuple[str, ...]:
        return ("mean_square", "mean_square_move")

    def _next_update(self) -> tuple[Op, tuple[float, ...]]:
        scalars = self.get_learning_rate(), self.decayrate, 1 - self.decayrate, self.epsilon
        return _ops.adadelta_update, scalars


@declared
class Ftrl(OptimMethod):
    """Follow the regularised leader: w = (sign(z) * l1 - z) / (q + 2 * l2), or 0 where abs(z) <= l1.

    With d = g + 2 * l2_shrinkage * w, s sums d ** 2 from `initial_accumulator_value`, and
    q = s ** -learningrate_power / rate. Each step adds d - (q - the last q) * w to z. So w is made anew from
    z, and a weight that has had no gradient becomes 0.
    """

    learningrate: float = argument(_checks.positive, "float", default=1e-3)
    learningrate_power: float = argument(_checks.non_positive, "float", default=-0.5)
    initial_accumulator_value: float = number(0, default=0.1)
    l1_regularization_strength: float = number(0, default=0.0)
    l2_regularization_strength: float = number(0, default=0.0)
    l2_shrinkage_regularization_strength: float = number(0, default=0.0)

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
