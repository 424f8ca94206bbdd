"""The commonest criteria."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from bigdl_lite import _ops
from bigdl_lite._core import Tensor
from bigdl_lite._engine.buffers import shaped_like
from bigdl_lite._engine.declarations import declared, flag
from bigdl_lite._engine.tables import Activity, unpack_table
from bigdl_lite.nn.losses.summed import (
    Summed,
    Termwise,
    WithWeights,
    first_size,
    optional_weights,
    require_paired,
    require_tensors,
)

__all__ = [
    "AbsCriterion",
    "BCECriterion",
    "ClassNLLCriterion",
    "CrossEntropyCriterion",
    "GaussianCriterion",
    "KLDCriterion",
    "MSECriterion",
]


@declared
class MSECriterion(Termwise):
    """mean((x - target) ** 2), for x and a target of as many elements."""

    _loss, _gradient = _ops.squared_error, _ops.squared_error_backward


@declared
class AbsCriterion(Termwise):
    """The mean or the sum of |x - target|, for x and a target of as many elements. The slope at 0 is 1."""

    size_average: bool = flag(default=True)

    _loss, _gradient = _ops.absolute_error, _ops.absolute_error_backward


@declared
class BCECriterion(Termwise, WithWeights):
    """The mean or the sum of -weights * (target * log(x + 1e-12) + (1 - target) * log(1 - x + 1e-12)).

    x holds probabilities, and the target as many elements. `weights` has the shape of x or of one sample.
    """

    weights: Any = optional_weights(default=None)
    size_average: bool = flag(default=True)

    _loss, _gradient = _ops.bce, _ops.bce_backward

    def _operands(self, x: Tensor, target: Tensor) -> tuple[Any, ...]:
        return *require_paired(x, target), self._weights_for(x)


@declared
class ClassNLLCriterion(WithWeights):
    """The mean or the sum of -x[label], weighted by class, for x of shape (N, C) or (C,) and N labels.

    Labels count from 1, and -1 leaves a sample out. The mean divides by the sum of the labels' weights.
    Without `logProbAsInput`, x holds plain probabilities, which are clipped to [1e-8, 1 - 1e-8].
    """

    weights: Any = optional_weights(default=None)
    size_average: bool = flag(default=True)
    logProbAsInput: bool = flag(default=True)

    def update_output(self, x: Tensor, target: Tensor) -> float:
        return _ops.class_nll(self._total, *self._operands(x, target)).item()

    def update_grad_input(self, x: Tensor, target: Tensor) -> Tensor:
        return _ops.class_nll_backward(shaped_like(self.grad_input, x), *self._operands(x, target))

    def _operands(self, x: Tensor, target: Tensor) -> tuple[Tensor, Tensor, Tensor, bool, bool]:
        require_tensors(x, target)
        return x, target, self._weights_for(x), self.size_average, self.logProbAsInput


class CrossEntropyCriterion(ClassNLLCriterion):
    """`ClassNLLCriterion` of `LogSoftMax`: x holds scores, of shape (N, C) or (C,)."""

    def __init__(
        self, weights: ArrayLike | None = None, size_average: bool = True, dtype: DTypeLike = np.float32
    ) -> None:
        super().__init__(weights, size_average, dtype=dtype)

    def update_output(self, x: Tensor, target: Tensor) -> float:
        return super().update_output(self._log_softmax(x), target)

    def update_grad_input(self, x: Tensor, target: Tensor) -> Tensor:
        logs = self._log_softmax(x)
        grad_logs = _ops.class_nll_backward(self._buffer("grad_logs", x), *self._operands(logs, target))
        return _ops.log_softmax_backward(shaped_like(self.grad_input, x), logs, grad_logs, x.dim() - 1)

    def _log_softmax(self, x: Tensor) -> Tensor:
        require_tensors(x)
        return _ops.log_softmax(self._buffer("logs", x), x, x.dim() - 1)


@declared
class KLDCriterion(Termwise):
    """The divergence of N(mean, exp(log_variance)) from N(0, 1), for the table [mean, log_variance].

    That is sum(mean ** 2 + exp(log_variance) - 1 - log_variance) / 2, which `size_average` divides by the
    size of the first dimension. The target is not used.
    """

    size_average: bool = flag(default=True)

    _loss, _gradient = _ops.kld, _ops.kld_backward

    def _operands(self, x: list[Tensor], target: Any) -> tuple[Any, ...]:
        return require_paired(*unpack_table(x, "mean", "log_variance"))

    def _divisor(self, mean: Tensor, *others: Any) -> int:
        return self._mean_divisor(first_size(mean))

    def _convert_target(self, x: Activity, target: Any) -> Any:
        return Tensor()  # for any unused target, since a tape notes only a call on Tensors


@declared
class GaussianCriterion(Summed):
    """The target's negative log-density under N(mean, exp(log_variance)), for the table [mean, log_variance].

    That is sum(log(2 pi) + log_variance + (target - mean) ** 2 / exp(log_variance)) / 2.
    """

    size_average = False

    def update_output(self, x: list[Tensor], target: Tensor) -> float:
        require_paired(*unpack_table(x, "mean", "log_variance"), target)
        return _ops.gaussian_nll(self._total, *x, target).item()

    def update_grad_input(self, x: list[Tensor], target: Tensor) -> list[Tensor]:
        require_paired(*unpack_table(x, "mean", "log_variance"), target)
        grad_input: list[Tensor] = shaped_like(self.grad_input, x)
        _ops.gaussian_nll_backward(*grad_input, *x, target)
        return grad_input
