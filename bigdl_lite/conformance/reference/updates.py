"""The update rules. Each keeps its history for one vector of weights."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .tensor import Array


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
        rate = self.learningrate / (1 + self.steps * self.learningrate_decay)
        self.steps += 1
        return w - rate * self.direction(w, g)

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
