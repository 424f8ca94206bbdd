"""Elementwise arithmetic, with constants, trained factors and offsets, or a second tensor.

A parameter of shape `size` starts uniform within 1 / sqrt(its element count) of 0. It pairs with an input of
as many elements in row-major order, and otherwise broadcasts to it.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from bigdl_lite import _ops
from bigdl_lite._core import Tensor
from bigdl_lite._engine.batch import leading_samples
from bigdl_lite._engine.declarations import (
    declared,
    integer,
    number,
    regularizer,
    sizes,
)
from bigdl_lite._engine.tables import joint_shape, unpack_table
from bigdl_lite.nn import _dimensions
from bigdl_lite.nn.initialization import RandomUniform, VariableFormat
from bigdl_lite.nn.module import Module

__all__ = ["Add", "CAdd", "CDivTable", "CMul", "Mul", "Power", "Scale"]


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
        _ops.add_bias_gradient(self.grad_bias, grad_output, 1)

    def _backward(self, x: Tensor, grad_output: Tensor, to_input: bool, to_weights: bool) -> Any:
        """Both gradients come from one pass over `grad_output`."""
        if not to_weights:
            return self.update_grad_input(x, grad_output) if to_input else None
        if not to_input:
            return self.acc_grad_parameters(x, grad_output)
        return _ops.add_bias_backward(self.grad_input.resize_as(x), self.grad_bias, grad_output, 1)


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


def _declare_uniform(module: Module, name: str, size: Sequence[int]) -> tuple[Tensor, Tensor]:
    bound = 1 / math.sqrt(math.prod(size))
    return module.declare_parameter(name, size, RandomUniform(-bound, bound), VariableFormat.ONE_D)


def _aligned(layer: Module, parameter: Tensor, x: Tensor, behind_batch: bool, first: int = 1) -> Tensor:
    """A view of the parameter that broadcasts to x, if any does. Shape (1, C, 1, 1) serves one sample too.

    NumPy aligns from the right, and BigDL from the left a parameter with one long dimension, if that is its
    `first` or a later one. With `behind_batch`, one with fewer dimensions than x starts after the batch.
    """
    own, shape = parameter.shape, _dimensions.shape_of(x)
    if parameter.n_element() == x.n_element():
        return parameter.view(shape)
    extra = len(own) - len(shape)  # dimensions that x lacks
    long = [axis for axis, size in enumerate(own) if size > 1]
    if len(long) == 1 and (long[0] >= first or extra > 0):
        if extra > 0:
            candidates = [long[0] - extra, long[0], *range(len(shape))]
        elif extra < 0 and behind_batch:
            candidates = [long[0] + 1]
        else:
            candidates = [long[0]]
        lowest = 1 if leading_samples(layer) else 0  # the number of samples may equal a size by chance
        for axis in candidates:
            if lowest <= axis < len(shape) and shape[axis] == own[long[0]]:
                return parameter.view(-1, *[1] * (len(shape) - axis - 1))
    while parameter.dim() > x.dim() and parameter.size(0) == 1:
        parameter = parameter.squeeze(0)
    return parameter


def _add_bias_gradient(layer: CAdd | Scale, grad_output: Tensor) -> None:
    grad_bias = _aligned(layer, layer.grad_bias, grad_output, behind_batch=False)
    _ops.sum_to(grad_bias, grad_output, beta=1)


class _Scaling(Module):
    """y = x * weight."""

    weight: Tensor
    grad_weight: Tensor

    def _broadcasting(self, weight: Tensor, x: Tensor) -> Tensor:
        return _aligned(self, weight, x, behind_batch=True, first=0)

    def update_output(self, x: Tensor) -> Tensor:
        return _ops.cmul(self.output.resize_as(x), x, self._broadcasting(self.weight, x))

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return _ops.cmul(self.grad_input.resize_as(x), grad_output, self._broadcasting(self.weight, x))

    def acc_grad_parameters(self, x: Tensor, grad_output: Tensor) -> None:
        _ops.sum_product_to(self._broadcasting(self.grad_weight, x), grad_output, x, beta=1)


@declared
class CAdd(Module):
    """y = x + bias, with a trained bias of shape `size` that broadcasts to x."""

    size: Sequence[int] = sizes()
    bRegularizer: Any = regularizer(default=None)

    def _build(self) -> None:
        self.bias, self.grad_bias = _declare_uniform(self, "bias", self.size)

    def update_output(self, x: Tensor) -> Tensor:
        return _ops.add(self.output.resize_as(x), x, _aligned(self, self.bias, x, behind_batch=False))

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return grad_output

    def acc_grad_parameters(self, x: Tensor, grad_output: Tensor) -> None:
        _add_bias_gradient(self, grad_output)


@declared
class CMul(_Scaling):
    """y = x * weight, with a trained weight of shape `size` that broadcasts to x.

    As in BigDL, `CMul([C])` scales the dimension after the batch, if that has C elements.
    """

    size: Sequence[int] = sizes()
    wRegularizer: Any = regularizer(default=None)

    def _build(self) -> None:
        _declare_uniform(self, "weight", self.size)


@declared
class Mul(_Scaling):
    """y = x * weight, with one trained number, for x of any shape."""

    def _build(self) -> None:
        _declare_uniform(self, "weight", [1])


@declared
class Scale(_Scaling):
    """y = x * weight + bias, both trained, of shape `size`, and broadcast to x."""

    size: Sequence[int] = sizes()

    def _build(self) -> None:
        _declare_uniform(self, "weight", self.size)
        self.bias, self.grad_bias = _declare_uniform(self, "bias", self.size)

    def _broadcasting(self, weight: Tensor, x: Tensor) -> Tensor:
        return _aligned(self, weight, x, behind_batch=True)

    def update_output(self, x: Tensor) -> Tensor:
        bias = _aligned(self, self.bias, x, behind_batch=False)
        return _ops.scale_shift(self.output.resize_as(x), x, self._broadcasting(self.weight, x), bias)

    def acc_grad_parameters(self, x: Tensor, grad_output: Tensor) -> None:
        super().acc_grad_parameters(x, grad_output)
        _add_bias_gradient(self, grad_output)
