"""The commonest criteria, and those that hold others: a loss, and its gradient with respect to the input."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .base import Layer
from .elementwise import LogSoftMax
from .shapes import Identity
from .tensor import Array


class Criterion:
    """A loss."""

    def forward(self, x: Any, target: Any) -> Any:
        """The loss."""
        raise NotImplementedError

    def backward(self, x: Any, target: Any) -> Any:
        """Its gradient with respect to `x`."""
        raise NotImplementedError


class Termwise(Criterion):
    """A sum with a term for each element of x, and the target's element at the same row-major place."""

    size_average = True

    def terms(self, x: Array, target: Array) -> Any:
        """Each element's loss."""
        raise NotImplementedError

    def slopes(self, x: Array, target: Array) -> Any:
        """Each term's derivative."""
        raise NotImplementedError

    def count(self, x: Array) -> int:
        """What `size_average` divides by."""
        return x.size

    def forward(self, x: Array, target: Array) -> Any:
        return self.terms(x, target.reshape(x.shape)).sum() / (self.count(x) if self.size_average else 1)

    def backward(self, x: Array, target: Array) -> Any:
        return self.slopes(x, target.reshape(x.shape)) / (self.count(x) if self.size_average else 1)


def samples(x: Array) -> int:
    """The batch's size. A vector is one sample."""
    return len(np.atleast_2d(x))


def alone(target: Any) -> Any:
    """Labels that may have come in a table of their own."""
    return target[0] if isinstance(target, list) else target


class MSECriterion(Termwise):
    """mean((x - target) ** 2)."""

    def terms(self, x: Array, target: Array) -> Any:
        return (x - target) ** 2

    def slopes(self, x: Array, target: Array) -> Any:
        return 2 * (x - target)


@dataclass
class AbsCriterion(Termwise):
    """The mean or the sum of |x - target|. The slope at 0 is 1."""

    size_average: bool = True

    def terms(self, x: Array, target: Array) -> Any:
        return np.abs(x - target)

    def slopes(self, x: Array, target: Array) -> Any:
        return np.where(x < target, -1, 1)


@dataclass
class BCECriterion(Termwise):
    """The mean or the sum of -weights * (target * log(x + eps) + (1 - target) * log(1 - x + eps))."""

    weights: Array | None = None
    size_average: bool = True
    eps = 1e-12

    def terms(self, x: Array, target: Array) -> Any:
        return -self.weighted(target * np.log(x + self.eps) + (1 - target) * np.log(1 - x + self.eps))

    def slopes(self, x: Array, target: Array) -> Any:
        return self.weighted((x - target) / (x * (1 - x) + self.eps))

    def weighted(self, values: Array) -> Any:
        """The weights have the shape of x, or of one sample."""
        return values if self.weights is None else self.weights * values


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
        error, log_variance = x[0] - target.reshape(x[0].shape), x[1]
        return (np.log(2 * np.pi) + log_variance + error**2 / np.exp(log_variance)).sum() / 2

    def backward(self, x: list[Array], target: Array) -> Any:
        error, variance = x[0] - target.reshape(x[0].shape), np.exp(x[1])
        return [error / variance, (1 - error**2 / variance) / 2]


def _scaled(grad: Any, weight: float) -> Any:
    return [_scaled(entry, weight) for entry in grad] if isinstance(grad, list) else weight * grad


@dataclass
class ParallelCriterion(Criterion):
    """The weighted sum of criterion i on entry i of the input, and of the target unless it is repeated."""

    repeat_target: bool = False
    terms: list[tuple[Criterion, float]] = field(default_factory=list, init=False)

    def add(self, criterion: Criterion, weight: float) -> None:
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


def _added(grads: list[Any]) -> Any:
    return (
        [_added(list(each)) for each in zip(*grads, strict=True)]
        if isinstance(grads[0], list)
        else sum(grads)
    )


class MultiCriterion(Criterion):
    """The weighted sum of several criteria of one input and target."""

    def __init__(self) -> None:
        self.terms: list[tuple[Criterion, float]] = []

    def add(self, criterion: Criterion, weight: float) -> None:
        """Append a term."""
        self.terms.append((criterion, weight))

    def forward(self, x: Any, target: Any) -> Any:
        return sum(weight * term.forward(x, target) for term, weight in self.terms)

    def backward(self, x: Any, target: Any) -> Any:
        return _added([_scaled(term.backward(x, target), weight) for term, weight in self.terms])


@dataclass
class TransformerCriterion(Criterion):
    """The criterion of what two layers make of the input and of the target."""

    criterion: Criterion
    input_transformer: Layer = field(default_factory=Identity)
    target_transformer: Layer = field(default_factory=Identity)

    def forward(self, x: Any, target: Any) -> Any:
        return self.criterion.forward(*self._transformed(x, target))

    def backward(self, x: Any, target: Any) -> Any:
        return self.input_transformer.backward(x, self.criterion.backward(*self._transformed(x, target)))

    def _transformed(self, x: Any, target: Any) -> tuple[Any, Any]:
        goal = self.target_transformer.forward(target)
        return self.input_transformer.forward(x), goal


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
