"""The validation methods. Each is a function of all samples' outputs and targets, and of the batch size."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .criteria import ClassNLLCriterion
from .tensor import Array

Method = Callable[[Array, Array, int], Any]


def _ranking(scores: Array) -> Any:
    """The places along the last axis, from the highest score down. In a tie the earlier comes first."""
    return np.argsort(-scores, kind="stable")


def _share_in_top(output: Array, target: Array, top: int) -> Any:
    return np.mean((_ranking(output)[:, :top] + 1 == target.reshape(-1, 1)).any(axis=1))


def Top1Accuracy() -> Method:
    """Labels count from 1. A single score is a probability, for the labels 0 and 1."""

    def measure(output: Array, target: Array, _: int) -> Any:
        if output.shape[1] == 1:
            return np.mean((output.ravel() >= 0.5) == target.ravel())
        return _share_in_top(output, target, 1)

    return measure


def Top5Accuracy() -> Method:
    """The share of labels among the five highest scores."""
    return lambda output, target, _: _share_in_top(output, target, 5)


def Loss(cri: Any = None) -> Method:
    """The mean of the batches' losses, each weighted by its size."""

    def measure(output: Array, target: Array, batch_size: int) -> Any:
        batches = [slice(start, start + batch_size) for start in range(0, len(output), batch_size)]
        losses = [(cri or ClassNLLCriterion()).forward(output[rows], target[rows]) for rows in batches]
        return np.average(losses, weights=[len(output[rows]) for rows in batches])

    return measure


def MAE() -> Method:
    """The mean absolute error: of the output, or of the best class if there are fewer targets than scores."""

    def measure(output: Array, target: Array, _: int) -> Any:
        guess = output.ravel() if output.size == target.size else output.argmax(axis=1) + 1
        return np.mean(np.abs(guess - target.ravel()))

    return measure


def _mean_gain(output: Array, target: Array, neg_num: int, gain: Callable[[Any], Any]) -> Any:
    """Of the item whose label is 1 in each group of neg_num + 1, over all the ranks that it ties for."""
    groups = zip(output.reshape(-1, neg_num + 1), output.ravel()[target.ravel() == 1], strict=True)
    ranks = (np.arange((scores > own).sum(), (scores >= own).sum()) + 1 for scores, own in groups)
    return np.mean([np.mean(gain(each)) for each in ranks])


def HitRatio(k: int = 10, neg_num: int = 100) -> Method:
    """The share of ranks up to k."""
    return lambda output, target, _: _mean_gain(output, target, neg_num, lambda ranks: ranks <= k)


def NDCG(k: int = 10, neg_num: int = 100) -> Method:
    """The mean of 1 / log2(1 + rank), with 0 for a rank beyond k."""
    return lambda output, target, _: _mean_gain(
        output, target, neg_num, lambda ranks: (ranks <= k) / np.log2(1 + ranks)
    )


def MeanAveragePrecision(k: int, classes: int) -> Method:
    """Labels count from 0. Each member in its class's top k counts the best precision from it on.

    A class whose scores are all alike gets no more than chance.
    """

    def of_class(scores: Array, is_member: Any) -> Any:
        places = np.flatnonzero(is_member[_ranking(scores)[:k]])
        precisions = [(found + 1) / (place + 1) for found, place in enumerate(places)]
        average = sum(max(precisions[found:]) / is_member.sum() for found in range(len(places)))
        chance = is_member.mean() * min(k / len(scores), 1)
        return min(average, chance) if (scores == scores[0]).all() else average

    return lambda output, target, _: np.mean(
        [of_class(output[:, c], target.ravel() == c) for c in range(classes)]
    )
