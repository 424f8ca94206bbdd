"""Activations, and the other layers without parameters that keep their input's shape.

`inplace` and `ip` are stored for model files; the layers never change their input.
"""

import numpy as np
from numpy.typing import DTypeLike

from bigdl_lite import _ops
from bigdl_lite._core import Tensor
from bigdl_lite.nn import _arguments, _dimensions
from bigdl_lite.nn.module import Module

__all__ = [
    "AddConstant",
    "Exp",
    "LeakyReLU",
    "Log",
    "LogSoftMax",
    "MulConstant",
    "ReLU",
    "Sigmoid",
    "SoftMax",
    "Sqrt",
    "Square",
    "Tanh",
]


class ReLU(Module):
    """y = max(x, 0), for x of any shape. The slope at 0 is 0."""

    _lends_output = _lends_grad_input = True

    def __init__(self, ip: bool = False, dtype: DTypeLike = np.float32) -> None:
        super().__init__(dtype)
        self.ip = bool(ip)

    def update_output(self, x: Tensor) -> Tensor:
        return _ops.relu(self.output.resize_as(x), x)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return _ops.relu_backward(self.grad_input.resize_as(x), x, grad_output)


class LeakyReLU(Module):
    """y = negval * x where x < 0, and x elsewhere, for x of any shape. The slope at 0 is 1."""

    _lends_output = _lends_grad_input = True

    def __init__(self, negval: float = 0.01, inplace: bool = False, dtype: DTypeLike = np.float32) -> None:
        super().__init__(dtype)
        self.negval = _arguments.number("negval", negval)
        self.inplace = bool(inplace)

    def update_output(self, x: Tensor) -> Tensor:
        return _ops.leaky_relu(self.output.resize_as(x), x, self.negval)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return _ops.leaky_relu_backward(self.grad_input.resize_as(x), x, grad_output, self.negval)


class Tanh(Module):
    """y = tanh(x), for x of any shape."""

    _lends_grad_input = True

    def update_output(self, x: Tensor) -> Tensor:
        return _ops.tanh(self.output.resize_as(x), x)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return _ops.tanh_backward(self.grad_input.resize_as(x), self.output, grad_output)


class Sigmoid(Module):
    """y = 1 / (1 + exp(-x)), for x of any shape."""

    _lends_grad_input = True

    def update_output(self, x: Tensor) -> Tensor:
        return _ops.sigmoid(self.output.resize_as(x), x)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return _ops.sigmoid_backward(self.grad_input.resize_as(x), self.output, grad_output)


class SoftMax(Module):
    """y = exp(x) / sum(exp(x)) along C of (C,), (N, C), (C, H, W) or (N, C, H, W).

    With `pos=-1`, it normalises the last dimension of any shape, as BigDL 2 does.
    """

    _lends_grad_input = True

    def __init__(self, pos: int = 1, dtype: DTypeLike = np.float32) -> None:
        super().__init__(dtype)
        self.pos = _arguments.integer("pos", pos)
        if self.pos not in (1, -1):
            raise NotImplementedError(f"SoftMax takes pos=1, or -1 for the last dimension, not {pos}")

    def update_output(self, x: Tensor) -> Tensor:
        return _ops.softmax(self.output.resize_as(x), x, self._axis(x))

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return _ops.softmax_backward(self.grad_input.resize_as(x), self.output, grad_output, self._axis(x))

    def _axis(self, x: Tensor) -> int:
        if self.pos == -1:
            return _dimensions.from_zero("dimension", -1, x.dim())
        if not 1 <= x.dim() <= 4:
            raise ValueError("expected shape (C,), (N, C), (C, H, W) or (N, C, H, W)")
        return 1 - x.dim() % 2


class LogSoftMax(Module):
    """y = x - log(sum(exp(x))) along C of (C,) or (N, C)."""

    _lends_grad_input = True

    def update_output(self, x: Tensor) -> Tensor:
        output = self.output.resize_as(x)
        if not 1 <= x.dim() <= 2:
            raise ValueError("expected shape (C,) or (N, C)")
        return _ops.log_softmax(output, x, x.dim() - 1)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return _ops.log_softmax_backward(self.grad_input.resize_as(x), self.output, grad_output, x.dim() - 1)


class Exp(Module):
    """y = exp(x), for x of any shape."""

    _lends_grad_input = True

    def update_output(self, x: Tensor) -> Tensor:
        return _ops.exp(self.output.resize_as(x), x)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return _ops.cmul(self.grad_input.resize_as(x), grad_output, self.output)


class Log(Module):
    """y = log(x), for x of any shape."""

    _lends_output = _lends_grad_input = True

    def update_output(self, x: Tensor) -> Tensor:
        return _ops.log(self.output.resize_as(x), x)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return _ops.cdiv(self.grad_input.resize_as(x), grad_output, x)


class Sqrt(Module):
    """y = sqrt(x), for x of any shape."""

    _lends_output = _lends_grad_input = True

    def update_output(self, x: Tensor) -> Tensor:
        return _ops.sqrt(self.output.resize_as(x), x)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return _ops.power_backward(self.grad_input.resize_as(x), x, grad_output, 0.5, 1, 0)


class Square(Module):
    """y = x * x, for x of any shape."""

    _lends_output = _lends_grad_input = True

    def update_output(self, x: Tensor) -> Tensor:
        return _ops.cmul(self.output.resize_as(x), x, x)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return _ops.power_backward(self.grad_input.resize_as(x), x, grad_output, 2, 1, 0)


class AddConstant(Module):
    """y = x + constant_scalar, for x of any shape."""

    _lends_output = True

    def __init__(self, constant_scalar: float, inplace: bool = False, dtype: DTypeLike = np.float32) -> None:
        super().__init__(dtype)
        self.constant_scalar = _arguments.number("constant_scalar", constant_scalar)
        self.inplace = bool(inplace)

    def update_output(self, x: Tensor) -> Tensor:
        return _ops.affine(self.output.resize_as(x), x, 1, self.constant_scalar)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return grad_output


class MulConstant(Module):
    """y = scalar * x, for x of any shape."""

    _lends_output = _lends_grad_input = True

    def __init__(self, scalar: float, inplace: bool = False, dtype: DTypeLike = np.float32) -> None:
        super().__init__(dtype)
        self.scalar = _arguments.number("scalar", scalar)
        self.inplace = bool(inplace)

    def update_output(self, x: Tensor) -> Tensor:
        return _ops.affine(self.output.resize_as(x), x, self.scalar, -0.0)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return _ops.affine(self.grad_input.resize_as(x), grad_output, self.scalar, -0.0)
