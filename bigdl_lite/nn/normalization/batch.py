"""Normalisation over a batch, and over neighbouring channels."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from bigdl_lite import _ops
from bigdl_lite._core import Tensor
from bigdl_lite._engine.declarations import (
    declared,
    flag,
    initial,
    integer,
    layout,
    number,
)
from bigdl_lite._engine.labels import label
from bigdl_lite._engine.state import new_weights, settings, walk
from bigdl_lite.nn import _dimensions, _windows
from bigdl_lite.nn._across_batch import AcrossBatch, Gather, gathering
from bigdl_lite.nn._weighted import Weighted
from bigdl_lite.nn.initialization import RandomUniform, VariableFormat, Zeros
from bigdl_lite.nn.module import Module

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["BatchNormalization", "SpatialBatchNormalization", "SpatialCrossMapLRN"]


@declared
class BatchNormalization(Weighted, AcrossBatch):
    """y = weight * (x - mean) / sqrt(variance + eps) + bias, for each channel of (N, C).

    Training uses the batch's mean and biased variance, and moves `running_mean` and `running_var` towards its
    mean and unbiased variance by the share `momentum`. Evaluation uses the running ones, and takes one sample
    too. The weight starts uniform from 0 to 1 and the bias at 0; without `affine` there are neither.
    """

    n_output: int = integer(least=1)
    eps: float = number(least=0, default=1e-5)
    momentum: float = number(0, 1, default=0.1)
    affine: bool = flag(default=True)
    init_weight: ArrayLike | None = initial(default=None)
    init_bias: ArrayLike | None = initial(default=None)
    init_grad_weight: ArrayLike | None = initial(default=None)
    init_grad_bias: ArrayLike | None = initial(default=None)

    _count = 0  # how many values a channel had in the last batch whose statistics were used

    def _build(self) -> None:
        shape = [self.n_output]
        self.running_mean = self.declare_buffer("running_mean", new_weights(shape, self.dtype), True)
        self.running_var = self.declare_buffer("running_var", new_weights(shape, self.dtype, 1), True)
        if self.affine:
            self._declare_unless_given("weight", shape, RandomUniform(0, 1), VariableFormat.ONE_D)
            self._declare_unless_given("bias", shape, Zeros(), VariableFormat.ONE_D)
        self._take_given(lacking="needs affine=True")
        self._one, self._zero = (Tensor([value], dtype=self.dtype).expand(shape) for value in (1, 0))
        self._used_batch = False  # whether the last forward used the batch's statistics
        self._mean = self.declare_buffer("_mean")
        self._inverse = self.declare_buffer("_inverse")  # 1 / deviation
        self._factor = self.declare_buffer("_factor")  # weight / deviation
        self._sum = self.declare_buffer("_sum")  # sum(g)
        self._product = self.declare_buffer("_product")  # sum(g * (x - mean)); in forward, the variance

    def set_running_mean(self, running_mean: ArrayLike) -> Self:
        """Replace the running mean."""
        return self._assign("running_mean", running_mean)

    def set_running_std(self, running_std: ArrayLike) -> Self:
        """Replace the running *variance*, as BigDL's method of this name does."""
        return self._assign("running_var", running_std)

    def _assign(self, name: str, values: ArrayLike) -> Self:
        tensor = Tensor(np.asanyarray(values), dtype=self.dtype)
        if tensor.n_element() != self.n_output:
            raise ValueError(f"{name} must have shape ({self.n_output},), not {tensor.shape}")
        getattr(self, name).copy(tensor)
        return self

    def _letters(self) -> str:
        """A letter for each of a sample's dimensions."""
        return "C"

    def _channel_shape(self, x: Tensor) -> tuple[int, ...]:
        """The shape in which one number for each channel broadcasts to x."""
        shape, letters = _dimensions.shape_of(x), self._letters()
        trailing = len(letters) - letters.index("C")
        rank_fits = len(shape) == len(letters) + 1 or (len(shape) == len(letters) and not self.is_training())
        if not rank_fits or shape[-trailing] != self.n_output:
            sample = ", ".join(letters).replace("C", str(self.n_output))
            raise ValueError(f"expected shape (N, {sample}), or in evaluation mode one sample")
        return (self.n_output, *[1] * (trailing - 1))

    def update_output(self, x: Tensor) -> Tensor:
        channels = self._channel_shape(x)
        self._used_batch = self.is_training() and x.n_element() > 0 and not settings(self).holds_statistics
        y: Tensor = self.output.resize_as(x)
        mean, variance = self.running_mean.view(channels), self.running_var
        weight, bias = (self._one, self._zero) if self.bias is None else (self.weight, self.bias)
        gather = gathering.get()
        if self._used_batch:
            mean, variance = self._mean.resize(channels), self._product.resize(channels)
            _ops.normalize_batch(y, mean, variance, x, weight, bias, x.dim() - len(channels), self.eps)
            self._count = x.n_element() // self.n_output
            if gather:
                parts = gather(self, True, [self._count, mean.numpy(), variance.numpy()])
                self._count, mean, variance = self._follow_parts(parts)
                self._mean.copy(mean)
            else:
                self._move_running_statistics(mean, variance, self._count)
        inverse, factor = self._inverse.resize(channels), self._factor.resize(channels)
        _ops.batch_norm_factors(inverse, factor, variance, weight, self.eps)
        if self._used_batch and not gather:
            return y
        return _ops.batch_norm(y, x, mean, factor, bias.view(channels))

    def _gathers(self) -> bool:
        return self.is_training() and not settings(self).holds_statistics

    def _stop_gathering(self) -> None:
        settings(self).holds_statistics = True

    def _follow_parts(self, parts: list[Any]) -> tuple[int, Tensor, Tensor]:
        """Gives the whole batch's count, mean and variance, from each part's."""
        count = sum(size for size, _, _ in parts)
        mean = sum(size / count * own.astype(float) for size, own, _ in parts)
        variance = sum(size / count * (within + (own - mean) ** 2) for size, own, within in parts)
        moments = Tensor(mean, dtype=self.dtype), Tensor(variance, dtype=self.dtype)
        self._move_running_statistics(*moments, count)
        return count, *moments

    def _move_running_statistics(self, mean: Tensor, variance: Tensor, count: int) -> None:
        share = self.momentum
        _ops.moving_average(self.running_mean, self.running_mean, mean, 1 - share, share)
        if count > 1:  # one value says nothing of the variance
            unbiased = share * count / (count - 1)
            _ops.moving_average(self.running_var, self.running_var, variance, 1 - share, unbiased)

    def _backward(self, x: Tensor, grad_output: Tensor, to_input: bool, to_weights: bool) -> Tensor:
        grad_input: Tensor = self.grad_input.resize_as(x) if to_input else self.grad_input
        factor = self._factor
        mean = self._mean if self._used_batch else self.running_mean
        total, product = self._sum.resize_as(factor), self._product.resize_as(factor)
        gather = gathering.get()
        # The op skips the input's gradient if it is given an empty Tensor for it.
        through_batch = grad_input if to_input and self._used_batch and not gather else x.empty_instance()
        given = grad_output, x, mean, self._inverse, factor
        _ops.normalize_batch_backward(through_batch, total, product, *given, x.dim() - factor.dim())
        if to_weights and self.affine:
            _ops.addcmul(self.grad_weight, self.grad_weight, product, self._inverse, 1)
        if to_weights and self.grad_bias is not None:
            _ops.add(self.grad_bias, self.grad_bias, total)
        if to_input and not self._used_batch:
            _ops.cmul(grad_input, grad_output, factor)
        elif to_input and gather:
            self._through_all_parts(gather, x, grad_output)
        return grad_input

    def _through_all_parts(self, gather: Gather, x: Tensor, grad_output: Tensor) -> None:
        """grad_input = factor * (g - mean(g) - (x - mean) * mean(g * (x - mean)) / deviation ** 2)"""
        parts = gather(self, False, np.stack([self._sum.numpy(), self._product.numpy()]))
        shift, slope = (Tensor(each, dtype=self.dtype) for each in np.sum(parts, axis=0) / -self._count)
        slope.cmul(self._inverse).cmul(self._inverse).cmul(self._factor)
        _ops.batch_norm(self.grad_input, x, self._mean, slope, shift.cmul(self._factor))
        _ops.addcmul(self.grad_input, self.grad_input, grad_output, self._factor, 1)


