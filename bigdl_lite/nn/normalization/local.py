"""Normalisation over each pixel's neighbours, for (C, H, W) or (N, C, H, W)."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigdl_lite import _ops
from bigdl_lite._core import Tensor, require_unmasked
from bigdl_lite._engine.buffers import constant
from bigdl_lite._engine.declarations import argument, declared, integer, number
from bigdl_lite._engine.state import in_meta_init, new_constant, skip_draws
from bigdl_lite.nn import _windows
from bigdl_lite.nn.activations import Square
from bigdl_lite.nn.arithmetic import Power
from bigdl_lite.nn.containers.composite import Composed
from bigdl_lite.nn.containers.plain import ConcatTable, chain
from bigdl_lite.nn.module import Module
from bigdl_lite.nn.pooling import SpatialAveragePooling
from bigdl_lite.nn.shapes.views import Identity
from bigdl_lite.nn.tables.arithmetic import CMulTable

__all__ = [
    "SpatialContrastiveNormalization",
    "SpatialDivisiveNormalization",
    "SpatialSubtractiveNormalization",
    "SpatialWithinChannelLRN",
]


@declared
class SpatialWithinChannelLRN(Composed):
    """y = x / (1 + alpha * the mean of x ** 2 over `size` x `size` pixels) ** beta. `size` is odd."""

    size: int = integer(least=1, default=5)
    alpha: float = number(default=1.0)
    beta: float = number(default=0.75)

    def _build(self) -> None:
        if self.size % 2 == 0:
            raise ValueError(f"size must be odd, not {self.size}")
        dtype, size = self.dtype, self.size
        mean = SpatialAveragePooling(size, size, 1, 1, size // 2, size // 2, dtype=dtype)
        factor = chain(Square(dtype), mean, Power(-self.beta, self.alpha, 1, dtype=dtype))
        self.body = chain(ConcatTable().add(Identity(dtype)).add(factor), CMulTable(dtype=dtype))


def _kernel(name: str, value: Any) -> NDArray[Any]:
    require_unmasked(value)
    kernel = np.ones((9, 9)) if value is None else np.asarray(value)
    has_centre = kernel.ndim in (1, 2) and all(size % 2 for size in kernel.shape)
    if kernel.dtype.kind not in "biuf" or not has_centre:
        raise ValueError(
            f"{name} must be a vector or a matrix of numbers with odd sizes, not shape {kernel.shape}"
        )
    if not in_meta_init() and not 0 < abs(kernel.sum()) < np.inf:
        raise ValueError(f"{name} is divided by its sum, which is {kernel.sum()}")
    return kernel


@declared
class _LocalNormalization(Module):
    """Averages over the planes, and over the neighbours with the weights `kernel`, by default 9 x 9 ones.

    A vector stands for its outer product. `coverage` is the share of the kernel that lies within the image.
    """

    n_input_plane: int = integer(least=1, default=1)
    kernel: Any = argument(_kernel, "constant", default=None)

    def _keep_kernel(self, estimators: int) -> None:
        """BigDL draws weights for each estimator's convolutions, and then overwrites them."""
        planes, size = self.n_input_plane, self.kernel.size
        draws = planes * size + 1
        if self.kernel.ndim == 1:
            draws += planes * (size + 1)
        skip_draws(estimators * draws)
        self.declare_buffer("kernel", new_constant(self.kernel, self.dtype), persistent=True)
        self._filter, self._total, self._coverage = self._declare_buffers("_filter _total _coverage")
        self._plane, self._blurred = self._declare_buffers("_plane _blurred")

    def _prepare(self, x: Tensor) -> None:
        """Fill the filter and the coverage, and size the buffers of one plane."""
        shape, kernel = _windows.image_shape(x, self.n_input_plane), self.kernel
        weights = self._filter.resize(1, 1, 1, kernel.size(0), kernel.size(-1))
        if kernel.dim() == 2:
            _ops.copy(weights, kernel)
        else:
            _ops.cmul(weights, kernel[:, None], kernel)
        weights.cdiv(_ops.sum_to(self._total.resize(()), weights))
        self._blur(self._coverage, constant(self.dtype, 1).expand(1, *shape[-2:]))
        for buffer in self._plane, self._blurred:
            buffer.resize(*shape[:-3], 1, *shape[-2:])

    def _blur(self, out: Tensor, plane: Tensor, transposed: bool = False) -> Tensor:
        """out = the weighted mean of each pixel's neighbours, with zeros beyond the edges."""
        windows = [each for size in self._filter.shape[3:] for each in (size, 1, size // 2, size // 2)]
        op = _ops.convolve_transposed if transposed else _ops.convolve
        no_bias = self._filter.view(-1)[:0]
        return op(out.resize_as(plane), plane, self._filter, no_bias, *windows)

    def _mean_of_planes(self, x: Tensor) -> Tensor:
        return _ops.sum_to(self._plane, x, alpha=1 / self.n_input_plane)

    def _centred(self, out: Tensor, x: Tensor) -> Tensor:
        """out = x - blur(mean(x)) / coverage."""
        means = self._blur(self._blurred, self._mean_of_planes(x)).cdiv(self._coverage)
        return _ops.sub(out.resize_as(x), x, means)

    def _centred_backward(self, out: Tensor, gradient: Tensor) -> Tensor:
        grad_means = self._mean_of_planes(gradient).cdiv(self._coverage)
        through_means = self._blur(self._blurred, grad_means, transposed=True)
        return _ops.sub(out.resize_as(gradient), gradient, through_means)


@declared
class SpatialSubtractiveNormalization(_LocalNormalization):
    """y = x - the mean, weighted by `kernel`, of each pixel's neighbours in all `n_input_plane` planes."""

    def _build(self) -> None:
        self._keep_kernel(estimators=1)

    def update_output(self, x: Tensor) -> Tensor:
        self._prepare(x)
        return self._centred(self.output, x)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return self._centred_backward(self.grad_input, grad_output)


@declared
class _Dividing(_LocalNormalization):
    threshold: float = number(default=1e-4)
    thresval: float = number(default=1e-4)

    def _declare_state(self, estimators: int) -> None:
        self._keep_kernel(estimators)
        self._deviations, self._divisors = self._declare_buffers("_deviations _divisors")

    def _divided(self, x: Tensor) -> Tensor:
        """y = x / deviation, with deviation = sqrt(blur(mean(x ** 2))) / coverage."""
        squares = _ops.sum_product_to(self._plane, x, x, alpha=1 / self.n_input_plane)
        deviations = self._blur(self._deviations, squares).sqrt().cdiv(self._coverage)
        divisors = self._divisors.resize_as(deviations)
        _ops.threshold(divisors, deviations, deviations, self.threshold, self.thresval)
        return _ops.cdiv(self.output.resize_as(x), x, divisors)

    def _divided_backward(self, x: Tensor, gradient: Tensor) -> Tensor:
        """g / deviation - x * blur_transposed(mean(g * x) / deviation ** 3 / coverage ** 2)"""
        terms = _ops.sum_product_to(self._plane, gradient, x, alpha=-1 / self.n_input_plane)
        for divisor in self._divisors, self._divisors, self._divisors, self._coverage, self._coverage:
            terms.cdiv(divisor)
        _ops.threshold(terms, self._deviations, terms, self.threshold, 0)  # `thresval` has no slope
        factors = self._blur(self._blurred, terms, transposed=True)
        grad_input = _ops.cmul(self.grad_input.resize_as(x), x, factors)
        return _ops.addcdiv(grad_input, grad_input, gradient, self._divisors, 1)


@declared
class SpatialDivisiveNormalization(_Dividing):
    """y = x / the root mean square, weighted by `kernel`, of each pixel's neighbours in all planes.

    A divisor of `threshold` or less becomes `thresval`.
    """

    def _build(self) -> None:
        self._declare_state(estimators=2)

    def update_output(self, x: Tensor) -> Tensor:
        self._prepare(x)
        return self._divided(x)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return self._divided_backward(x, grad_output)


@declared
class SpatialContrastiveNormalization(_Dividing):
    """`SpatialSubtractiveNormalization`, and then `SpatialDivisiveNormalization`."""

    def _build(self) -> None:
        self._declare_state(estimators=3)
        self._centred_x = self.declare_buffer("_centred_x")

    def update_output(self, x: Tensor) -> Tensor:
        self._prepare(x)
        return self._divided(self._centred(self._centred_x, x))

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        grad_centred = self._divided_backward(self._centred_x, grad_output)
        return self._centred_backward(self.grad_input, grad_centred)
