"""Activations, and the other layers that map each element or normalise a vector.

`inplace` and `ip` are stored for model files; the layers never change their input.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from bigdl_lite import _ops
from bigdl_lite._core import Tensor, empty
from bigdl_lite._engine import checks
from bigdl_lite._engine.batch import within_samples
from bigdl_lite._engine.buffers import constant
from bigdl_lite._engine.declarations import argument, choice, declared, flag, integer, level, number, sizes
from bigdl_lite._engine.state import parameters_of, skip_draws
from bigdl_lite.nn import _dimensions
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

__all__ = [
    "ELU",
    "GELU",
    "Abs",
    "AddConstant",
    "BinaryThreshold",
    "Clamp",
    "Exp",
    "HardShrink",
    "HardSigmoid",
    "HardSwish",
    "HardTanh",
    "LeakyReLU",
    "Log",
    "LogSigmoid",
    "LogSoftMax",
    "MulConstant",
    "Negative",
    "PReLU",
    "RReLU",
    "ReLU",
    "ReLU6",
    "SReLU",
    "SiLU",
    "Sigmoid",
    "SoftMax",
    "SoftMin",
    "SoftPlus",
    "SoftShrink",
    "SoftSign",
    "Sqrt",
    "Square",
    "Tanh",
    "TanhShrink",
    "Threshold",
]


class _SlopeFromOutput(Module):
    """A layer whose gradient is computed from its output."""

    _keeps_output = True


@declared
class ReLU(Module):
    """y = max(x, 0), for x of any shape. The slope at 0 is 0."""

    ip: bool = flag(default=False)

    def update_output(self, x: Tensor) -> Tensor:
        return _ops.relu(self.output.resize_as(x), x)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return _ops.relu_backward(self.grad_input.resize_as(x), x, grad_output)


@declared
class LeakyReLU(Module):
    """y = negval * x where x < 0, and x elsewhere, for x of any shape. The slope at 0 is 1."""

    negval: float = number(default=0.01)
    inplace: bool = flag(default=False)

    def update_output(self, x: Tensor) -> Tensor:
        return _ops.leaky_relu(self.output.resize_as(x), x, self.negval)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return _ops.leaky_relu_backward(self.grad_input.resize_as(x), x, grad_output, self.negval)


class Tanh(_SlopeFromOutput):
    """y = tanh(x), for x of any shape."""

    def update_output(self, x: Tensor) -> Tensor:
        return _ops.tanh(self.output.resize_as(x), x)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return _ops.tanh_backward(self.grad_input.resize_as(x), self.output, grad_output)


@declared
class TanhShrink(Module):
    """y = x - tanh(x), for x of any shape."""

    def _build(self) -> None:
        self._tanh = self.declare_buffer("_tanh")

    def update_output(self, x: Tensor) -> Tensor:
        return _ops.sub(self.output.resize_as(x), x, _ops.tanh(self._tanh.resize_as(x), x))

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return _ops.cmul(self.grad_input.resize_as(x), grad_output, self._tanh).cmul(self._tanh)


class LogSigmoid(Module):
    """y = -log(1 + exp(-x)), for x of any shape."""

    def update_output(self, x: Tensor) -> Tensor:
        return _ops.softplus(self.output.resize_as(x), x, -1)


class Sigmoid(_SlopeFromOutput):
    """y = 1 / (1 + exp(-x)), for x of any shape."""

    def update_output(self, x: Tensor) -> Tensor:
        return _ops.sigmoid(self.output.resize_as(x), x)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return _ops.sigmoid_backward(self.grad_input.resize_as(x), self.output, grad_output)


class HardSigmoid(Module):
    """y = 0.2 * x + 0.5, kept from 0 to 1, for x of any shape."""

    def update_output(self, x: Tensor) -> Tensor:
        return _ops.hard_sigmoid(self.output.resize_as(x), x)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return _ops.hard_sigmoid_backward(self.grad_input.resize_as(x), x, grad_output)


class SoftSign(Module):
    """y = x / (1 + abs(x)), for x of any shape."""

    def update_output(self, x: Tensor) -> Tensor:
        return _ops.softsign(self.output.resize_as(x), x)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return _ops.softsign_backward(self.grad_input.resize_as(x), x, grad_output)


@declared
class SoftPlus(Module):
    """y = log(1 + exp(beta * x)) / beta, for x of any shape."""

    beta: float = number(default=1.0)

    def _build(self) -> None:
        if self.beta == 0:
            raise ValueError("beta divides, so it cannot be 0")

    def update_output(self, x: Tensor) -> Tensor:
        return _ops.softplus(self.output.resize_as(x), x, self.beta)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return _ops.softplus_backward(self.grad_input.resize_as(x), x, grad_output, self.beta)


@declared
class GELU(Module):
    """y = x * (1 + erf(x / sqrt(2))) / 2, for x of any shape.

    With `approximate="tanh"`, tanh(sqrt(2 / pi) * (x + 0.044715 * x ** 3)) takes the place of the erf.
    """

    approximate: str = choice("none", "tanh", default="none")

    def update_output(self, x: Tensor) -> Tensor:
        if self.approximate == "none":
            return _ops.gelu.new(x)
        slope = 2 * math.sqrt(2 / math.pi)
        return _ops.gelu_tanh.new(x, slope, 0.044715 * slope)


class SiLU(Module):
    """y = x * sigmoid(x), for x of any shape. It is also known as Swish."""

    def update_output(self, x: Tensor) -> Tensor:
        return _ops.silu.new(x)


class HardSwish(Module):
    """y = x * min(max(x + 3, 0), 6) / 6, for x of any shape. The slope is 0 at -3, and 1 at 3."""

    def update_output(self, x: Tensor) -> Tensor:
        return _ops.hard_swish.new(x)


_NEEDS_CLASSES = "give each sample a vector of scores"


def _class_axis(x: Tensor, alternative: str) -> int:
    """The axis of the scores. As in BigDL, an input of three dimensions is one image."""
    axis = _dimensions.channel_axis(x)
    remedy = f"to normalise the last dimension, use {alternative}" if x.dim() > 1 else _NEEDS_CLASSES
    return within_samples(x.shape, axis, remedy)


@declared
class SoftMax(_SlopeFromOutput):
    """y = exp(x) / sum(exp(x)) along C of (C,), (N, C), (C, H, W) or (N, C, H, W).

    With `pos=-1`, it normalises the last dimension of any shape, as BigDL 2 does.
    """

    pos: int = integer(default=1, if_absent=1)

    def _build(self) -> None:
        if self.pos not in (1, -1):
            raise NotImplementedError(f"SoftMax takes pos=1, or -1 for the last dimension, not {self.pos}")

    def update_output(self, x: Tensor) -> Tensor:
        return _ops.softmax(self.output.resize_as(x), x, self._axis(x))

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return _ops.softmax_backward(self.grad_input.resize_as(x), self.output, grad_output, self._axis(x))

    def _axis(self, x: Tensor) -> int:
        if self.pos == -1:
            return within_samples(x.shape, _dimensions.axis_of(-1, x.dim()), _NEEDS_CLASSES)
        return _class_axis(x, "SoftMax(pos=-1)")


class SoftMin(_SlopeFromOutput):
    """y = SoftMax(-x), along C of (C,), (N, C), (C, H, W) or (N, C, H, W)."""

    def update_output(self, x: Tensor) -> Tensor:
        axis = _class_axis(x, "Negative() and SoftMax(pos=-1)")
        return _ops.softmax(self.output.resize_as(x), -x, axis)


class LogSoftMax(_SlopeFromOutput):
    """y = x - log(sum(exp(x))) along C of (C,) or (N, C)."""

    def update_output(self, x: Tensor) -> Tensor:
        output = self.output.resize_as(x)
        if not 1 <= x.dim() <= 2:
            raise ValueError("expected shape (C,) or (N, C)")
        return _ops.log_softmax(output, x, within_samples(x.shape, x.dim() - 1, _NEEDS_CLASSES))

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return _ops.log_softmax_backward(self.grad_input.resize_as(x), self.output, grad_output, x.dim() - 1)


class Exp(_SlopeFromOutput):
    """y = exp(x), for x of any shape."""

    def update_output(self, x: Tensor) -> Tensor:
        return _ops.exp(self.output.resize_as(x), x)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return _ops.cmul(self.grad_input.resize_as(x), grad_output, self.output)


class Log(Module):
    """y = log(x), for x of any shape."""

    def update_output(self, x: Tensor) -> Tensor:
        return _ops.log(self.output.resize_as(x), x)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return _ops.cdiv(self.grad_input.resize_as(x), grad_output, x)


class Sqrt(Module):
    """y = sqrt(x), for x of any shape."""

    def update_output(self, x: Tensor) -> Tensor:
        return _ops.sqrt(self.output.resize_as(x), x)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return _ops.power_backward(self.grad_input.resize_as(x), x, grad_output, 0.5, 1, 0)


class Square(Module):
    """y = x * x, for x of any shape."""

    def update_output(self, x: Tensor) -> Tensor:
        return _ops.cmul(self.output.resize_as(x), x, x)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return _ops.power_backward(self.grad_input.resize_as(x), x, grad_output, 2, 1, 0)


@declared
class AddConstant(Module):
    """y = x + constant_scalar, for x of any shape."""

    constant_scalar: float = level(scala="constant_scalar")
    inplace: bool = flag(default=False)

    def update_output(self, x: Tensor) -> Tensor:
        return _ops.affine(self.output.resize_as(x), x, 1, self.constant_scalar)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return grad_output


@declared
class MulConstant(Module):
    """y = scalar * x, for x of any shape."""

    scalar: float = number(scala="constant")
    inplace: bool = flag(default=False)

    def update_output(self, x: Tensor) -> Tensor:
        return _ops.scale(self.output.resize_as(x), x, self.scalar)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return _ops.scale(self.grad_input.resize_as(x), grad_output, self.scalar)


@declared
class Negative(Module):
    """y = -x, for x of any shape."""

    inplace: bool = flag(default=False)

    def update_output(self, x: Tensor) -> Tensor:
        return _ops.scale(self.output.resize_as(x), x, -1)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return _ops.scale(self.grad_input.resize_as(x), grad_output, -1)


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
        self._negative_part = self.declare_buffer("_negative_part")

    def _broadcasting(self, weight: Tensor, x: Tensor) -> Tensor:
        """A view of the weight, or of its gradient, that broadcasts to x."""
        if not self.n_output_plane:
            return weight.view(())
        axis = _dimensions.channel_axis(x)
        if x.size(axis) != self.n_output_plane:
            raise ValueError(f"expected {self.n_output_plane} channels, in dimension {axis + 1}")
        return weight.view(-1, *[1] * (x.dim() - axis - 1))

    def update_output(self, x: Tensor) -> Tensor:
        return _ops.bend(self.output.resize_as(x), x, x, self._broadcasting(self.weight, x))

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return _ops.bend(self.grad_input.resize_as(x), x, grad_output, self._broadcasting(self.weight, x))

    def acc_grad_parameters(self, x: Tensor, grad_output: Tensor) -> None:
        negative_part = _ops.clamp(self._negative_part.resize_as(x), x, -math.inf, 0)
        _ops.sum_product_to(self._broadcasting(self.grad_weight, x), grad_output, negative_part, beta=1)


@declared
class RReLU(Module):
    """y = x where x > 0, else x times a draw from `lower` to `upper`; in evaluation, their mean."""

    lower: float = number(default=1.0 / 8)
    upper: float = number(default=1.0 / 3)
    inplace: bool = flag(default=False)

    def _build(self) -> None:
        if not 0 < self.lower < self.upper:
            raise ValueError(f"expected 0 < lower < upper, but got {self.lower} and {self.upper}")
        self.noise = self.declare_buffer("noise")

    def update_output(self, x: Tensor) -> Tensor:
        if self.is_training():  # as in BigDL, only the elements that need a slope take a draw
            is_low = _ops.threshold.new(x, constant(self.dtype, 0), 0, 1)
            draws = empty([int(is_low.sum())], self.dtype).rand(self.lower, self.upper)
            _ops.masked_put(self.noise.resize_as(x), draws, is_low)
        else:
            self.noise.resize(()).fill((self.lower + self.upper) / 2)
        return _ops.bend(self.output.resize_as(x), x, x, self.noise)


def _axes(name: str, value: object) -> list[int] | None:
    return None if value is None else checks.integers(name, value, minimum=1)


@declared
class SReLU(Module):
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
        starts = {"t_left": Zeros(), "a_left": Xavier(), "t_right": Xavier(), "a_right": Ones()}
        for name, start in starts.items():
            self.declare_parameter(name, self.input_shape, start)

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
        sample = _dimensions.shape_of(x)[1:]
        shared = self.share_axes or ()
        if [1 if axis in shared else size for axis, size in enumerate(sample, 1)] != self.input_shape:
            wanted = ("any" if axis in shared else str(size) for axis, size in enumerate(self.input_shape, 1))
            raise ValueError(f"expected shape (N, {', '.join(wanted)})")
        return _ops.srelu(self.output.resize_as(x), x, *(each.value for each in parameters_of([self])))


class Abs(Module):
    """y = |x|, for x of any shape. The slope at 0 is -1."""

    def update_output(self, x: Tensor) -> Tensor:
        return _ops.abs(self.output.resize_as(x), x)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return _ops.bend(self.grad_input.resize_as(x), x, grad_output, constant(self.dtype, -1))


class _Clamping(Module):
    """y = x, kept within two bounds. The slope at either bound is 0."""

    def _bounds(self) -> tuple[float, float]:
        raise NotImplementedError

    def _build(self) -> None:
        low, high = self._bounds()
        if low >= high:
            raise ValueError(f"the lower bound {low} must be below the upper bound {high}")

    def update_output(self, x: Tensor) -> Tensor:
        return _ops.clamp(self.output.resize_as(x), x, *self._bounds())

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return _ops.clamp_backward(self.grad_input.resize_as(x), x, grad_output, *self._bounds())


@declared
class HardTanh(_Clamping):
    """y = x, kept from `min_value` to `max_value`, for x of any shape."""

    min_value: float = level(default=-1.0)
    max_value: float = level(default=1.0)
    inplace: bool = flag(default=False)

    def _bounds(self) -> tuple[float, float]:
        return self.min_value, self.max_value


@declared
class Clamp(_Clamping):
    """`HardTanh` with integers for bounds."""

    min: int = integer(scala="minV")
    max: int = integer(scala="maxV")

    def _bounds(self) -> tuple[float, float]:
        return self.min, self.max


@declared
class ReLU6(_Clamping):
    """y = x, kept from 0 to 6, for x of any shape."""

    inplace: bool = flag(default=False)

    def _bounds(self) -> tuple[float, float]:
        return 0, 6


def _where_above(out: Tensor, x: Tensor, bound: float, values: Tensor, otherwise: float) -> Tensor:
    """out = values where x > bound, and `otherwise` elsewhere, even if out's type lacks the bound."""
    with np.errstate(over="ignore"):
        rounded = out.dtype.type(bound)
    if float(rounded) > bound:  # x may be that very number, and is then above the bound
        rounded = np.nextafter(rounded, out.dtype.type(-np.inf))
    return _ops.threshold(out.resize_as(x), x, values, rounded, otherwise)