def require_several_values(model: Module) -> None:
    """Check the model after a forward call on one sample, in a run that has no larger batch."""
    for layer in walk(model):
        if isinstance(layer, BatchNormalization) and layer._used_batch and layer._count == 1:
            raise ValueError(
                f"{label(layer)} gets one value a channel from a batch of one sample, so it would output its "
                "bias alone, and nothing before it would train: use a larger batch size, such as 32, "
                "or call freeze_statistics()"
            )


@declared
class SpatialBatchNormalization(BatchNormalization):
    """`BatchNormalization` for each channel of (N, C, H, W), or with `data_format="NHWC"` of (N, H, W, C)."""

    data_format: str = layout(default="NCHW")

    def _letters(self) -> str:
        return self.data_format[1:]


@declared
class SpatialCrossMapLRN(Module):
    """y = x / (k + alpha * the mean of x ** 2 over the `size` nearest channels) ** beta, for (N, C, H, W).

    `size` is odd, and channels beyond the edge count as 0. `data_format="NHWC"` takes (N, H, W, C).
    """

    size: int = integer(least=1, default=5)
    alpha: float = number(default=1.0)
    beta: float = number(default=0.75)
    k: float = number(default=1.0)
    data_format: str = layout(default="NCHW", scala="format")

    def _build(self) -> None:
        if self.size % 2 == 0:
            raise ValueError(f"size must be odd, not {self.size}")
        self._squares, self._shares = self._declare_buffers("_squares _shares")

    def _neighbour_sums(self, out: Tensor, a: Tensor, b: Tensor) -> Tensor:
        images = (_windows.channels_first(each, self.data_format) for each in (out.resize_as(a), a, b))
        _ops.neighbour_sums(*images, self.size // 2)
        return out

    def _power_scalars(self) -> tuple[float, float, float]:
        return -self.beta, self.alpha / self.size, self.k

    def _factor(self, out: Tensor) -> Tensor:
        """out = (k + alpha * the mean of the squares) ** -beta."""
        return _ops.power(out.resize_as(self._squares), self._squares, *self._power_scalars())

    def update_output(self, x: Tensor) -> Tensor:
        _dimensions.require_layout(x, self.data_format)
        self._neighbour_sums(self._squares, x, x)
        return _ops.cmul(self.output, self._factor(self.output), x)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        shares = self._shares.resize_as(x)
        _ops.power_backward(shares, self._squares, grad_output, *self._power_scalars())
        grad_input = self._neighbour_sums(self.grad_input, shares, x).cmul(x).mul(2)
        return _ops.addcmul(grad_input, grad_input, self._factor(shares), grad_output, 1)
