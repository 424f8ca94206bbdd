"""Criteria that want the right answer to win by a margin."""

from typing import Any

from bigdl_lite import _ops
from bigdl_lite._core import Tensor
from bigdl_lite._engine import checks
from bigdl_lite._engine.declarations import argument, declared, flag, number
from bigdl_lite._engine.tables import Activity, unpack_table
from bigdl_lite.nn.losses.summed import (
    Termwise,
    WithWeights,
    first_size,
    labels_of,
    optional_weights,
    require_paired,
    require_tensors,
    sample_count,
)

__all__ = [
    "HingeEmbeddingCriterion",
    "MarginCriterion",
    "MarginRankingCriterion",
    "MultiLabelMarginCriterion",
    "MultiMarginCriterion",
    "SoftMarginCriterion",
]


@declared
class MarginCriterion(Termwise):
    """The mean or the sum of max(0, margin - x * y), or of its square, for labels y of 1 and -1."""

    margin: float = number(default=1.0)
    size_average: bool = flag(default=True)
    squared: bool = flag(default=False)

    _loss, _gradient = _ops.margin_loss, _ops.margin_loss_backward

    def _operands(self, x: Tensor, target: Tensor) -> tuple[Any, ...]:
        return *require_paired(x, target), self.margin, self.squared


@declared
class SoftMarginCriterion(Termwise):
    """The mean or the sum of log(1 + exp(-x * y)), for labels y of 1 and -1."""

    size_average: bool = flag(default=True)

    _loss, _gradient = _ops.soft_margin_loss, _ops.soft_margin_loss_backward


@declared
class MarginRankingCriterion(Termwise):
    """The sum of max(0, margin - y * (a - b)), for the table [a, b] and labels y of 1 and -1.

    `size_average` divides it by the size of y's first dimension. y may come in a table of its own.
    """

    margin: float = number(default=1.0)
    size_average: bool = flag(default=True)

    _loss, _gradient = _ops.ranking_loss, _ops.ranking_loss_backward

    def _operands(self, x: list[Tensor], target: Activity) -> tuple[Any, ...]:
        return *require_paired(*unpack_table(x, "a", "b"), labels_of(target)), self.margin

    def _divisor(self, a: Tensor, *others: Any) -> int:
        _, labels, _ = others
        return self._mean_divisor(first_size(labels))


@declared
class HingeEmbeddingCriterion(Termwise):
    """The mean or the sum of the distance x where the label is 1, and of max(0, margin - x) where -1."""

    margin: float = number(default=1.0)
    size_average: bool = flag(default=True)

    _loss, _gradient = _ops.embedding_hinge, _ops.embedding_hinge_backward

    def _operands(self, x: Tensor, target: Tensor) -> tuple[Any, ...]:
        require_paired(x, target)
        return x, self._require_signs(target), self.margin


class _OverClasses(Termwise):
    """A criterion that divides by the number of classes, with or without `size_average`."""

    def _divisor(self, x: Tensor, *others: Any) -> int:
        classes = x.shape[-1] if x.dim() and x.n_element() else 1
        return classes * self._mean_divisor(sample_count(x))


def _one_or_two(name: str, value: object) -> int:
    power = checks.integer(name, value)
    if power not in (1, 2):
        raise ValueError(f"{name} must be 1 or 2, not {power}")
    return power


@declared
class MultiMarginCriterion(_OverClasses, WithWeights):
    """The mean or the sum over samples of weights[y] * sum(max(0, margin - x[y] + x[i]) ** p) / C.

    x has the shape (N, C) or (C,). The N labels y count from 1, and i is each of the other classes.
    """

    p: int = argument(_one_or_two, "int", default=1)
    weights: Any = optional_weights(default=None)
    margin: float = number(default=1.0)
    size_average: bool = flag(default=True)

    _loss, _gradient = _ops.multi_margin, _ops.multi_margin_backward

    def _operands(self, x: Tensor, target: Tensor) -> tuple[Any, ...]:
        require_tensors(x, target)
        return x, target, self._weights_for(x), self.margin, self.p == 2


@declared
class MultiLabelMarginCriterion(_OverClasses):
    """The mean or the sum over samples of sum(max(0, 1 - x[y] + x[i])) / C, for each label y and non-label i.

    x and the target have the shape (N, C) or (C,). A target's row lists labels from 1, up to its first 0.
    """

    size_average: bool = flag(default=True)

    _loss, _gradient = _ops.multi_label_margin, _ops.multi_label_margin_backward