@declared
class Threshold(Module):
    """y = x where x > th, and v elsewhere, for x of any shape."""

    th: float = level(default=1e-6)
    v: float = level(default=0.0)
    ip: bool = flag(default=False)

    def update_output(self, x: Tensor) -> Tensor:
        return _where_above(self.output, x, self.th, x, self.v)


@declared
class BinaryThreshold(Module):
    """y = 0 where x <= th, and 1 elsewhere. The gradient passes straight through where y is 1."""

    th: float = level(default=1e-6)
    ip: bool = flag(default=False)

    def update_output(self, x: Tensor) -> Tensor:
        return _where_above(self.output, x, self.th, constant(self.dtype, 1), 0)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return _where_above(self.grad_input, x, self.th, grad_output, 0)


@declared
class HardShrink(Module):
    """y = x where |x| > the_lambda, and 0 elsewhere, for x of any shape."""

    the_lambda: float = number(default=0.5, scala="lambda")

    def update_output(self, x: Tensor) -> Tensor:
        return _ops.hard_shrink(self.output.resize_as(x), x, x, self.the_lambda)


@declared
class SoftShrink(Module):
    """y = x, moved towards 0 by `the_lambda` but not past it, for x of any shape."""

    the_lambda: float = number(default=0.5, scala="lambda")

    def update_output(self, x: Tensor) -> Tensor:
        return _ops.soft_shrink(self.output.resize_as(x), x, self.the_lambda)
