"""Further criteria for outputs that stand for probabilities."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from .criteria import BCECriterion, Criterion, Termwise, samples
from .regression_criteria import KERAS_EPSILON
from .tensor import Array


class CategoricalCrossEntropy(Criterion):
    """The mean of -log(x[label] / sum(x)). The label is the place of the target's first maximum."""

    def forward(self, x: Array, target: Array) -> Any:
        return np.mean(np.log(x.sum(-1) / x[self._chosen(target)]))

    def backward(self, x: Array, target: Array) -> Any:
        return (1 / x.sum(-1, keepdims=True) - np.where(self._chosen(target), 1 / x, 0)) / samples(x)

    def _chosen(self, target: Array) -> Any:
        return target.argmax(-1)[..., None] == np.arange(target.shape[-1])


class KullbackLeiblerDivergenceCriterion(Termwise):
    """The mean over samples of sum(target * log(target / x)), with both clipped to [1e-7, 1]."""

    def terms(self, x: Array, target: Array) -> Any:
        return self._clipped(target) * np.log(self._clipped(target) / self._clipped(x))

    def slopes(self, x: Array, target: Array) -> Any:
        return np.where(x == self._clipped(x), -self._clipped(target) / x, 0)

    def count(self, x: Array) -> int:
        return samples(x)

    def _clipped(self, values: Array) -> Any:
        return values.clip(KERAS_EPSILON, 1)


@dataclass
class DistKLDivCriterion(Termwise):
    """The mean or the sum of target * (log(target) - x), where the target is positive."""

    size_average: bool = True

    def terms(self, x: Array, target: Array) -> Any:
        return np.where(target > 0, target * (np.log(target) - x), 0)

    def slopes(self, x: Array, target: Array) -> Any:
        return -np.maximum(target, 0)


class PGCriterion(Termwise):
    """-sum(target * log(x)) for targets other than 0, which `sizeAverage` divides by the samples."""

    def __init__(self, sizeAverage: bool = False) -> None:
        self.size_average = sizeAverage

    def terms(self, x: Array, target: Array) -> Any:
        return np.where(target == 0, 0, -target * np.log(x))

    def slopes(self, x: Array, target: Array) -> Any:
        return np.where(target == 0, 0, -target / x)

    def count(self, x: Array) -> int:
        return samples(x)


class MultiLabelSoftMarginCriterion(BCECriterion):
    """BCECriterion of Sigmoid, without its eps."""

    def terms(self, x: Array, target: Array) -> Any:
        return self.weighted(np.logaddexp(0, x) - target * x)

    def slopes(self, x: Array, target: Array) -> Any:
        return self.weighted(1 / (1 + np.exp(-x)) - target)


@dataclass
class SoftmaxWithCriterion(Criterion):
    """The cross-entropy of scores of (N, C, ...) at each position whose label isn't `ignore_label`."""

    ignore_label: int | None = None
    normalize_mode: str = "VALID"

    def forward(self, x: Array, target: Array) -> Any:
        return -(self._share(x, target) * self._logs(x)).sum()

    def backward(self, x: Array, target: Array) -> Any:
        share = self._share(x, target)
        return (np.exp(self._logs(x)) * share.sum(1, keepdims=True) - share).reshape(x.shape)

    def _logs(self, x: Array) -> Any:
        scores = x.reshape(*x.shape[:2], -1)
        return scores - np.logaddexp.reduce(scores, axis=1, keepdims=True)

    def _share(self, x: Array, target: Array) -> Any:
        labels = target.reshape(len(x), 1, -1)
        chosen = (labels == np.arange(x.shape[1])[:, None] + 1) & (labels != self.ignore_label)
        divisors = {"FULL": labels.size, "VALID": chosen.sum(), "BATCH_SIZE": len(x), "NONE": 1}
        return chosen / max(divisors[self.normalize_mode], 1)
