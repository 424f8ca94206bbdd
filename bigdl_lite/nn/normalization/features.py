"""Layers that normalise each sample's features."""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from typing import Any

from bigdl_lite import _ops
from bigdl_lite import functional as F
from bigdl_lite._core import Tensor, empty, empty_like
from bigdl_lite._engine import checks
from bigdl_lite._engine.batch import within_samples
from bigdl_lite._engine.buffers import constant
from bigdl_lite._engine.declarations import argument, declared, flag, integer, number, regularizer, sizes
from bigdl_lite._engine.state import in_meta_init
from bigdl_lite.nn import _dimensions
from bigdl_lite.nn._weighted import Weighted
from bigdl_lite.nn.arithmetic import CMul
from bigdl_lite.nn.containers.composite import Composed
from bigdl_lite.nn.containers.plain import chain
from bigdl_lite.nn.initialization import ConstInitMethod, Ones
from bigdl_lite.nn.module import Module

__all__ = ["GroupNorm", "LayerNormalization", "Normalize", "NormalizeScale"]

_LARGEST = sys.float_info.max  # BigDL's way to ask for the maximum norm
_LAYER_NORM_EPS = 1e-6  # what the op layer_norm adds to the variance


def _order(name: str, value: object) -> float:
    if (order := _LARGEST if value == math.inf else checks.number(name, value)) <= 0:
        raise ValueError(f"{name} must be above 0, not {value}")
    return order


def _summed_products(a: Tensor, b: Tensor, shape: Sequence[int]) -> Tensor:
    """a * b, summed to the shape in one pass."""
    return _ops.sum_product_to(empty(shape, a.dtype), a, b)


def _vector_axis(x: Tensor) -> int:
    if len(_dimensions.shape_of(x)) not in (1, 2, 4):
        raise ValueError("expected shape (C,), (N, C) or (N, C, H, W)")
    return within_samples(x.shape, min(x.dim() - 1, 1), "give each sample a vector")


@declared
class Normalize(Module):
    """y = x / (sum(|x| ** p) + eps) ** (1 / p) along C of (C,), (N, C) or (N, C, H, W).

    With an infinite p, y = x / (max(|x|) + eps).
    """

    p: float = argument(_order, "float")
    eps: float = number(least=0, default=1e-10)
    _keeps_output = True

    def _build(self) -> None:
        self._total = self.declare_buffer("_total")  # the sum or the maximum, with eps

    def update_output(self, x: Tensor) -> Tensor:
        self._total = self._sum_or_maximum(x) + self.eps
        return _ops.cdiv(self.output.resize_as(x), x, self._norm())

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        """g / norm - sum(g * y) / total * slope. The tape would take about twice as long."""
        share = -_summed_products(grad_output, self.output, self._total.shape) / self._total
        return self._times_slope(share, x).addcdiv(1, grad_output, self._norm())

    def _norm(self) -> Tensor:
        return self._total if self.p == _LARGEST else self._total ** (1 / self.p)

    def _sum_or_maximum(self, x: Tensor) -> Tensor:
        axis = _vector_axis(x)
        if self.p == 2:
            return _summed_products(x, x, _dimensions.resized(x.shape, axis, 1))
        if self.p == _LARGEST:
            return F.max(F.abs(x), axis=axis, keepdims=True)
        return F.sum(F.abs(x).pow(self.p), axis=axis, keepdims=True)

    def _times_slope(self, share: Tensor, x: Tensor) -> Tensor:
        """The slope is that of |x| ** p / p, or of max(|x|). Below p = 2, `eps` keeps it finite at 0."""
        if self.p == 2:
            return x * share
        if self.p == _LARGEST:
            axis = _vector_axis(x)
            winners = F.argmax(F.abs(x), axis=axis, keepdims=True)
            at_winners = _ops.add_along(empty_like(x).zero(), share, winners, axis)
            return _ops.bend(at_winners, x, at_winners, constant(self.dtype, -1))
        divisor = F.abs(x)
        _ops.power(divisor, divisor, 2 - self.p, 1, self.eps if self.p < 2 else 0)
        return _ops.share(divisor, x, divisor).cmul(share)


