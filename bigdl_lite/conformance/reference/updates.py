"""The update rules. Each keeps its history for one vector of weights."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .schedules import Default, Schedule
from .tensor import Array


def _ratio(a: Any, b: Any) -> Any:
    """0 / 0 is 0: with an epsilon of 0, a weight that has had no gradient stays."""
    return np.where(a == 0, 0, a / b)


@dataclass
class UpdateRule:
    """The rate after n steps is learningrate / (1 + n * learningrate_decay)."""

    learningrate: float = 1e-3
    learningrate_decay: float = 0

    def __post_init__(self) -> None:
        self.steps = 0
        self.average: Any = 0
        self.squares: Any = 0

    def step(self, w: Array, g: Array) -> Any:
        """The weights after one step on the gradient `g`."""
        rate = self.rate()
        self.steps += 1
        return w - rate * self.direction(w, g)

    def rate(self) -> float:
        """The learning rate of the coming step."""
        return self.learningrate / (1 + self.steps * self.learningrate_decay)

    def direction(self, w: Array, g: Array) -> Any:
        """What the rate multiplies."""
        raise NotImplementedError


@dataclass
class SGD(UpdateRule):
    """Gradient descent. The velocity starts as the first gradient; `dampening` defaults to the momentum."""

    weightdecay: float = 0
    momentum: float = 0
    dampening: float | None = None
    nesterov: bool = False
    leaningrate_schedule: Schedule = field(default_factory=Default)
    learningrates: Any = 1
    weightdecays: Any = 0

    def rate(self) -> float:
        return self.leaningrate_schedule.rate(self.learningrate, self.learningrate_decay, self.steps)

    def end_epoch(self, **figures: float) -> None:
        """Tell the schedule."""
        self.leaningrate_schedule.end_epoch(figures)

    def direction(self, w: Array, g: Array) -> Any:
        g = g + (self.weightdecay or np.ravel(self.weightdecays)) * w
        if self.momentum:
            dampening = self.momentum if self.dampening is None else self.dampening
            self.average = g if self.steps == 1 else self.momentum * self.average + (1 - dampening) * g
            g = g + self.momentum * self.average if self.nesterov else self.average
        return np.ravel(self.learningrates) * g


@dataclass
class Adagrad(UpdateRule):
    """Divides by the root of the sum of all squared gradients so far."""

    weightdecay: float = 0

    def direction(self, w: Array, g: Array) -> Any:
        g = g + self.weightdecay * w
        self.squares = self.squares + g**2
        return g / (np.sqrt(self.squares) + 1e-10)


@dataclass
class Adam(UpdateRule):
    """Adam, with epsilon added before the bias correction, not after it as in PyTorch."""

    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-8

    def direction(self, w: Array, g: Array) -> Any:
        self.average = self.beta1 * self.average + (1 - self.beta1) * g
        self.squares = self.beta2 * self.squares + (1 - self.beta2) * g**2
        correction = math.sqrt(1 - self.beta2**self.steps) / (1 - self.beta1**self.steps)
        return correction * _ratio(self.average, np.sqrt(self.squares) + self.epsilon)


class ParallelAdam(Adam):
    """Adam, however many threads share the work."""

    def __init__(self, parallel_num: int | None = None, **arguments: float) -> None:
        super().__init__(**arguments)


@dataclass
class Adamax(UpdateRule):
    """Adam with a decaying maximum in place of the root mean square."""

    learningrate: float = 0.002
    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-38
    peak: Any = 0

    def direction(self, w: Array, g: Array) -> Any:
        self.average = self.beta1 * self.average + (1 - self.beta1) * g
        self.peak = np.maximum(self.beta2 * self.peak, np.abs(g) + self.epsilon)
        return _ratio(self.average, self.peak) / (1 - self.beta1**self.steps)


@dataclass
class RMSprop(UpdateRule):
    """Divides by the gradient's running root mean square."""

    learningrate: float = 1e-2
    decayrate: float = 0.99
    epsilon: float = 1e-8

    def direction(self, w: Array, g: Array) -> Any:
        self.squares = self.decayrate * self.squares + (1 - self.decayrate) * g**2
        return _ratio(g, np.sqrt(self.squares) + self.epsilon)


