"""Add, Power and CDivTable: elementwise arithmetic."""

from typing import Any

from bigdl_lite import _ops
from bigdl_lite._core import Tensor
from bigdl_lite.nn._activity import joint_shape, unpack_table
from bigdl_lite.nn._declaration import (
    declared,
    integer,
    number,
)
from bigdl_lite.nn.initialization import RandomUniform, VariableFormat
from bigdl_lite.nn.module import Module

__all__ = ["Add", "CDivTable", "Power"]


@declared
class Add(Module):
    """y = x + bias, with a trained bias that starts uniform within 1 / sqrt(input_size) of 0.

    x is one sample of `input_size` elements, or a batch (N, ...) of them. `Add(1)` takes any shape.
    """

    input_size: int = integer(least=1)

    def _build(self) -> None:
        self.bias, self.grad_bias = self.declare_parameter(
            "bias", [self.input_size], RandomUniform(), VariableFormat.ONE_D
        )

    def update_output(self, x: Tensor) -> Tensor:
        return _ops.add_bias(self.output.resize_as(x), x, self.bias)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return _ops.copy(self.grad_input.resize_as(x), grad_output)

    def acc_grad_parameters(self, x: Tensor, grad_output: Tensor) -> None:
        _ops.add_bias_gradient(self.grad_bias, grad_output, self.scale_b)

    def _differentiate(self, x: Tensor, grad_output: Tensor, to_input: bool, to_weights: bool) -> Any:
        if not (to_input and to_weights):
            return super()._differentiate(x, grad_output, to_input, to_weights)
        return _ops.add_bias_backward(self.grad_input.resize_as(x), self.grad_bias, grad_output, self.scale_b)


@declared
class Power(Module):
    """y = (shift + scale * x) ** power, element by element, for x of any shape."""

    power: float = number()
    scale: float = number(default=1.0)
    shift: float = number(default=0.0)

    def update_output(self, x: Tensor) -> Tensor:
        return _ops.power(self.output.resize_as(x), x, self.power, self.scale, self.shift)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        grad_input = self.grad_input.resize_as(x)
        return _ops.power_backward(grad_input, x, grad_output, self.power, self.scale, self.shift)


@declared
class CDivTable(Module):
    """y = a / b for the table [a, b], in the Tensors' own type: integers too, in `forward`.

    Equal element counts pair in row-major order, and y has a's shape. Otherwise a and b broadcast, and each
    gradient is summed back to its input's shape.
    """

    def _build(self) -> None:
        self.grad_input = [Tensor(dtype=self.dtype), Tensor(dtype=self.dtype)]

    def update_output(self, x: list[Tensor]) -> Tensor:
        a, b = unpack_table(x, "dividend", "divisor")
        if self.output.dtype is not a.dtype:
            self.output = a.empty_instance()
        output = self.output.resize_as(a) if a.is_same_size_as(b) else self.output.resize(joint_shape(x))
        return _ops.cdiv(output, a, b)

    def update_grad_input(self, x: list[Tensor], grad_output: Tensor) -> list[Tensor]:
        a, b = x
        grad_a, grad_b = self.grad_input
        if grad_a.dtype is not a.dtype:
            grad_a, grad_b = a.empty_instance(), a.empty_instance()
        _ops.cdiv_backward(grad_a.resize_as(a), grad_b.resize_as(b), a, b, grad_output)
        return [grad_a, grad_b]
