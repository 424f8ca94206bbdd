"""Criteria that want the right answer to win by a margin. Each has BigDL's slope on its kink."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from .criteria import Criterion, Termwise, alone, samples
from .tensor import Array


@dataclass
class MarginCriterion(Termwise):
    """The mean or the sum of max(0, margin - x * y), or of its square."""

    margin: float = 1
    size_average: bool = True
    squared: bool = False

    def terms(self, x: Array, y: Array) -> Any:
        return np.maximum(0, self.margin - x * y) ** (2 if self.squared else 1)

    def slopes(self, x: Array, y: Array) -> Any:
        shortfall = self.margin - x * y
        return -y * (shortfall > 0) * (2 * shortfall if self.squared else 1)


@dataclass
class SoftMarginCriterion(Termwise):
    """The mean or the sum of log(1 + exp(-x * y))."""

    size_average: bool = True

    def terms(self, x: Array, y: Array) -> Any:
        return np.logaddexp(0, -x * y)

    def slopes(self, x: Array, y: Array) -> Any:
        return -y / (1 + np.exp(x * y))


@dataclass
class HingeEmbeddingCriterion(Termwise):
    """The mean or the sum of x where y is 1, and of max(0, margin - x) where it is -1."""

    margin: float = 1
    size_average: bool = True

    def terms(self, x: Array, y: Array) -> Any:
        return np.where(y == 1, x, np.maximum(0, self.margin - x))

    def slopes(self, x: Array, y: Array) -> Any:
        return y * ((y == 1) | (x <= self.margin))


@dataclass
class MarginRankingCriterion(Criterion):
    """The sum of max(0, margin - y * (a - b)), which `size_average` divides by y's first size."""

    margin: float = 1
    size_average: bool = True

    def forward(self, x: list[Array], target: Any) -> Any:
        return np.maximum(0, self._shortfall(x, alone(target))).sum() / self._divisor(alone(target))

    def backward(self, x: list[Array], target: Any) -> Any:
        y = alone(target)
        grad_b = y.reshape(x[0].shape) * (self._shortfall(x, y) >= 0) / self._divisor(y)
        return [-grad_b, grad_b]

    def _shortfall(self, x: list[Array], y: Array) -> Any:
        a, b = x
        return self.margin - y.reshape(a.shape) * (a - b)

    def _divisor(self, y: Array) -> int:
        return len(y) if self.size_average else 1


class _Rivals(Criterion):
    """Each of a sample's labels meets each class that is not among them, as in MarginCriterion."""

    p, margin = 1, 1.0
    size_average: bool

    def labels(self, target: Array) -> list[int]:
        """A sample's labels, counted from 0."""
        raise NotImplementedError

    def weight(self, label: int) -> float:
        """The factor of that label's terms."""
        return 1

    def forward(self, x: Array, target: Array) -> Any:
        return self._loss_and_gradient(x, target)[0]

    def backward(self, x: Array, target: Array) -> Any:
        return self._loss_and_gradient(x, target)[1]

    def _loss_and_gradient(self, x: Array, target: Array) -> tuple[Any, Any]:
        rows, hinge = np.atleast_2d(x), MarginCriterion(self.margin, size_average=False, squared=self.p == 2)
        loss, grad = 0, np.zeros_like(rows)
        for row, grad_row, listed in zip(rows, grad, target.reshape(len(rows), -1), strict=True):
            labels = self.labels(listed)
            rivals = np.delete(np.arange(row.size), labels)
            for label in labels:
                leads, ones = row[label] - row[rivals], np.ones(rivals.size)
                loss += self.weight(label) * hinge.forward(leads, ones)
                slopes = self.weight(label) * hinge.backward(leads, ones)
                grad_row[label] += slopes.sum()
                grad_row[rivals] -= slopes
        divisor = x.shape[-1] * (samples(x) if self.size_average else 1)
        return loss / divisor, grad.reshape(x.shape) / divisor


@dataclass
class MultiMarginCriterion(_Rivals):
    """The mean or the sum over samples of weights[y] * sum(max(0, margin - x[y] + x[i]) ** p) / C."""

    p: int = 1
    weights: Array | None = None
    margin: float = 1
    size_average: bool = True

    def labels(self, target: Array) -> list[int]:
        return [int(target.item()) - 1]

    def weight(self, label: int) -> float:
        return 1 if self.weights is None else float(self.weights[label])


@dataclass
class MultiLabelMarginCriterion(_Rivals):
    """A row of the target lists labels up to its first 0. One that is listed twice counts twice."""

    size_average: bool = True

    def labels(self, target: Array) -> list[int]:
        listed = [*map(int, target), 0]
        return [label - 1 for label in listed[: listed.index(0)]]
