"""Validation methods that rank samples against each other, and so are no mean over the samples."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigdl_lite._core import Tensor
from bigdl_lite._engine import checks
from bigdl_lite._engine.tables import Activity, describe
from bigdl_lite._inference.batches import EvaluatedResult
from bigdl_lite.optim.validation import ValidationMethod, _scores_and_labels

__all__ = ["NDCG", "HitRatio", "MeanAveragePrecision"]


class _Groups:
    """Ranks each group's positive item. A group may span batches."""

    def __init__(self, method: _OfRanks) -> None:
        self._method, self._size = method, method.neg_num + 1
        self._unfinished = np.empty((2, 0))  # scores and labels
        self._total, self._count = 0.0, 0

    def _refusal(self, cause: str) -> ValueError:
        needs = f"groups of neg_num + 1 = {self._size} scores in a row, each group with one label of 1"
        return ValueError(f"{type(self._method).__name__} needs {needs}, but {cause}")

    def add(self, output: Activity, target: Activity) -> None:
        are_tensors = isinstance(output, Tensor) and isinstance(target, Tensor)
        if not are_tensors or output.n_element() != target.n_element():
            raise self._refusal(f"got {describe(output)} and {describe(target)}")
        items = np.hstack([self._unfinished, [output.numpy().ravel(), target.numpy().ravel()]])
        whole, self._unfinished = np.hsplit(items, [items.shape[1] // self._size * self._size])
        scores, labels = whole.reshape(2, -1, self._size)
        positives = np.count_nonzero(labels == 1, axis=1)
        if (wrong := np.flatnonzero(positives != 1)).size:
            raise self._refusal(f"group {self._count + wrong[0]} has {positives[wrong[0]]}")
        own = scores[labels == 1][:, None]
        ahead, level = (np.count_nonzero(compare(scores, own), axis=1) for compare in (np.greater, np.equal))
        ranks = np.arange(1, min(self._method.k, self._size) + 1)
        sums = np.concatenate([[0], self._method._gains(ranks).cumsum()])  # of the gains up to each rank
        first, last = (np.minimum(each, len(ranks)) for each in (ahead, ahead + level))
        gains = (sums[last] - sums[first]) / np.maximum(level, 1)  # the mean over the ranks that it ties for
        for gain in gains[~np.isnan(scores).any(axis=1)].tolist():  # one by one, so that batches don't matter
            self._total += gain
        self._count += len(gains)

    def result(self, sample_count: int) -> EvaluatedResult:
        if self._unfinished.size or not self._count:
            raise self._refusal(f"the last has {self._unfinished.shape[1]} scores")
        return EvaluatedResult(self._total / self._count, self._count, self._method._tag())


class _OfRanks(ValidationMethod):
    _measure_type = _Groups

    def __init__(self, k: int = 10, neg_num: int = 100) -> None:
        self.k = checks.integer("k", k, minimum=1)
        self.neg_num = checks.integer("neg_num", neg_num, minimum=0)

    def _gains(self, ranks: NDArray[Any]) -> NDArray[Any]:
        raise NotImplementedError

    def _tag(self) -> str:
        return type(self).__name__


class HitRatio(_OfRanks):
    """The share of groups whose positive item is among the `k` with the highest scores.

    A group is `neg_num` + 1 scores in a row, of which one has the label 1. A tie counts as the mean over all
    the ways to break it.
    """

    def _gains(self, ranks: NDArray[Any]) -> NDArray[Any]:
        return np.ones(len(ranks))

    def _tag(self) -> str:
        return f"HitRate@{self.k}"


class NDCG(_OfRanks):
    """As HitRatio, but a hit counts 1 / log2(1 + its rank)."""

    def _gains(self, ranks: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(1 / np.log2(1.0 + ranks))


class _Leaders:
    """Keeps each class's k highest scores so far. In a tie the earlier sample ranks higher."""

    def __init__(self, method: MeanAveragePrecision) -> None:
        self._k, self._classes = method.k, np.arange(method.classes)
        self._scores = [np.empty((method.classes, 0), np.float32)]
        self._hits = [np.empty((method.classes, 0), bool)]
        self._members = np.zeros(method.classes, int)
        self._unsorted = 0
        self._lowest, self._highest = np.full(method.classes, np.inf), np.full(method.classes, -np.inf)

    def add(self, output: Activity, target: Activity) -> None:
        scores, labels = _scores_and_labels("MeanAveragePrecision", output, target)
        count, is_member = self._classes.size, self._classes[:, None] == labels
        if scores.shape[1] < count:
            raise ValueError(f"MeanAveragePrecision has {count} classes, but got {describe(output)}")
        if (unknown := labels[~is_member.any(axis=0)]).size:
            raise ValueError(
                f"MeanAveragePrecision: labels count from 0 to {count - 1}, but one is {unknown[0]:g}"
            )
        self._scores.append(scores.T[:count].copy())
        self._hits.append(is_member & ~np.isnan(self._scores[-1]))
        self._lowest = np.minimum(self._lowest, self._scores[-1].min(axis=1))
        self._highest = np.maximum(self._highest, self._scores[-1].max(axis=1))
        self._members += is_member.sum(axis=1)
        self._unsorted += len(labels)
        if self._unsorted >= self._k:  # no sooner, or a large k would be sorted for each batch
            self._keep_leaders()

    def _keep_leaders(self) -> None:
        scores, hits = np.hstack(self._scores), np.hstack(self._hits)
        leaders = self._classes[:, None], np.argsort(-scores, kind="stable")[:, : self._k]
        self._scores, self._hits, self._unsorted = [scores[leaders]], [hits[leaders]], 0

    def result(self, sample_count: int) -> EvaluatedResult:
        self._keep_leaders()
        hits = self._hits[0]
        precisions = hits.cumsum(axis=1) / np.arange(1, hits.shape[1] + 1)
        best_onwards = np.maximum.accumulate(precisions[:, ::-1], axis=1)[:, ::-1]
        averages = (best_onwards * hits).sum(axis=1) / np.maximum(self._members, 1)
        # Scores that are all alike rank nothing, so the order of the samples must earn them nothing.
        chance = self._members / sample_count * hits.shape[1] / sample_count
        averages = np.where(self._lowest == self._highest, np.minimum(averages, chance), averages)
        return EvaluatedResult(float(averages.mean()), sample_count, f"MAP@{self._k}")


class MeanAveragePrecision(ValidationMethod):
    """The mean over the classes of the average precision in each one's `k` highest scores, as in VOC 2010.

    As in BigDL, its labels count from 0, and a class without samples counts as 0. A class whose scores are
    all alike gets no more than chance.
    """

    _measure_type = _Leaders

    def __init__(self, k: int, classes: int) -> None:
        self.k = checks.integer("k", k, minimum=1)
        self.classes = checks.integer("classes", classes, minimum=1)
