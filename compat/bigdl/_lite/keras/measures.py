"""The validation methods behind BigDL 2's metrics. A class's name is its tag in summaries."""

from __future__ import annotations

import numpy as np

from bigdl._lite import lenient
from bigdl_lite import Tensor, nn, optim
from bigdl_lite.nn import _arguments
from bigdl_lite.nn._activity import describe
from bigdl_lite.nn._summed import require_paired, require_tensors

_GUARD = 1e-6  # for a class with no positive or no negative sample


class Top1Accuracy(lenient.Top1Accuracy):
    """For labels that count from `first`, or with None for one-hot rows. One score has the labels 0 and 1."""

    def __init__(self, first: int | None) -> None:
        self.first = first

    def total(self, output: Tensor, target: Tensor) -> float:
        require_tensors(output, target)
        if self.first is not None:
            shift = 1 - self.first if output.n_element() > output.size(0) else 0
            return super().total(output, target.clone().add(shift))
        if output.dim() != 2 or target.shape != output.shape:
            raise ValueError(
                f"CategoricalAccuracy needs one-hot rows for {describe(output)}, not {describe(target)}"
            )
        return super().total(output, Tensor(target.numpy().argmax(1) + 1, dtype=output.dtype))


class Top5Accuracy(lenient.Top5Accuracy):
    def __init__(self, first: int) -> None:
        self.first = first

    def total(self, output: Tensor, target: Tensor) -> float:
        require_tensors(target)
        return super().total(output, target.clone().add(1 - self.first))


class MAE(optim.Loss):
    pass


class MSE(optim.Loss):
    def __init__(self) -> None:
        super().__init__(nn.MSECriterion())


class _Curves:
    """For each label and output, how many scores reach exactly so many of the thresholds."""

    def __init__(self, method: AUC) -> None:
        steps = np.arange(2, count := method.threshold_num, dtype=np.float32) / np.float32(count - 1)
        self._thresholds = np.array([-1e-7, *steps, 1 + 1e-7], np.float32)
        self._counts = np.zeros((2, 1, count + 1))

    def add(self, output: Tensor, target: Tensor) -> None:
        scores, labels = (each.numpy().reshape(output.size(0), -1) for each in require_paired(output, target))
        if (wrong := labels[~np.isin(labels, (0, 1))]).size:
            raise ValueError(f"AUC needs the labels 0 and 1, not {wrong[0]:g}")
        if np.isnan(scores).any():
            raise ValueError("AUC cannot rank a score that is NaN")
        reached = np.searchsorted(self._thresholds, scores, "right")
        counts = np.zeros((2, scores.shape[1], self._counts.shape[2]))
        np.add.at(counts, (labels.astype(int), np.arange(scores.shape[1]), reached), 1)
        self._counts = self._counts + counts

    def result(self, sample_count: int) -> optim.EvaluatedResult:
        negatives, positives = self._counts[..., ::-1].cumsum(-1)  # from the highest threshold down
        false_rates = negatives[:, :-1] / (negatives[:, -1:] + _GUARD)
        true_rates = (positives[:, :-1] + _GUARD) / (positives[:, -1:] + _GUARD)
        areas = (np.diff(false_rates) * (true_rates[:, 1:] + true_rates[:, :-1])).sum(1) / 2
        return optim.EvaluatedResult(float(areas.mean()), sample_count, "AucScore")


class AUC(optim.ValidationMethod):
    """The area under the ROC curve through so many thresholds in [0, 1]. For several outputs, their mean."""

    _measure_type = _Curves

    def __init__(self, threshold_num: int = 200) -> None:
        self.threshold_num = _arguments.integer("threshold_num", threshold_num, minimum=2)
