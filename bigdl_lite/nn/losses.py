"""The criteria. None keeps anything from `forward` for `backward`, and an empty batch has the loss 0."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from bigdl_lite import _ops
from bigdl_lite._core import Tensor
from bigdl_lite.nn._activity import Activity, unpack_table
from bigdl_lite.nn._buffers import shaped_like
from bigdl_lite.nn.criterion import Criterion

__all__ = [
    "AbsCriterion",
    "BCECriterion",
    "ClassNLLCriterion",
    "CrossEntropyCriterion",
    "GaussianCriterion",
    "KLDCriterion",
    "MSECriterion",
]


def _require_paired(*tensors: Activity) -> None:
    """Elements pair in row-major order. Broadcasting would hide a target of the wrong shape."""
    for tensor in tensors:
        if not isinstance(tensor, Tensor):
            raise TypeError("expected a tensor, but got a table")
        if tensor.n_element() != tensors[0].n_element():
            raise ValueError(f"shapes {tensors[0].shape} and {tensor.shape} must have as many elements")


class _Summed(Criterion):
    """A sum of terms, which `size_average` turns into their mean."""

    def __init__(self, size_average: bool = True, dtype: DTypeLike = np.float32) -> None:
        super().__init__(dtype)
        self.size_average = bool(size_average)
        self._total = Tensor(1, dtype=np.float64)

    def _divisor(self, terms: int) -> int:
        return terms if self.size_average and terms else 1


class _WeightedSum(_Summed):
    def __init__(
        self, weights: ArrayLike | None = None, size_average: bool = True, dtype: DTypeLike = np.float32
    ) -> None:
        super().__init__(size_average, dtype)
        self.weights = None if weights is None else Tensor(np.asarray(weights), dtype=self.dtype)
        if self.weights is not None and self.weights.dim() == 0:
            raise TypeError(f"weights must be an array or a list, not {weights!r}")
        self._converted = Tensor(np.ones(()), dtype=self.dtype)

    def _weights_for(self, x: Tensor) -> Tensor:
        """The weights in x's type, or without any, a 1 that has no dimensions."""
        if self.weights is not None and self.weights.dtype == x.dtype:
            return self.weights
        if self._converted.dtype != x.dtype:
            self._converted = Tensor(np.ones(()), dtype=x.dtype)
        if self.weights is None:
            return self._converted.resize(()).fill(1)
        return self._converted.resize_as(self.weights).copy(self.weights)


class MSECriterion(_Summed):
    """mean((x - target) ** 2), for x and a target of as many elements."""

    def __init__(self, dtype: DTypeLike = np.float32) -> None:
        super().__init__(True, dtype)

    def update_output(self, x: Tensor, target: Tensor) -> float:
        _require_paired(x, target)
        return _ops.squared_error(self._total, x, target).item() / self._divisor(x.n_element())

    def update_grad_input(self, x: Tensor, target: Tensor) -> Tensor:
        _require_paired(x, target)
        factor = 1 / self._divisor(x.n_element())
        return _ops.squared_error_backward(shaped_like(self.grad_input, x), x, target, factor)


class AbsCriterion(_Summed):
    """The mean or the sum of |x - target|, for x and a target of as many elements. The slope at 0 is 1."""

    def update_output(self, x: Tensor, target: Tensor) -> float:
        _require_paired(x, target)
        return _ops.absolute_error(self._total, x, target).item() / self._divisor(x.n_element())

    def update_grad_input(self, x: Tensor, target: Tensor) -> Tensor:
        _require_paired(x, target)
        factor = 1 / self._divisor(x.n_element())
        return _ops.absolute_error_backward(shaped_like(self.grad_input, x), x, target, factor)


class BCECriterion(_WeightedSum):
    """The mean or the sum of -weights * (target * log(x + 1e-12) + (1 - target) * log(1 - x + 1e-12)).

    x holds probabilities, and the target as many elements. `weights` has the shape of x or of one sample.
    """

    def update_output(self, x: Tensor, target: Tensor) -> float:
        _require_paired(x, target)
        return _ops.bce(self._total, x, target, self._weights_for(x)).item() / self._divisor(x.n_element())

    def update_grad_input(self, x: Tensor, target: Tensor) -> Tensor:
        _require_paired(x, target)
        factor = 1 / self._divisor(x.n_element())
        return _ops.bce_backward(shaped_like(self.grad_input, x), x, target, self._weights_for(x), factor)


