"""Validation methods that rank samples against each other, and so are no mean over the samples."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigdl_lite._core import Tensor
from bigdl_lite._engine.declarations import declared, integer
from bigdl_lite._engine.tables import Activity, describe
from bigdl_lite._inference.batches import EvaluatedResult
from bigdl_lite.nn.losses.summed import require_paired
from bigdl_lite.optim.validation import ValidationMethod, _scores_and_labels

__all__ = ["AUC", "NDCG", "HitRatio", "MeanAveragePrecision"]


class _Groups:
    """Ranks each group's positive item. A group may span batches."""

    def __init__(self, method: _RankMetric) -> None:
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


@declared
class _RankMetric(ValidationMethod):
    _measure_type = _Groups

    k: int = integer(1, default=10)
    neg_num: int = integer(0, default=100)

    def _gains(self, ranks: NDArray[Any]) -> NDArray[Any]:
        raise NotImplementedError

    def _tag(self) -> str:
        return type(self).__name__


class HitRatio(_RankMetric):
    """The share of groups whose positive item is among the `k` with the highest scores.

    A group is `neg_num` + 1 scores in a row, of which one has the label 1. A tie counts as the mean over all
    the ways to break it.
    """

    def _gains(self, ranks: NDArray[Any]) -> NDArray[Any]:
        return np.ones(len(ranks))

    def _tag(self) -> str:
        return f"HitRate@{self.k}"


class NDCG(_RankMetric):
    """As HitRatio, but a hit counts 1 / log2(1 + its rank)."""

    def _gains(self, ranks: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(1 / np.log2(1.0 + ranks))


class _TopScores:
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
            self._keep_top()

    def _keep_top(self) -> None:
        scores, hits = np.hstack(self._scores), np.hstack(self._hits)
        top = self._classes[:, None], np.argsort(-scores, kind="stable")[:, : self._k]
        self._scores, self._hits, self._unsorted = [scores[top]], [hits[top]], 0

    def result(self, sample_count: int) -> EvaluatedResult:
        self._keep_top()
        hits = self._hits[0]
        precisions = hits.cumsum(axis=1) / np.arange(1, hits.shape[1] + 1)
        best_onwards = np.maximum.accumulate(precisions[:, ::-1], axis=1)[:, ::-1]
        averages = (best_onwards * hits).sum(axis=1) / np.maximum(self._members, 1)
        # Scores that are all alike rank nothing, so the order of the samples must earn them nothing.
        chance = self._members / sample_count * hits.shape[1] / sample_count
        averages = np.where(self._lowest == self._highest, np.minimum(averages, chance), averages)
        return EvaluatedResult(float(averages.mean()), sample_count, f"MAP@{self._k}")


@declared
class MeanAveragePrecision(ValidationMethod):
    """The mean over the classes of the average precision in each one's `k` highest scores, as in VOC 2010.

    As in BigDL, its labels count from 0, and a class without samples counts as 0. A class whose scores are
    all alike gets no more than chance.
    """

    _measure_type = _TopScores

    k: int = integer(1)
    classes: int = integer(1)


def _roc_area(scores: NDArray[Any], is_positive: NDArray[np.bool_]) -> float:
    """The share of pairs in which the positive sample scores above the negative one. A tie counts half."""
    negatives, positives = np.sort(scores[~is_positive]), scores[is_positive]
    below, not_above = np.searchsorted(negatives, positives), np.searchsorted(negatives, positives, "right")
    return float((below + not_above).sum() / (2 * len(positives) * len(negatives)))


class _AllScores:
    """Keeps all scores and labels, since any two samples may be compared."""

    def __init__(self, method: AUC) -> None:
        self._scores: list[NDArray[Any]] = []
        self._positives: list[NDArray[np.bool_]] = []

    def add(self, output: Activity, target: Activity) -> None:
        output, target = require_paired(output, target)
        scores, labels = (each.numpy().reshape(output.size(0), -1) for each in (output, target))
        if (wrong := labels[~np.isin(labels, (0, 1))]).size:
            raise ValueError(f"AUC needs the labels 0 and 1, not {wrong[0]:g}")
        if np.isnan(scores).any():
            raise ValueError("AUC cannot rank a score that is NaN")
        self._scores.append(scores.copy())
        self._positives.append(labels == 1)

    def result(self, sample_count: int) -> EvaluatedResult:
        outputs = zip(np.concatenate(self._scores).T, np.concatenate(self._positives).T, strict=True)
        areas = [
            _roc_area(scores, positives) for scores, positives in outputs if 0 < positives.sum() < len(scores)
        ]
        if not areas:
            raise ValueError("AUC needs samples of both the labels 0 and 1, but all have the same")
        return EvaluatedResult(float(np.mean(areas)), sample_count, "AucScore")


@declared
class AUC(ValidationMethod):
    """The area under the ROC curve. It is exact, so `threshold_num` has no effect.

    For several outputs it is the mean over those that have both labels.
    """

    _measure_type = _AllScores

    threshold_num: int = integer(2, default=200)
