"""Criteria that measure how alike two vectors are. Most take them along the axis after the batch."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from .criteria import Criterion, alone, samples
from .margin_criteria import HingeEmbeddingCriterion
from .tensor import Array

_TINY = 1e-12


def _sums(x: Array) -> Any:
    return x.sum(1 if x.ndim > 1 else 0, keepdims=True)


def _distances(a: Array, b: Array) -> Any:
    return 1 - _sums(a * b) / _norms(a, b)


def _distance_slopes(a: Array, b: Array) -> Any:
    """With respect to a."""
    return (a * _sums(a * b) / (_sums(a * a) + _TINY) - b) / _norms(a, b)


def _norms(a: Array, b: Array) -> Any:
    return np.sqrt((_sums(a * a) + _TINY) * (_sums(b * b) + _TINY))


@dataclass
class CosineDistanceCriterion(Criterion):
    """The mean or the sum over samples of 1 - cos(x, target)."""

    size_average: bool = True

    def forward(self, x: Array, target: Array) -> Any:
        return _distances(x, target).sum() / (samples(x) if self.size_average else 1)

    def backward(self, x: Array, target: Array) -> Any:
        return _distance_slopes(x, target) / (samples(x) if self.size_average else 1)


class CosineEmbeddingCriterion(Criterion):
    """The mean or the sum of 1 - cos(a, b) where y is 1, and of max(0, cos(a, b) - margin) where it is -1."""

    def __init__(self, margin: float = 0, size_average: bool = True) -> None:
        self.hinge = HingeEmbeddingCriterion(1 - margin, size_average)

    def forward(self, x: list[Array], target: Any) -> Any:
        return self.hinge.forward(_distances(*x), alone(target))

    def backward(self, x: list[Array], target: Any) -> Any:
        a, b = x
        slopes = self.hinge.backward(_distances(a, b), alone(target))
        return [slopes * _distance_slopes(a, b), slopes * _distance_slopes(b, a)]


class L1HingeEmbeddingCriterion(Criterion):
    """HingeEmbeddingCriterion of sum(|a - b|), with one label, or one a row. A tie has the slope 0."""

    def __init__(self, margin: float = 1) -> None:
        self.hinge = HingeEmbeddingCriterion(margin)

    def forward(self, x: list[Array], y: Array) -> Any:
        return self.hinge.forward(np.abs(self._gaps(x, y)).sum(1), y)

    def backward(self, x: list[Array], y: Array) -> Any:
        gaps = self._gaps(x, y)
        grad = (np.sign(gaps) * self.hinge.backward(np.abs(gaps).sum(1, keepdims=True), y)).reshape(
            x[0].shape
        )
        return [grad, -grad]

    def _gaps(self, x: list[Array], y: Array) -> Any:
        return (x[0] - x[1]).reshape(y.size, -1)


class CosineProximityCriterion(Criterion):
    """-mean(x * target), once each has been scaled to length 1 along its last axis."""

    def forward(self, x: Array, target: Array) -> Any:
        return -np.mean(x / self._length(x) * target / self._length(target))

    def backward(self, x: Array, target: Array) -> Any:
        unit, goal = x / self._length(x), target / self._length(target)
        along = np.where(self._square(x) < _TINY, 0, (unit * goal).sum(-1, keepdims=True))
        return (along * unit - goal) / self._length(x) / x.size

    def _square(self, x: Array) -> Any:
        return (x * x).sum(-1, keepdims=True)

    def _length(self, x: Array) -> Any:
        return np.sqrt(np.maximum(self._square(x), _TINY))


@dataclass
class DiceCoefficientCriterion(Criterion):
    """The mean or the sum of 1 - (2 * sum(x * target) + epsilon) / (sum(x + target) + epsilon)."""

    size_average: bool = True
    epsilon: float = 1

    def forward(self, x: Array, target: Array) -> Any:
        return (1 - self._scores(x, target)).sum() / self._divisor(x)

    def backward(self, x: Array, target: Array) -> Any:
        return (self._scores(x, target) - 2 * target) / (_sums(x + target) + self.epsilon) / self._divisor(x)

    def _scores(self, x: Array, target: Array) -> Any:
        return (2 * _sums(x * target) + self.epsilon) / (_sums(x + target) + self.epsilon)

    def _divisor(self, x: Array) -> int:
        return samples(x) if self.size_average else 1
