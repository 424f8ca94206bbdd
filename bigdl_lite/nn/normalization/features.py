"""Layers that normalise each sample's features."""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from typing import Any

from bigdl_lite import _ops
from bigdl_lite import functional as F
from bigdl_lite._core import Tensor
from bigdl_lite._engine import checks
from bigdl_lite._engine.batch import within_samples
from bigdl_lite._engine.buffers import constant
from bigdl_lite._engine.declarations import argument, declared, flag, integer, number, regularizer, sizes
from bigdl_lite._engine.state import is_hollow
from bigdl_lite.nn import _dimensions
from bigdl_lite.nn._weighted import Weighted
from bigdl_lite.nn.arithmetic import CMul
from bigdl_lite.nn.containers.composite import Composed
from bigdl_lite.nn.containers.plain import chain
from bigdl_lite.nn.initialization import ConstInitMethod, Ones
from bigdl_lite.nn.module import Module
from bigdl_lite.nn.reductions import largest, largest_backward

__all__ = ["GroupNorm", "LayerNormalization", "Normalize", "NormalizeScale"]

_LARGEST = sys.float_info.max  # BigDL's way to ask for the maximum norm
_LAYER_NORM_EPS = 1e-6  # what the op layer_norm adds to the variance


def _order(name: str, value: object) -> float:
    if (order := _LARGEST if value == math.inf else checks.number(name, value)) <= 0:
        raise ValueError(f"{name} must be above 0, not {value}")
    return order


def power_sums(out: Tensor, x: Tensor, p: float, scratch: Tensor) -> Tensor:
    """out = |x| ** p, summed to its shape."""
    if p == 2:
        return _ops.sum_product_to(out, x, x)
    return _ops.sum_to(out, _ops.abs(scratch.resize_as(x), x).pow(p))


def power_slopes(x: Tensor, p: float, eps: float, scratch: Tensor) -> Tensor:
    """The derivative of |x| ** p / p. Below p = 2, `eps` keeps it finite at 0."""
    if p == 2:
        return x
    sizes = _ops.abs(scratch.resize_as(x), x)
    return _ops.share(sizes, x, _ops.power(sizes, sizes, 2 - p, 1, eps if p < 2 else 0))


@declared
class Normalize(Module):
    """y = x / (sum(|x| ** p) + eps) ** (1 / p) along C of (C,), (N, C) or (N, C, H, W).

    With an infinite p, y = x / (max(|x|) + eps).
    """

    p: float = argument(_order, "float")
    eps: float = number(least=0, default=1e-10)
    _keeps_output = True

    def _build(self) -> None:
        self._sums, self._norms, self._pull, self._sizes = self._declare_buffers("_sums _norms _pull _sizes")

    def _axis(self, x: Tensor) -> int:
        if len(_dimensions.shape_of(x)) not in (1, 2, 4):
            raise ValueError("expected shape (C,), (N, C) or (N, C, H, W)")
        return within_samples(x.shape, min(x.dim() - 1, 1), "give each sample a vector")

    def _lines(self, x: Tensor) -> Tensor:
        return _ops.abs(self._sizes.resize_as(x), x).view(_dimensions.around(x.shape, self._axis(x)))

    def update_output(self, x: Tensor) -> Tensor:
        axis = self._axis(x)
        sums = self._sums.resize(_dimensions.resized(x.shape, axis, 1))
        (
            largest(sums, self._lines(x)) if self.p == _LARGEST else power_sums(sums, x, self.p, self._sizes)
        ).add(self.eps)
        norms = _ops.power(self._norms.resize_as(sums), sums, 1 if self.p == _LARGEST else 1 / self.p, 1, 0)
        return _ops.cdiv(self.output.resize_as(x), x, norms)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        grad_input: Tensor = self.grad_input.resize_as(x)
        pull = _ops.sum_product_to(self._pull.resize_as(self._sums), grad_output, self.output, alpha=-1).cdiv(
            self._sums
        )
        if self.p == _LARGEST:
            _ops.bend(
                grad_input, x, largest_backward(grad_input, self._lines(x), pull), constant(self.dtype, -1)
            )
        else:
            _ops.cmul(grad_input, power_slopes(x, self.p, self.eps, self._sizes), pull)
        return _ops.addcdiv(grad_input, grad_input, grad_output, self._norms, 1)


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
        if not is_hollow():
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
