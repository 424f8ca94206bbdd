"""The update rule and the validation method that BigDL 2 added."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .tensor import Array
from .updates import UpdateRule
from .validation import Method


@dataclass
class AdamWeightDecay(UpdateRule):
    """Adam without bias correction, whose weight decay stays out of the running means."""

    lr: float = 1e-3
    warmup_portion: float = -1
    total: int = -1
    schedule: str = "linear"
    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-6
    weight_decay: float = 0.01

    def rate(self) -> float:
        if self.total == -1:
            return self.lr
        done = min(self.steps / self.total, 1)
        curves = {"constant": 1, "linear": 1 - done, "cosine": math.cos(math.pi * done / 2) ** 2}
        factor = done / self.warmup_portion if done < self.warmup_portion else curves[self.schedule]
        return self.lr * factor**2

    def direction(self, w: Array, g: Array) -> Any:
        self.average = self.beta1 * self.average + (1 - self.beta1) * g
        self.squares = self.beta2 * self.squares + (1 - self.beta2) * g**2
        return self.average / (np.sqrt(self.squares) + self.epsilon) + self.weight_decay * w


def AUC(threshold_num: int = 200) -> Method:
    """The share of pairs of a 1 and a 0 in which the 1 scores higher. A tie counts half.

    Of several outputs it is the mean over those that have both labels.
    """

    def of_output(scores: Array, labels: Array) -> Any:
        leads = scores[labels == 1][:, None] - scores[labels == 0]
        return np.mean((np.sign(leads) + 1) / 2)

    def measure(output: Array, target: Array, _: int) -> Any:
        columns = zip(output.T, target.reshape(output.shape).T, strict=True)
        return np.mean([of_output(scores, labels) for scores, labels in columns if len(set(labels)) == 2])

    return measure