@declared
class NormalizeScale(Composed):
    """`Normalize`, and then a `CMul(size)` whose weight starts as `scale`."""

    p: float = argument(_order, "float")
    scale: float = number()
    size: Sequence[int] = sizes()
    w_regularizer: Any = regularizer(default=None)
    eps: float = number(least=0, default=1e-10)

    def _build(self) -> None:
        scaling = CMul(self.size, self.w_regularizer, dtype=self.dtype)
        if not in_meta_init():
            scaling.set_init_method(ConstInitMethod(self.scale))
        self.body = chain(Normalize(self.p, self.eps, dtype=self.dtype), scaling)


@declared
class LayerNormalization(Weighted):
    """y = weight * (x - mean) / sqrt(variance + 1e-6) + bias, along the last dimension of (..., hidden_size).

    The weight starts at 1 and the bias at 0.
    """

    hidden_size: int = integer(least=1)

    def _build(self) -> None:
        self.declare_parameter("weight", [self.hidden_size], Ones())
        self.declare_parameter("bias", [self.hidden_size])
        self._normalized, self._scaled = self._declare_buffers("_normalized _scaled")

    def update_output(self, x: Tensor) -> Tensor:
        if _dimensions.shape_of(x)[-1:] != (self.hidden_size,):
            raise ValueError(f"expected shape (..., {self.hidden_size})")
        normalized = _ops.layer_norm(self._normalized.resize_as(x), x, x.dim() - 1)
        return _ops.scale_shift(self.output.resize_as(x), normalized, self.weight, self._bias_operand())

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        scaled = _ops.cmul(self._scaled.resize_as(x), grad_output, self.weight)
        return _ops.layer_norm_backward(self.grad_input.resize_as(x), x, scaled, x.dim() - 1)

    def acc_grad_parameters(self, x: Tensor, grad_output: Tensor) -> None:
        _ops.sum_product_to(self.grad_weight, grad_output, self._normalized, beta=1)
        self._accumulate_bias(grad_output, -1)


@declared
class GroupNorm(Weighted):
    """y = weight * (x - mean) / sqrt(variance + eps) + bias, over each group of channels of (N, C, ...).

    A sample's `num_channels` channels form `num_groups` groups of neighbours, each with its own mean and
    biased variance. Each channel's weight starts at 1 and its bias at 0; without `affine` there are neither.
    """

    num_groups: int = integer(least=1)
    num_channels: int = integer(least=1)
    eps: float = number(default=1e-5)
    affine: bool = flag(default=True)

    def _build(self) -> None:
        if self.num_channels % self.num_groups:
            raise ValueError(f"num_groups ({self.num_groups}) must divide num_channels ({self.num_channels})")
        if self.eps <= 0:
            raise ValueError(f"eps must be above 0, not {self.eps}")
        if self.affine:
            self.declare_parameter("weight", [self.num_channels], Ones())
            self.declare_parameter("bias", [self.num_channels])

    def update_output(self, x: Tensor) -> Tensor:
        if _dimensions.shape_of(x)[1:2] != (self.num_channels,):
            raise ValueError(f"expected shape (N, {self.num_channels}, ...)")
        groups = F.reshape(x, (len(x), self.num_groups, math.prod(x.shape[1:]) // self.num_groups))
        scaled = groups * math.sqrt(_LAYER_NORM_EPS / self.eps)  # so that the op's eps counts as this layer's
        y = _ops.layer_norm.new(scaled, 2).view(x.shape)
        if self.bias is None:
            return y
        channels = (self.num_channels, *[1] * (x.dim() - 2))
        return _ops.scale_shift.new(y, self.weight.view(channels), self.bias.view(channels))
