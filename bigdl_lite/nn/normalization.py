"""Batch normalisation."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from bigdl_lite import _ops
from bigdl_lite._core import Tensor
from bigdl_lite.nn import _arguments, _dimensions
from bigdl_lite.nn._weighted import Weighted, _Given
from bigdl_lite.nn.initialization import RandomUniform, VariableFormat, Zeros

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["BatchNormalization", "SpatialBatchNormalization"]


class BatchNormalization(Weighted):
    """y = weight * (x - mean) / sqrt(variance + eps) + bias, for each channel of (N, C).

    Training uses the batch's mean and biased variance, and moves `running_mean` and `running_var` towards its
    mean and unbiased variance by the share `momentum`. Evaluation uses the running ones, and takes one sample
    too. The weight starts uniform from 0 to 1 and the bias at 0; without `affine` there are neither.
    """

    _lends_output = _lends_grad_input = True
    _sample_layout = "C"
    bias: Tensor
    grad_bias: Tensor

    def __init__(
        self,
        n_output: int,
        eps: float = 1e-5,
        momentum: float = 0.1,
        affine: bool = True,
        init_weight: ArrayLike | None = None,
        init_bias: ArrayLike | None = None,
        init_grad_weight: ArrayLike | None = None,
        init_grad_bias: ArrayLike | None = None,
        dtype: DTypeLike = np.float32,
    ) -> None:
        super().__init__(dtype)
        self.n_output = _arguments.integer("n_output", n_output, minimum=1)
        self.eps = _arguments.number("eps", eps, minimum=0)
        self.momentum = _arguments.number("momentum", momentum, 0, 1)
        self.affine = bool(affine)
        self.running_mean = self.declare_buffer("running_mean", Tensor(n_output, dtype=dtype), True)
        self.running_var = self.declare_buffer("running_var", Tensor(n_output, dtype=dtype).fill(1), True)
        if affine:
            layout = VariableFormat.ONE_D
            for name, values, method in (
                ("weight", init_weight, RandomUniform(0, 1)),
                ("bias", init_bias, Zeros()),
            ):
                self.declare_parameter(name, [n_output], method if values is None else _Given(), layout)
        given = (init_weight, init_bias, init_grad_weight, init_grad_bias)
        for name, values in zip(("weight", "bias", "grad_weight", "grad_bias"), given, strict=True):
            if values is not None and not affine:
                raise ValueError(f"init_{name} needs affine=True")
            if values is not None:
                self._assign(name, values)
        self.zero_grad_parameters()  # given ones too, as BigDL's constructor does

        self._one, self._zero = Tensor([1], dtype=dtype), Tensor([0], dtype=dtype)
        self._used_batch = False  # whether the last forward used the batch's statistics
        self._centered = self.declare_buffer("_centered")
        self._mean = self.declare_buffer("_mean")
        self._variance = self.declare_buffer("_variance")
        self._inverse = self.declare_buffer("_inverse")  # 1 / deviation
        self._factor = self.declare_buffer("_factor")  # weight / deviation
        self._sum = self.declare_buffer("_sum")
        self._product = self.declare_buffer("_product")

    def set_running_mean(self, running_mean: ArrayLike) -> Self:
        """Replace the running mean."""
        return self._assign("running_mean", running_mean)

    def set_running_std(self, running_std: ArrayLike) -> Self:
        """Replace the running *variance*, as BigDL's method of this name does."""
        return self._assign("running_var", running_std)

    def _assign(self, name: str, values: ArrayLike) -> Self:
        tensor = Tensor(np.asarray(values), dtype=self.dtype)
        if tensor.n_element() != self.n_output:
            raise ValueError(f"{name} must have shape ({self.n_output},), not {tensor.shape}")
        getattr(self, name).copy(tensor)
        return self

    def _channel_shape(self, x: Tensor) -> tuple[int, ...]:
        """The shape in which one number for each channel broadcasts to x."""
        shape, layout = _dimensions.shape_of(x), self._sample_layout
        trailing = len(layout) - layout.index("C")
        rank_fits = len(shape) == len(layout) + 1 or (len(shape) == len(layout) and not self._training)
        if not rank_fits or shape[-trailing] != self.n_output:
            sample = ", ".join(layout).replace("C", str(self.n_output))
            raise ValueError(f"expected shape (N, {sample}), or in evaluation mode one sample")
        return (self.n_output, *[1] * (trailing - 1))

    def update_output(self, x: Tensor) -> Tensor:
        channels = self._channel_shape(x)
        self._used_batch = self._training and x.n_element() > 0
        if self._used_batch:
            mean, variance = self._measure(x, channels)
        else:
            mean, variance = self.running_mean.view(channels), self.running_var
        weight, bias = (self.weight, self.bias.view(channels)) if self.affine else (self._one, self._zero)
        inverse, factor = self._inverse.resize(channels), self._factor.resize(channels)
        _ops.batch_norm_factors(inverse, factor, variance, weight, self.eps)
        return _ops.batch_norm(self.output.resize_as(x), x, mean, factor, bias)

    def _measure(self, x: Tensor, channels: tuple[int, ...]) -> tuple[Tensor, Tensor]:
        """The batch's mean and variance, which the running ones then follow."""
        count, share = x.n_element() // self.n_output, self.momentum
        mean = _ops.sum_to(self._mean.resize(channels), x, 0, 1 / count)
        centered = _ops.sub(self._centered.resize_as(x), x, mean)
        variance = _ops.sum_product_to(self._variance.resize(channels), centered, centered, 0, 1 / count)
        _ops.moving_average(self.running_mean, self.running_mean, mean, 1 - share, share)
        if count > 1:  # one value says nothing of the spread
            unbiased = share * count / (count - 1)
            _ops.moving_average(self.running_var, self.running_var, variance, 1 - share, unbiased)
        return mean, variance

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        self._take_sums(x, grad_output)
        grad_input = self.grad_input.resize_as(x)
        if not self._used_batch:
            return _ops.cmul(grad_input, grad_output, self._factor)
        per_channel = self._inverse, self._factor, self._sum, self._product
        share = self.n_output / x.n_element()
        return _ops.batch_norm_backward(grad_input, grad_output, self._centered, *per_channel, share)

    def acc_grad_parameters(self, x: Tensor, grad_output: Tensor) -> None:
        self._take_sums(x, grad_output)
        self._add_sums()

    def _differentiate(self, x: Tensor, grad_output: Tensor) -> Tensor:
        grad_input = self.update_grad_input(x, grad_output)
        self._add_sums()
        return grad_input

    def _take_sums(self, x: Tensor, grad_output: Tensor) -> None:
        """Each channel's sums of the gradient, and of the gradient times x - mean."""
        channels = self._factor.shape
        if not self._used_batch:
            _ops.sub(self._centered.resize_as(x), x, self.running_mean.view(channels))
        _ops.sum_to(self._sum.resize(channels), grad_output, 0, 1)
        _ops.sum_product_to(self._product.resize(channels), grad_output, self._centered, 0, 1)

    def _add_sums(self) -> None:
        if self.affine and self.scale_w:
            _ops.addcmul(self.grad_weight, self.grad_weight, self._product, self._inverse, self.scale_w)
        if self.affine and self.scale_b:
            _ops.add_scaled(self.grad_bias, self.grad_bias, self._sum, self.scale_b)


class SpatialBatchNormalization(BatchNormalization):
    """`BatchNormalization` for each channel of (N, C, H, W), or with `data_format="NHWC"` of (N, H, W, C)."""

    def __init__(
        self,
        n_output: int,
        eps: float = 1e-5,
        momentum: float = 0.1,
        affine: bool = True,
        init_weight: ArrayLike | None = None,
        init_bias: ArrayLike | None = None,
        init_grad_weight: ArrayLike | None = None,
        init_grad_bias: ArrayLike | None = None,
        data_format: str = "NCHW",
        dtype: DTypeLike = np.float32,
    ) -> None:
        if data_format not in ("NCHW", "NHWC"):
            raise ValueError(f"data_format must be 'NCHW' or 'NHWC', not {data_format!r}")
        given = (init_weight, init_bias, init_grad_weight, init_grad_bias)
        super().__init__(n_output, eps, momentum, affine, *given, dtype)
        self.data_format = data_format
        self._sample_layout = data_format[1:]
