"""What `model.evaluate` and `Optimizer.set_validation` measure."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bigdl_lite import _ops, nn
from bigdl_lite._core import Tensor
from bigdl_lite._engine.copies import private_copy
from bigdl_lite._engine.tables import Activity, describe, tensors_of
from bigdl_lite._inference.batches import EvaluatedResult
from bigdl_lite.nn.losses.summed import checked_criterion

__all__ = ["MAE", "EvaluatedResult", "Loss", "Top1Accuracy", "Top5Accuracy", "Validation", "ValidationMethod"]

_PADDING_LABEL = -1


class Validation(NamedTuple):
    """An entry of `Optimizer.validation_history`: the steps and epochs finished, and each method's result."""

    steps: int
    epochs: int
    results: list[EvaluatedResult]


class ValidationMethod:
    """The base of validation methods. A subclass writes `total`."""

    def total(self, output: Activity, target: Activity) -> float:
        """The measure, summed over a batch's samples. The arguments are Tensors, or tables of them."""
        raise NotImplementedError(f"{type(self).__name__} has no total")


def _scores_and_labels(name: str, output: Activity, target: Activity) -> tuple[NDArray[Any], NDArray[Any]]:
    are_tensors = isinstance(output, Tensor) and isinstance(target, Tensor)
    if not are_tensors or output.dim() > 2 or target.n_element() != output.size(0):
        raise ValueError(
            f"{name} needs scores of shape (samples, classes) and one label a sample, "
            f"but got {describe(output)} and {describe(target)}"
        )
    return output.numpy().reshape(output.size(0), -1), target.numpy().reshape(-1)


def _count_in_top(name: str, scores: NDArray[Any], labels: NDArray[Any], top: int) -> int:
    """How many labels are among their sample's `top` scores. In a tie the earlier class ranks higher."""
    classes = np.arange(1, scores.shape[1] + 1)
    is_label = classes == labels[:, None]
    labelled = is_label.any(axis=1)
    if (unknown := labels[~labelled & (labels != _PADDING_LABEL)]).size:
        raise ValueError(f"{name}: labels count from 1 to {classes.size}, but one is {unknown[0]:g}")
    scores, labels, own = scores[labelled], labels[labelled, None], scores[is_label][:, None]
    ahead = (scores > own) | ((scores == own) & (classes < labels))
    return int(np.count_nonzero((ahead.sum(axis=1) < top) & ~np.isnan(scores).any(axis=1)))


class Top1Accuracy(ValidationMethod):
    """The share of samples whose label, counted from 1, has the highest score.

    A single score a sample is a probability, for the labels 0 and 1: from 0.5 up it predicts 1.
    """

    def total(self, output: Activity, target: Activity) -> float:
        scores, labels = _scores_and_labels("Top1Accuracy", output, target)
        if scores.shape[1] != 1:
            return _count_in_top("Top1Accuracy", scores, labels, 1)
        if (unknown := labels[~np.isin(labels, (0, 1))]).size:
            raise ValueError(f"Top1Accuracy: one score a sample needs the labels 0 and 1, not {unknown[0]:g}")
        ones, zeros = scores[labels == 1], scores[labels == 0]
        return int(np.count_nonzero(ones >= 0.5) + np.count_nonzero(zeros < 0.5))


class Top5Accuracy(ValidationMethod):
    """The share of samples whose label, counted from 1, has one of the five highest scores."""

    def total(self, output: Activity, target: Activity) -> float:
        return _count_in_top("Top5Accuracy", *_scores_and_labels("Top5Accuracy", output, target), 5)


class Loss(ValidationMethod):
    """The mean of the criterion's loss over the batches, each weighted by its size. By default ClassNLL's."""

    def __init__(self, cri: nn.Criterion | None = None) -> None:
        self.cri = None if cri is None else checked_criterion(cri)

    def total(self, output: Activity, target: Activity) -> float:
        first = next(tensors_of(output))
        criterion = nn.ClassNLLCriterion(dtype=first.dtype) if self.cri is None else private_copy(self.cri)
        return criterion.forward(output, target) * first.size(0)


class MAE(ValidationMethod):
    """The mean absolute difference of output and target.

    For several scores and one label a sample, it is that of the label and the class with the highest score.
    """

    def total(self, output: Activity, target: Activity) -> float:
        if not isinstance(output, Tensor) or not isinstance(target, Tensor):
            raise ValueError(f"MAE needs two tensors, but got {describe(output)} and {describe(target)}")
        if output.n_element() == target.n_element() > 0:
            error = _ops.absolute_error(Tensor(1, dtype=np.float64), output, target).item()
            return error / output.n_element() * output.size(0)
        scores, labels = _scores_and_labels("MAE", output, target)
        if (unknown := labels[~np.isin(labels, range(1, scores.shape[1] + 1))]).size:
            raise ValueError(f"MAE: labels count from 1 to {scores.shape[1]}, but one is {unknown[0]:g}")
        classes = np.where(np.isnan(scores).any(axis=1), np.nan, scores.argmax(axis=1) + 1)
        return float(np.abs(classes - labels).sum())
