"""Further criteria for outputs that are quantities."""

import math
from typing import Any

import numpy as np

from bigdl_lite import _ops
from bigdl_lite._core import Tensor
from bigdl_lite._engine.buffers import shaped_like
from bigdl_lite._engine.declarations import declared, flag, integer, number
from bigdl_lite._engine.tables import Activity
from bigdl_lite.nn.losses.summed import (
    Summed,
    Termwise,
    first_size,
    require_paired,
    require_tensors,
    sample_count,
)

__all__ = [
    "ClassSimplexCriterion",
    "DotProductCriterion",
    "L1Cost",
    "MeanAbsolutePercentageCriterion",
    "MeanSquaredLogarithmicCriterion",
    "PoissonCriterion",
    "SmoothL1Criterion",
    "SmoothL1CriterionWithWeights",
]


@declared
class SmoothL1Criterion(Termwise):
    """The mean or the sum of d ** 2 / 2 where |d| < 1, and of |d| - 1 / 2 elsewhere, for d = x - target."""

    size_average: bool = flag(default=True)

    _loss, _gradient = _ops.smooth_l1, _ops.smooth_l1_backward

    def _operands(self, x: Tensor, target: Tensor) -> tuple[Any, ...]:
        require_paired(x, target)
        inside = outside = self._one(x)
        sigma_squared = 1
        return x, target, inside, outside, sigma_squared


@declared
class SmoothL1CriterionWithWeights(Termwise):
    """Fast R-CNN's sum of outside * smooth_l1(sigma ** 2 * inside * (x - goal)) / sigma ** 2.

    The target is the table [goal, inside, outside], or [goal] or goal alone for weights of 1. The sum is
    divided by `num` if that is positive, and otherwise by the size of x's first dimension.
    """

    sigma: float = number()
    num: int = integer(default=0)

    _loss, _gradient = _ops.smooth_l1, _ops.smooth_l1_backward

    def _operands(self, x: Tensor, target: Activity) -> tuple[Any, ...]:
        entries = [target] if isinstance(target, Tensor) else target
        if len(entries) not in (1, 3):
            raise ValueError("expected as target the table [goal] or [goal, inside weights, outside weights]")
        x, goal, *weights = require_paired(x, *entries)
        inside, outside = weights or (self._one(x), self._one(x))
        return x, goal, inside, outside, self.sigma**2

    def _divisor(self, x: Tensor, *others: Any) -> int:
        return self.num if self.num > 0 else self._mean_divisor(first_size(x))

    def _is_mean(self) -> bool:
        return self.num <= 0


@declared
class L1Cost(Termwise):
    """sum(|x|). The slope at 0 is 0, and the target is not used."""

    size_average = False
    _loss, _gradient = _ops.l1_cost, _ops.l1_cost_backward

    def _operands(self, x: Tensor, target: Any) -> tuple[Any, ...]:
        return require_paired(x)

    def _convert_target(self, x: Activity, target: Any) -> Any:
        return Tensor()  # for any unused target, since a tape notes only a call on Tensors


@declared
class MeanAbsolutePercentageCriterion(Termwise):
    """100 * mean(|x - target| / max(|target|, 1e-7))."""

    _loss, _gradient = _ops.percentage_error, _ops.percentage_error_backward


@declared
class MeanSquaredLogarithmicCriterion(Termwise):
    """mean((log(1 + x) - log(1 + target)) ** 2), with both raised to at least 1e-7."""

    _loss, _gradient = _ops.squared_log_error, _ops.squared_log_error_backward


@declared
class PoissonCriterion(Termwise):
    """mean(x - target * log(x + 1e-7)), for rates x and observed counts."""

    _loss, _gradient = _ops.poisson_nll, _ops.poisson_nll_backward


@declared
class DotProductCriterion(Summed):
    """sum(x * target), which `size_average` divides by the number of samples. A vector is one sample."""

    size_average: bool = flag(default=False)

    def update_output(self, x: Tensor, target: Tensor) -> float:
        require_paired(x, target)
        return _ops.dot(self._total, x, target).item() / self._mean_divisor(sample_count(x))

    def update_grad_input(self, x: Tensor, target: Tensor) -> Tensor:
        require_paired(x, target)
        return _ops.scale(shaped_like(self.grad_input, x), target, 1 / self._mean_divisor(sample_count(x)))


def _simplex(corners: int, dtype: np.dtype[Any]) -> Tensor:
    """A regular simplex, a corner a row. Corner k is the first to use axis k, and later ones balance it."""
    table = Tensor(corners, corners, dtype=dtype).zero()
    for k in range(corners - 1):
        later = corners - 1 - k
        table[k, k] = height = math.sqrt(corners * later / ((corners - 1) * (later + 1)))
        table[k + 1 :, k] = -height / later
    return table


@declared
class ClassSimplexCriterion(Termwise):
    """`MSECriterion` against the label's corner of a regular simplex, whose corners are unit vectors.

    x has `n_classes` elements for each label, and labels count from 1.
    """

    n_classes: int = integer(2)

    _loss, _gradient = _ops.squared_error, _ops.squared_error_backward

    def _build(self) -> None:
        self._corners = _simplex(self.n_classes, self.dtype)

    def _operands(self, x: Tensor, target: Tensor) -> tuple[Any, ...]:
        require_tensors(x, target)
        if x.shape[-1:] != (self.n_classes,) or x.n_element() != target.n_element() * self.n_classes:
            raise ValueError(f"expected a row of {self.n_classes} scores for each label")
        if self._corners.dtype != x.dtype:
            self._corners = _simplex(self.n_classes, x.dtype)
        no_padding, no_limit, norm_type = -1, math.inf, 2
        goal = _ops.lookup(self._buffer("goal", x), self._corners, target, no_padding, no_limit, norm_type)
        return x, goal
