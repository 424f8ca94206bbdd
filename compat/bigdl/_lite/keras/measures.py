"""The validation methods behind BigDL 2's metrics. A class's name is its tag in summaries."""

from __future__ import annotations

import numpy as np

from bigdl._lite import lenient
from bigdl_lite import Tensor, nn, optim
from bigdl_lite._engine.tables import describe
from bigdl_lite.nn.losses.summed import require_tensors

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
