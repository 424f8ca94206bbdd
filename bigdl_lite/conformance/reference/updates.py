"""The update rules. Each keeps its history for one vector of weights."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .tensor import Array

Schedule = Callable[[int], float]
"""The factor on SGD's learning rate after n steps."""


def Poly(power: float, max_iteration: int) -> Schedule:
    """Falls to 0 at `max_iteration`."""
    return lambda n: math.pow(1 - n / max_iteration, power) if n <= max_iteration else 0


def Step(step_size: int, gamma: float) -> Schedule:
    """Times `gamma` every `step_size` steps."""
    return lambda n: gamma ** (n // step_size)


def MultiStep(step_sizes: list[int], gamma: float) -> Schedule:
    """Times `gamma` on reaching each of `step_sizes`."""
    return lambda n: math.pow(gamma, sum(n >= size for size in step_sizes))


def Exponential(decay_step: int, decay_rate: float, stair_case: bool = False) -> Schedule:
    """Times `decay_rate` over every `decay_step` steps, smoothly or all at once."""
    return lambda n: math.pow(decay_rate, n // decay_step if stair_case else n / decay_step)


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
    leaningrate_schedule: Schedule | None = None

    def rate(self) -> float:
        schedule = self.leaningrate_schedule
        return self.learningrate * schedule(self.steps) if schedule else super().rate()

    def direction(self, w: Array, g: Array) -> Any:
        g = g + self.weightdecay * w
        if not self.momentum:
            return g
        dampening = self.momentum if self.dampening is None else self.dampening
        self.average = g if self.steps == 1 else self.momentum * self.average + (1 - dampening) * g
        return g + self.momentum * self.average if self.nesterov else self.average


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
        return correction * self.average / (np.sqrt(self.squares) + self.epsilon)
