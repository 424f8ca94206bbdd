"""ReLU's relatives with a curved, trained or random lower part. x = 0 belongs to that part."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from bigdl_lite import _ops
from bigdl_lite._core import Tensor
from bigdl_lite.nn import _arguments, _dimensions
from bigdl_lite.nn._buffers import constant
from bigdl_lite.nn._declaration import argument, declared, flag, integer, number, sizes
from bigdl_lite.nn._state import parameters_of, skip_draws
from bigdl_lite.nn._weighted import JointBackward
from bigdl_lite.nn.initialization import (
    ConstInitMethod,
    InitializationMethod,
    Ones,
    VariableFormat,
    Xavier,
    Zeros,
)
from bigdl_lite.nn.module import Module

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["ELU", "PReLU", "RReLU", "SReLU"]


@declared
class ELU(Module):
    """y = x where x > 0, and alpha * (exp(x) - 1) elsewhere, for x of any shape."""

    alpha: float = number(default=1.0)
    inplace: bool = flag(default=False)

    def update_output(self, x: Tensor) -> Tensor:
        return _ops.elu(self.output.resize_as(x), x, self.alpha)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return _ops.elu_backward(self.grad_input.resize_as(x), x, grad_output, self.alpha)


@declared
class PReLU(Module):
    """y = x where x > 0, and weight * x elsewhere, with a trained weight that starts at 0.25.

    That is one number or, with `n_output_plane`, one for each C of (C,), (N, C), (C, H, W) or (N, C, H, W).
    """

    n_output_plane: int = integer(least=0, default=0)

    def _build(self) -> None:
        shape, start = [self.n_output_plane or 1], ConstInitMethod(0.25)
        self.weight, self.grad_weight = self.declare_parameter("weight", shape, start, VariableFormat.ONE_D)
        self._below = self.declare_buffer("_below")

    def _fit(self, weight: Tensor, x: Tensor) -> Tensor:
        if not self.n_output_plane:
            return weight.view(())
        if x.size(axis := _dimensions.channel_axis(x)) != self.n_output_plane:
            raise ValueError(f"expected {self.n_output_plane} channels, in dimension {axis + 1}")
        return weight.view(-1, *[1] * (x.dim() - axis - 1))

    def update_output(self, x: Tensor) -> Tensor:
        return _ops.bend(self.output.resize_as(x), x, x, self._fit(self.weight, x))

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return _ops.bend(self.grad_input.resize_as(x), x, grad_output, self._fit(self.weight, x))

    def acc_grad_parameters(self, x: Tensor, grad_output: Tensor) -> None:
        if self.scale_w:
            below = _ops.clamp(self._below.resize_as(x), x, -math.inf, 0)
            _ops.sum_product_to(
                self._fit(self.grad_weight, x), grad_output, below, beta=1, alpha=self.scale_w
            )


@declared
class RReLU(Module):
    """y = x where x > 0, else x times a draw from `lower` to `upper`; in evaluation, their mean."""

    lower: float = number(default=1.0 / 8)
    upper: float = number(default=1.0 / 3)
    inplace: bool = flag(default=False)

    def _build(self) -> None:
        if not 0 < self.lower < self.upper:
            raise ValueError(f"expected 0 < lower < upper, but got {self.lower} and {self.upper}")
        self.noise, self._is_low, self._draws = self._declare_buffers("noise _is_low _draws")
        self._count = self.declare_buffer("_count", Tensor(dtype="float64"))

    def update_output(self, x: Tensor) -> Tensor:
        if self.is_training():  # as in BigDL, only the elements that need one take a draw
            is_low = _ops.threshold(self._is_low.resize_as(x), x, constant(self.dtype, 0), 0, 1)
            count = int(_ops.sum(self._count.resize(1), is_low).item())
            draws = self._draws.resize_as(x).view(-1)[:count].rand(self.lower, self.upper)
            _ops.masked_put(self.noise.resize_as(x), draws, is_low)
        else:
            self.noise.resize(()).fill((self.lower + self.upper) / 2)
        return _ops.bend(self.output.resize_as(x), x, x, self.noise)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return _ops.bend(self.grad_input.resize_as(x), x, grad_output, self.noise)


def _axes(name: str, value: object) -> list[int] | None:
    return None if value is None else _arguments.integers(name, value, minimum=1)


@declared
class SReLU(JointBackward):
    """y = x between two trained thresholds, with a trained slope beyond each. x is (N, *input_shape).

    The thresholds are `t_left` and `t_left + |t_right|`, and the slopes `a_left` and `a_right`. Each has a
    number for each element, but only one along `share_axes`, where `input_shape` then has a 1.
    """

    input_shape: Sequence[int] = sizes(scala="shape")
    share_axes: Sequence[int] | None = argument(_axes, "list", default=None, scala="sharedAxes")

    def _build(self) -> None:
        shared = {_dimensions.axis_of(each, len(self.input_shape)) for each in self.share_axes or ()}
        self.input_shape = [1 if axis in shared else size for axis, size in enumerate(self.input_shape)]
        skip_draws(2 * math.prod(self.input_shape))
        for name, start in {
            "t_left": Zeros(),
            "a_left": Xavier(),
            "t_right": Xavier(),
            "a_right": Ones(),
        }.items():
            self.declare_parameter(name, self.input_shape, start)
        self._terms = self.declare_buffer("_terms")

    def set_init_method(
        self,
        tLeftInit: InitializationMethod | None = None,
        aLeftInit: InitializationMethod | None = None,
        tRightInit: InitializationMethod | None = None,
        aRightInit: InitializationMethod | None = None,
    ) -> Self:
        """Choose the initialisers (None keeps one), and redraw all four."""
        methods = tLeftInit, aLeftInit, tRightInit, aRightInit
        return self._initialize_with(dict(zip(self._parameters, methods, strict=True)), *methods)

    def update_output(self, x: Tensor) -> Tensor:
        sample, shared = _dimensions.shape_of(x)[1:], self.share_axes or ()
        if [1 if axis in shared else size for axis, size in enumerate(sample, 1)] != self.input_shape:
            wanted = ("any" if axis in shared else str(size) for axis, size in enumerate(self.input_shape, 1))
            raise ValueError(f"expected shape (N, {', '.join(wanted)})")
        return _ops.srelu(self.output.resize_as(x), x, *(each.value for each in parameters_of([self])))

    def _differentiate(self, x: Tensor, grad_output: Tensor, to_input: bool, to_weights: bool) -> Tensor:
        parameters, (unwanted, *terms) = list(parameters_of([self])), self._terms.resize(5, *x.shape)
        grad_input: Tensor = self.grad_input.resize_as(x) if to_input else unwanted
        _ops.srelu_backward(grad_input, *terms, x, *(each.value for each in parameters), grad_output)
        for each, term in zip(parameters, terms, strict=True):
            if to_weights and each.scale:
                _ops.sum_to(each.gradient, term, beta=1, alpha=each.scale)
        return grad_input
