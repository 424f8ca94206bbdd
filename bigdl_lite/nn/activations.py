"""Activations, and the other layers without parameters that keep their input's shape.

`inplace` and `ip` are stored for model files; the layers never change their input.
"""

from bigdl_lite import _ops
from bigdl_lite._core import Tensor
from bigdl_lite.nn import _dimensions
from bigdl_lite.nn._batch import within_samples
from bigdl_lite.nn._declaration import declared, flag, integer, level, number
from bigdl_lite.nn.module import Module

__all__ = [
    "AddConstant",
    "Exp",
    "HardSigmoid",
    "LeakyReLU",
    "Log",
    "LogSigmoid",
    "LogSoftMax",
    "MulConstant",
    "Negative",
    "ReLU",
    "Sigmoid",
    "SoftMax",
    "SoftMin",
    "SoftPlus",
    "SoftSign",
    "Sqrt",
    "Square",
    "Tanh",
    "TanhShrink",
]


class _SlopeFromOutput(Module):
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

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return _ops.softplus_backward(self.grad_input.resize_as(x), x, grad_output, -1)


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


_NEEDS_CLASSES = "give each sample a vector of scores"


def _class_axis(x: Tensor, alternative: str) -> int:
    """As in BigDL, three dimensions are one image."""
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


@declared
class SoftMin(_SlopeFromOutput):
    """y = SoftMax(-x), along C of (C,), (N, C), (C, H, W) or (N, C, H, W)."""

    def _build(self) -> None:
        self._negated = self.declare_buffer("_negated")

    def update_output(self, x: Tensor) -> Tensor:
        negated = _ops.scale(self._negated.resize_as(x), x, -1)
        return _ops.softmax(
            self.output.resize_as(x), negated, _class_axis(x, "Negative() and SoftMax(pos=-1)")
        )

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        grad_input, axis = self.grad_input.resize_as(x), _dimensions.channel_axis(x)
        return _ops.softmax_backward(grad_input, self.output, grad_output, axis).mul(-1)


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
