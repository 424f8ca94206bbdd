"""Further criteria for outputs that stand for probabilities."""

import math
from typing import Any

from bigdl_lite import _ops
from bigdl_lite._core import Tensor
from bigdl_lite._engine import checks
from bigdl_lite._engine.buffers import shaped_like
from bigdl_lite._engine.declarations import argument, declared, flag
from bigdl_lite.nn.losses.summed import (
    Summed,
    Termwise,
    WithWeights,
    class_axis,
    optional_weights,
    require_paired,
    require_tensors,
    sample_count,
)

__all__ = [
    "CategoricalCrossEntropy",
    "DistKLDivCriterion",
    "KullbackLeiblerDivergenceCriterion",
    "MultiLabelSoftMarginCriterion",
    "PGCriterion",
    "SoftmaxWithCriterion",
]

_NORMALIZE_MODES = ("FULL", "VALID", "BATCH_SIZE", "NONE")


class _OverSamples(Termwise):
    """A criterion whose mean is over the samples, and not over the elements."""

    def _divisor(self, x: Tensor, *others: Any) -> int:
        return self._mean_divisor(sample_count(x))


@declared
class CategoricalCrossEntropy(_OverSamples):
    """The mean of -log(x[label] / sum(x)), for probabilities x and a one-hot target, both (N, C) or (C,).

    The label is the place of the first maximum in the target's row, so a soft target counts as a hard one.
    """

    _loss, _gradient = _ops.categorical_nll, _ops.categorical_nll_backward


@declared
class KullbackLeiblerDivergenceCriterion(_OverSamples):
    """The mean over samples of sum(target * log(target / x)), with both clipped to [1e-7, 1]."""

    _loss, _gradient = _ops.clipped_kl, _ops.clipped_kl_backward


@declared
class DistKLDivCriterion(Termwise):
    """The mean or the sum of target * (log(target) - x), for log-probabilities x.

    A target of 0 or less adds nothing. The mean is over all elements, not over the samples.
    """

    size_average: bool = flag(default=True)

    _loss, _gradient = _ops.kl_of_logs, _ops.kl_of_logs_backward


@declared
class PGCriterion(_OverSamples):
    """The policy gradient's -sum(target * log(x)), for probabilities x and each action's reward, or else 0.

    `sizeAverage` divides it by the number of samples. A vector is one sample.
    """

    sizeAverage: bool = flag(default=False, attribute="size_average")

    _loss, _gradient = _ops.policy_loss, _ops.policy_loss_backward


@declared
class MultiLabelSoftMarginCriterion(Termwise, WithWeights):
    """`BCECriterion` of `Sigmoid`, computed from the scores x so that it never saturates."""

    weights: Any = optional_weights(default=None)
    size_average: bool = flag(default=True)

    _loss, _gradient = _ops.bce_of_scores, _ops.bce_of_scores_backward

    def _operands(self, x: Tensor, target: Tensor) -> tuple[Any, ...]:
        return *require_paired(x, target), self._weights_for(x)


def _optional_label(name: str, value: object) -> int | None:
    return None if value is None else checks.integer(name, value)


def _normalize_mode(name: str, value: object) -> object:
    if value not in _NORMALIZE_MODES:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, _NORMALIZE_MODES))}, not {value!r}")
    return value


@declared
class SoftmaxWithCriterion(Summed):
    """The cross-entropy of scores of shape (N, C, ...) at each position, for labels of (N, ...) from 1.

    `ignore_label` leaves a position out. The sum is divided by the number of labels that count ("VALID"), of
    all labels ("FULL"), of samples ("BATCH_SIZE"), or by nothing ("NONE").
    """

    ignore_label: int | None = argument(_optional_label, "int", default=None)
    normalize_mode: str = argument(_normalize_mode, "text", default="VALID")

    def update_output(self, x: Tensor, target: Tensor) -> float:
        return _ops.spatial_nll(self._total, *self._operands(x, target)).item()

    def update_grad_input(self, x: Tensor, target: Tensor) -> Tensor:
        logs, *others = self._operands(x, target)
        grad_logs = _ops.spatial_nll_backward(self._buffer("grad_logs", x), logs, *others)
        return _ops.log_softmax_backward(shaped_like(self.grad_input, x), logs, grad_logs, class_axis(x))

    def _operands(self, x: Tensor, target: Tensor) -> tuple[Any, ...]:
        require_tensors(x, target)
        logs = _ops.log_softmax(self._buffer("logs", x), x, class_axis(x))
        divisors = {"VALID": 0, "FULL": target.n_element(), "BATCH_SIZE": sample_count(x), "NONE": 1}
        ignored = math.nan if self.ignore_label is None else self.ignore_label
        return logs, target, self._one(x), ignored, divisors[self.normalize_mode]

    def _is_mean(self) -> bool:
        return self.normalize_mode != "NONE"
