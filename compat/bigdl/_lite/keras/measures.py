"""The validation methods behind BigDL 2's metrics. A class's name is its tag in summaries."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigdl._lite import lenient
from bigdl_lite import Tensor, nn, optim
from bigdl_lite._engine import checks
from bigdl_lite._engine.tables import describe
from bigdl_lite.nn.losses.summed import require_paired, require_tensors

_PADDING = -1


def _from_one(output: Tensor, target: Tensor, first: int) -> Tensor:
    """The labels as counted from 1, for several scores a sample."""
    labels, classes = target.numpy(), np.arange(first, first + output.size(-1))
    if (unknown := labels[~np.isin(labels, [*classes, _PADDING])]).size:
        raise ValueError(
            f"an accuracy's labels count from {first} to {classes[-1]}, but one is {unknown[0]:g}: "
            "Accuracy(zero_based_label=...) says where they start"
        )
    return Tensor(np.where(labels == _PADDING, _PADDING, labels + 1 - first), dtype=output.dtype)


class Top1Accuracy(lenient.Top1Accuracy):
    """For labels that count from `first`, or with None for one-hot rows. One score has the labels 0 and 1."""

    def __init__(self, first: int | None) -> None:
        self.first = first

    def total(self, output: Tensor, target: Tensor) -> float:
        require_tensors(output, target)
        has_several_scores = output.n_element() > output.size(0)
        if self.first is not None:
            return super().total(
                output, _from_one(output, target, self.first) if has_several_scores else target
            )
        if output.dim() != 2 or target.shape != output.shape or not has_several_scores:
            raise ValueError(
                f"CategoricalAccuracy needs one-hot rows of several classes for {describe(output)}, "
                f"not {describe(target)}"
            )
        rows = target.numpy()
        labels = np.where(rows.max(1) > 0, rows.argmax(1) + 1, _PADDING)
        return super().total(output, Tensor(labels, dtype=output.dtype))


class Top5Accuracy(lenient.Top5Accuracy):
    def __init__(self, first: int) -> None:
        self.first = first

    def total(self, output: Tensor, target: Tensor) -> float:
        require_tensors(output, target)
        return super().total(output, _from_one(output, target, self.first))


class MAE(optim.Loss):
    pass


class MSE(optim.Loss):
    def __init__(self) -> None:
        super().__init__(nn.MSECriterion())


def _area(scores: NDArray[Any], is_positive: NDArray[np.bool_]) -> float:
    """The share of pairs in which the positive sample scores above the negative one. A tie counts half."""
    negatives, positives = np.sort(scores[~is_positive]), scores[is_positive]
    below, not_above = np.searchsorted(negatives, positives), np.searchsorted(negatives, positives, "right")
    return float((below + not_above).sum() / (2 * len(positives) * len(negatives)))


class _Ranking:
    """Keeps all scores and labels, since any two samples may be compared."""

    def __init__(self, method: AUC) -> None:
        self._scores: list[NDArray[Any]] = []
        self._positives: list[NDArray[np.bool_]] = []

    def add(self, output: Tensor, target: Tensor) -> None:
        scores, labels = (each.numpy().reshape(output.size(0), -1) for each in require_paired(output, target))
        if (wrong := labels[~np.isin(labels, (0, 1))]).size:
            raise ValueError(f"AUC needs the labels 0 and 1, not {wrong[0]:g}")
        if np.isnan(scores).any():
            raise ValueError("AUC cannot rank a score that is NaN")
        self._scores.append(scores.copy())
        self._positives.append(labels == 1)

    def result(self, sample_count: int) -> optim.EvaluatedResult:
        outputs = zip(np.concatenate(self._scores).T, np.concatenate(self._positives).T, strict=True)
        areas = [
            _area(scores, positives) for scores, positives in outputs if 0 < positives.sum() < len(scores)
        ]
        if not areas:
            raise ValueError("AUC needs samples of both the labels 0 and 1, but all have the same")
        return optim.EvaluatedResult(float(np.mean(areas)), sample_count, "AucScore")


class AUC(optim.ValidationMethod):
    """The area under the ROC curve. It is exact, so `threshold_num` has no effect.

    For several outputs it is the mean over those that have both labels.
    """

    _measure_type = _Ranking

    def __init__(self, threshold_num: int = 200) -> None:
        self.threshold_num = checks.integer("threshold_num", threshold_num, minimum=2)