@dataclass
class Adadelta:
    """Scales the gradient by the ratio of two running root mean squares: the earlier moves', and its own."""

    decayrate: float = 0.9
    epsilon: float = 1e-10
    squares: Any = 0
    move_squares: Any = 0

    def step(self, w: Array, g: Array) -> Any:
        """The weights after one step."""
        self.squares = self.decayrate * self.squares + (1 - self.decayrate) * g**2
        move = g * np.sqrt((self.move_squares + self.epsilon) / (self.squares + self.epsilon))
        self.move_squares = self.decayrate * self.move_squares + (1 - self.decayrate) * move**2
        return w - move


@dataclass
class Ftrl:
    """Follow the regularised leader. The shrinkage enters the sum of squares too."""

    learningrate: float = 1e-3
    learningrate_power: float = -0.5
    initial_accumulator_value: float = 0.1
    l1_regularization_strength: float = 0
    l2_regularization_strength: float = 0
    l2_shrinkage_regularization_strength: float = 0
    squares: Any = 0
    linear: Any = 0

    def _scale(self) -> Any:
        return (self.initial_accumulator_value + self.squares) ** -self.learningrate_power / self.learningrate

    def step(self, w: Array, g: Array) -> Any:
        """The weights after one step."""
        g = g + 2 * self.l2_shrinkage_regularization_strength * w
        before = self._scale()
        self.squares = self.squares + g**2
        self.linear = self.linear + g - (self._scale() - before) * w
        excess = np.sign(self.linear) * np.maximum(np.abs(self.linear) - self.l1_regularization_strength, 0)
        return -_ratio(excess, self._scale() + 2 * self.l2_regularization_strength)


@dataclass
class LBFGS:
    """Limited-memory BFGS, with no line search."""

    max_iter: int = 20
    max_eval: float = math.inf
    """BigDL's 1.25 * max_iter is never reached."""
    tolfun: float = 1e-5
    tolx: float = 1e-9
    ncorrection: int = 100
    learningrate: float = 1

    def __post_init__(self) -> None:
        self.pairs: list[tuple[Array, Array]] = []  # each move, and the gradient's change over it
        self.last: tuple[Array, Array] | None = None  # the last direction and gradient
        self.length = self.learningrate

    def step(self, w: Array, g: Array) -> Any:
        """One iteration on this gradient."""
        move = None if np.abs(g).sum() < self.tolfun else self._move(g)
        return w if move is None else w + move

    def minimize(self, w: Array, evaluate: Callable[[Array], tuple[float, Array]]) -> Array:
        """Up to `max_iter` iterations. `evaluate` gives the loss and the gradient at some weights."""
        loss, g = evaluate(w)
        if np.abs(g).sum() < self.tolfun:
            return w
        for evaluations in range(2, self.max_iter + 2):
            if (move := self._move(g)) is None:
                break
            w = w + move
            if evaluations > self.max_iter:
                break
            last_loss, (loss, g) = loss, evaluate(w)
            if evaluations >= self.max_eval or np.abs(g).sum() <= self.tolfun:
                break
            if np.abs(move).sum() < self.tolx or abs(loss - last_loss) < self.tolx:
                break
        return w

    def _move(self, g: Array) -> Array | None:
        length = self.learningrate
        if self.last is None:
            length /= max(1, np.abs(g).sum())
        elif (s := self.length * self.last[0]) @ (y := g - self.last[1]) > 1e-10:
            self.pairs = [*self.pairs, (s, y)][-self.ncorrection :]
        direction = -self._inverse_hessian(g.size) @ g
        self.last = direction, g
        if g @ direction > -self.tolx:
            return None  # though the next iteration counts `length * direction` as a move
        self.length = length
        return np.asarray(length * direction)

    def _inverse_hessian(self, size: int) -> Any:
        estimate = identity = np.eye(size)
        for s, y in self.pairs[-1:]:
            estimate = identity * (s @ y) / (y @ y)
        for s, y in self.pairs:
            projection = identity - np.outer(s, y) / (s @ y)
            estimate = projection @ estimate @ projection.T + np.outer(s, s) / (s @ y)
        return estimate
