"""Further criteria for outputs that are quantities."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from .criteria import Criterion, MSECriterion, Termwise, samples
from .tensor import Array

KERAS_EPSILON = 1e-7


@dataclass
class SmoothL1Criterion(Termwise):
    """The mean or the sum of d ** 2 / 2 where |d| < 1, and of |d| - 1 / 2 elsewhere, for d = x - target."""

    size_average: bool = True

    def terms(self, x: Array, target: Array) -> Any:
        slope = self.slopes(x, target)
        return slope * (x - target - slope / 2)

    def slopes(self, x: Array, target: Array) -> Any:
        return (x - target).clip(-1, 1)


@dataclass
class SmoothL1CriterionWithWeights(Criterion):
    """sum(outside * smooth_l1(sigma ** 2 * inside * (x - goal))) / sigma ** 2, over `num` or len(x)."""

    sigma: float
    num: int = 0

    def forward(self, x: Array, target: Any) -> Any:
        goal, inside, outside = self._entries(x, target)
        scale = self.sigma**2 * inside
        return (
            (outside * SmoothL1Criterion().terms(scale * x, scale * goal)).sum()
            / self.sigma**2
            / self._divisor(x)
        )

    def backward(self, x: Array, target: Any) -> Any:
        goal, inside, outside = self._entries(x, target)
        scale = self.sigma**2 * inside
        return outside * inside * SmoothL1Criterion().slopes(scale * x, scale * goal) / self._divisor(x)

    def _entries(self, x: Array, target: Any) -> list[Any]:
        goal, *weights = (
            each.reshape(x.shape) for each in (target if isinstance(target, list) else [target])
        )
        return [goal, *(weights or [1, 1])]

    def _divisor(self, x: Array) -> int:
        return self.num if self.num > 0 else len(x)


class L1Cost(Criterion):
    """sum(|x|). The slope at 0 is 0."""

    def forward(self, x: Array, target: Any) -> Any:
        return np.abs(x).sum()

    def backward(self, x: Array, target: Any) -> Any:
        return np.sign(x)


class MeanAbsolutePercentageCriterion(Termwise):
    """100 * mean(|x - target| / max(|target|, 1e-7))."""

    def terms(self, x: Array, target: Array) -> Any:
        return (x - target) * self.slopes(x, target)

    def slopes(self, x: Array, target: Array) -> Any:
        return 100 * np.sign(x - target) / np.maximum(np.abs(target), KERAS_EPSILON)


class MeanSquaredLogarithmicCriterion(Termwise):
    """mean((log(1 + x) - log(1 + target)) ** 2), with both raised to at least 1e-7."""

    def terms(self, x: Array, target: Array) -> Any:
        return self._error(x, target) ** 2

    def slopes(self, x: Array, target: Array) -> Any:
        return np.where(x < KERAS_EPSILON, 0, 2 * self._error(x, target) / (1 + x))

    def _error(self, x: Array, target: Array) -> Any:
        return np.log1p(np.maximum(x, KERAS_EPSILON)) - np.log1p(np.maximum(target, KERAS_EPSILON))


class PoissonCriterion(Termwise):
    """mean(x - target * log(x + 1e-7))."""

    def terms(self, x: Array, target: Array) -> Any:
        return x - target * np.log(x + KERAS_EPSILON)

    def slopes(self, x: Array, target: Array) -> Any:
        return 1 - target / (x + KERAS_EPSILON)


@dataclass
class DotProductCriterion(Termwise):
    """sum(x * target), which `size_average` divides by the number of samples."""

    size_average: bool = False

    def terms(self, x: Array, target: Array) -> Any:
        return x * target

    def slopes(self, x: Array, target: Array) -> Any:
        return target

    def count(self, x: Array) -> int:
        return samples(x)


@dataclass
class ClassSimplexCriterion(Criterion):
    """MSECriterion against the label's corner of a regular simplex."""

    n_classes: int

    def forward(self, x: Array, target: Array) -> Any:
        return MSECriterion().forward(x, self._corners(target))

    def backward(self, x: Array, target: Array) -> Any:
        return MSECriterion().backward(x, self._corners(target))

    def _corners(self, labels: Array) -> Any:
        """Unit vectors at equal angles, of which the k-th uses k axes. They sum to 0."""
        n = self.n_classes - 1
        cosines = np.where(np.eye(n), 1, -1 / n)
        corners = np.pad(np.linalg.cholesky(cosines), (0, 1))
        corners[n] = -corners.sum(0)
        return corners[labels.astype(int) - 1]