class ClassNLLCriterion(_WeightedSum):
    """The mean or the sum of -x[label], weighted by class, for x of shape (N, C) or (C,) and N labels.

    Labels count from 1, and -1 leaves a sample out. The mean divides by the sum of the labels' weights.
    Without `logProbAsInput`, x holds plain probabilities, which are clipped to [1e-8, 1 - 1e-8].
    """

    def __init__(
        self,
        weights: ArrayLike | None = None,
        size_average: bool = True,
        logProbAsInput: bool = True,
        dtype: DTypeLike = np.float32,
    ) -> None:
        super().__init__(weights, size_average, dtype)
        self.logProbAsInput = bool(logProbAsInput)

    def update_output(self, x: Tensor, target: Tensor) -> float:
        return _ops.class_nll(self._total, *self._operands(x, target)).item()

    def update_grad_input(self, x: Tensor, target: Tensor) -> Tensor:
        return _ops.class_nll_backward(shaped_like(self.grad_input, x), *self._operands(x, target))

    def _operands(self, x: Tensor, target: Tensor) -> tuple[Tensor, Tensor, Tensor, bool, bool]:
        _require_paired(x)
        return x, target, self._weights_for(x), self.size_average, self.logProbAsInput


class CrossEntropyCriterion(ClassNLLCriterion):
    """`ClassNLLCriterion` of `LogSoftMax`: x holds scores, of shape (N, C) or (C,)."""

    def __init__(
        self, weights: ArrayLike | None = None, size_average: bool = True, dtype: DTypeLike = np.float32
    ) -> None:
        super().__init__(weights, size_average, True, dtype)
        self._logs, self._grad_logs = Tensor(), Tensor()

    def update_output(self, x: Tensor, target: Tensor) -> float:
        return super().update_output(self._log_softmax(x), target)

    def update_grad_input(self, x: Tensor, target: Tensor) -> Tensor:
        logs, self._grad_logs = self._log_softmax(x), shaped_like(self._grad_logs, x)
        _ops.class_nll_backward(self._grad_logs, *self._operands(logs, target))
        return _ops.log_softmax_backward(shaped_like(self.grad_input, x), logs, self._grad_logs, x.dim() - 1)

    def _log_softmax(self, x: Tensor) -> Tensor:
        _require_paired(x)
        self._logs = shaped_like(self._logs, x)
        return _ops.log_softmax(self._logs, x, x.dim() - 1)


class KLDCriterion(_Summed):
    """The divergence of N(mean, exp(log_variance)) from N(0, 1), for the table [mean, log_variance].

    That is sum(mean ** 2 + exp(log_variance) - 1 - log_variance) / 2, which `size_average` divides by the
    size of the first dimension. The target is not used.
    """

    def update_output(self, x: list[Tensor], target: Any) -> float:
        divisor = self._batch_divisor(x)
        return _ops.kld(self._total, *x).item() / divisor

    def update_grad_input(self, x: list[Tensor], target: Any) -> list[Tensor]:
        divisor = self._batch_divisor(x)
        grad_input: list[Tensor] = shaped_like(self.grad_input, x)
        _ops.kld_backward(*grad_input, *x, 1 / divisor)
        return grad_input

    def _batch_divisor(self, x: list[Tensor]) -> int:
        _require_paired(*unpack_table(x, "mean", "log_variance"))
        return self._divisor(x[0].size(0) if x[0].dim() else 1)

    def _convert_target(self, x: Activity, target: Any) -> Any:
        return target


class GaussianCriterion(_Summed):
    """The target's negative log-density under N(mean, exp(log_variance)), for the table [mean, log_variance].

    That is sum(log(2 pi) + log_variance + (target - mean) ** 2 / exp(log_variance)) / 2.
    """

    def __init__(self, dtype: DTypeLike = np.float32) -> None:
        super().__init__(False, dtype)

    def update_output(self, x: list[Tensor], target: Tensor) -> float:
        _require_paired(*unpack_table(x, "mean", "log_variance"), target)
        return _ops.gaussian_nll(self._total, *x, target).item()

    def update_grad_input(self, x: list[Tensor], target: Tensor) -> list[Tensor]:
        _require_paired(*unpack_table(x, "mean", "log_variance"), target)
        grad_input: list[Tensor] = shaped_like(self.grad_input, x)
        _ops.gaussian_nll_backward(*grad_input, *x, target)
        return grad_input
