"""The criteria: a loss, and its gradient with respect to the input."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .elementwise import LogSoftMax
from .tensor import Array


class Criterion:
    """A loss."""

    def forward(self, x: Any, target: Any) -> Any:
        """The loss."""
        raise NotImplementedError

    def backward(self, x: Any, target: Any) -> Any:
        """Its gradient with respect to `x`."""
        raise NotImplementedError


class MSECriterion(Criterion):
    """mean((x - target) ** 2)."""

    def forward(self, x: Array, target: Array) -> Any:
        return np.mean((x - target.reshape(x.shape)) ** 2)

    def backward(self, x: Array, target: Array) -> Any:
        return 2 * (x - target.reshape(x.shape)) / x.size


@dataclass
class AbsCriterion(Criterion):
    """The mean or the sum of |x - target|. The slope at 0 is 1."""

    size_average: bool = True

    def forward(self, x: Array, target: Array) -> Any:
        return np.abs(x - target).sum() / (x.size if self.size_average else 1)

    def backward(self, x: Array, target: Array) -> Any:
        return np.where(x < target, -1, 1) / (x.size if self.size_average else 1)


@dataclass
class BCECriterion(Criterion):
    """The mean or the sum of -weights * (target * log(x + eps) + (1 - target) * log(1 - x + eps))."""

    weights: Array | None = None
    size_average: bool = True
    eps = 1e-12

    def forward(self, x: Array, target: Array) -> Any:
        likelihood = target * np.log(x + self.eps) + (1 - target) * np.log(1 - x + self.eps)
        return -(self._factor(x) * likelihood).sum()

    def backward(self, x: Array, target: Array) -> Any:
        return self._factor(x) * (x - target) / (x * (1 - x) + self.eps)

    def _factor(self, x: Array) -> Any:
        return (1 if self.weights is None else self.weights) / (x.size if self.size_average else 1)


@dataclass
class ClassNLLCriterion(Criterion):
    """The weighted mean or sum of -x[label]. Labels count from 1, and -1 leaves a sample out.

    Without `logProbAsInput`, x holds probabilities, which are clipped to [1e-8, 1 - 1e-8].
    """

    weights: Array | None = None
    size_average: bool = True
    logProbAsInput: bool = True

    def forward(self, x: Array, target: Array) -> Any:
        log_probability = x if self.logProbAsInput else np.log(x.clip(1e-8, 1 - 1e-8))
        share = self._share(x, target)
        return -(share * log_probability)[share != 0].sum()

    def backward(self, x: Array, target: Array) -> Any:
        return -self._share(x, target) / (1 if self.logProbAsInput else x.clip(1e-8, 1 - 1e-8))

    def _share(self, x: Array, target: Array) -> Any:
        chosen = target.reshape(*x.shape[:-1], 1) == np.arange(1, x.shape[-1] + 1)
        share = chosen * (1.0 if self.weights is None else self.weights)
        return share / (share.sum() or 1) if self.size_average else share


class CrossEntropyCriterion(Criterion):
    """ClassNLLCriterion of LogSoftMax."""

    def __init__(self, weights: Array | None = None, size_average: bool = True) -> None:
        self.nll = ClassNLLCriterion(weights, size_average)

    def forward(self, x: Array, target: Array) -> Any:
        return self.nll.forward(LogSoftMax().forward(x), target)

    def backward(self, x: Array, target: Array) -> Any:
        return LogSoftMax().backward(x, self.nll.backward(x, target))


@dataclass
class KLDCriterion(Criterion):
    """The divergence of N(mean, exp(log_variance)) from N(0, 1), summed, or divided by the first size."""

    size_average: bool = True

    def forward(self, x: list[Array], target: Any) -> Any:
        mean, log_variance = x
        return (mean**2 + np.exp(log_variance) - 1 - log_variance).sum() / 2 / self._batch(mean)

    def backward(self, x: list[Array], target: Any) -> Any:
        mean, log_variance = x
        return [mean / self._batch(mean), (np.exp(log_variance) - 1) / 2 / self._batch(mean)]

    def _batch(self, mean: Array) -> int:
        return len(mean) if self.size_average else 1


class GaussianCriterion(Criterion):
    """The summed negative log-density of the target under N(mean, exp(log_variance))."""

    def forward(self, x: list[Array], target: Array) -> Any:
        mean, log_variance = x
        return (np.log(2 * np.pi) + log_variance + (mean - target) ** 2 / np.exp(log_variance)).sum() / 2

    def backward(self, x: list[Array], target: Array) -> Any:
        error, variance = x[0] - target, np.exp(x[1])
        return [error / variance, (1 - error**2 / variance) / 2]


def _scaled(grad: Any, weight: float) -> Any:
    return [_scaled(entry, weight) for entry in grad] if isinstance(grad, list) else weight * grad


@dataclass
class ParallelCriterion(Criterion):
    """The weighted sum of criterion i on entry i of the input, and of the target unless it is repeated."""

    repeat_target: bool = False
    terms: list[tuple[Criterion, float]] = field(default_factory=list, init=False)

    def add(self, criterion: Criterion, weight: float = 1) -> None:
        """Append a term."""
        self.terms.append((criterion, weight))

    def forward(self, x: list[Any], target: Any) -> Any:
        return sum(w * term.forward(x[i], self._target(target, i)) for i, (term, w) in enumerate(self.terms))

    def backward(self, x: list[Any], target: Any) -> Any:
        return [
            _scaled(term.backward(x[i], self._target(target, i)), w) for i, (term, w) in enumerate(self.terms)
        ]

    def _target(self, target: Any, i: int) -> Any:
        return target if self.repeat_target else target[i]


@dataclass
class TimeDistributedCriterion(Criterion):
    """The sum or the mean of the criterion over the slices of `dimension`, counted from 1."""

    criterion: Criterion
    size_average: bool = False
    dimension: int = 2

    def forward(self, x: Array, target: Array) -> Any:
        return sum(map(self.criterion.forward, self._steps(x), self._steps(target))) / self._divisor(x)

    def backward(self, x: Array, target: Array) -> Any:
        gradients = list(map(self.criterion.backward, self._steps(x), self._steps(target)))
        return np.stack(gradients, self.dimension - 1) / self._divisor(x)

    def _steps(self, x: Array) -> Array:
        return np.moveaxis(x, self.dimension - 1, 0)

    def _divisor(self, x: Array) -> int:
        return len(self._steps(x)) if self.size_average else 1


@dataclass
class TimeDistributedMaskCriterion(Criterion):
    """The mean of ClassNLLCriterion over the labels of (N, T) that aren't `padding_value`."""

    criterion: ClassNLLCriterion
    padding_value: int = 0

    def forward(self, x: Array, target: Array) -> Any:
        terms = self._terms(target)
        return sum(factor * self.criterion.forward(x[rows, t], target[rows, t]) for t, rows, factor in terms)

    def backward(self, x: Array, target: Array) -> Any:
        grad = np.zeros_like(x)
        for t, rows, factor in self._terms(target):
            grad[rows, t] = factor * self.criterion.backward(x[rows, t], target[rows, t])
        return grad

    def _terms(self, target: Array) -> list[tuple[int, Array, float]]:
        """Each step, its rows that count, and the factor that turns their loss into a share of the mean."""
        kept = target != self.padding_value
        counts = kept.sum(0) if self.criterion.size_average else np.ones(kept.shape[1])
        return [(t, kept[:, t], counts[t] / max(kept.sum(), 1)) for t in range(kept.shape[1])]
