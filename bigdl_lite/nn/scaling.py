"""Layers with a trained factor or offset for each element.

A parameter has the shape `size`, and starts uniform within 1 / sqrt(its element count) of 0. It pairs with an
input of as many elements in row-major order, and otherwise broadcasts to it. y has x's shape.
"""

from collections.abc import Sequence
from typing import Any

from bigdl_lite import _ops
from bigdl_lite._core import Tensor
from bigdl_lite.nn._declaration import (
    declared,
    regularizer,
    sizes,
)
from bigdl_lite.nn._weighted import regularize
from bigdl_lite.nn.initialization import RandomUniform
from bigdl_lite.nn.module import Module

__all__ = ["CAdd", "CMul", "Scale"]


def _fitted(parameter: Tensor, x: Tensor) -> Tensor:
    """A view that broadcasts to x, if any does. A parameter of shape (1, C, 1, 1) serves one sample too."""
    if parameter.n_element() == x.n_element():
        return parameter.view(x.shape)
    while parameter.dim() > x.dim() and parameter.size(0) == 1:
        parameter = parameter.squeeze(0)
    return parameter


def _add_bias_gradient(grad_bias: Tensor, grad_output: Tensor, scale: float) -> None:
    if scale:
        _ops.sum_to(_fitted(grad_bias, grad_output), grad_output, 1, scale)


def _add_weight_gradient(grad_weight: Tensor, x: Tensor, grad_output: Tensor, scale: float) -> None:
    if scale:
        _ops.sum_product_to(_fitted(grad_weight, x), grad_output, x, 1, scale)


@declared
class CAdd(Module):
    """y = x + bias, with a trained bias of shape `size` that broadcasts to x."""

    size: Sequence[int] = sizes()
    bRegularizer: Any = regularizer(default=None)

    def _build(self) -> None:
        self.bias, self.grad_bias = self.declare_parameter("bias", self.size, RandomUniform())

    def update_output(self, x: Tensor) -> Tensor:
        return _ops.add(self.output.resize_as(x), x, _fitted(self.bias, x))

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return grad_output

    def acc_grad_parameters(self, x: Tensor, grad_output: Tensor) -> None:
        _add_bias_gradient(self.grad_bias, grad_output, self.scale_b)
        regularize(self)


@declared
class CMul(Module):
    """y = x * weight, with a trained weight of shape `size` that broadcasts to x."""

    size: Sequence[int] = sizes()
    wRegularizer: Any = regularizer(default=None)

    def _build(self) -> None:
        self.weight, self.grad_weight = self.declare_parameter("weight", self.size, RandomUniform())

    def update_output(self, x: Tensor) -> Tensor:
        return _ops.cmul(self.output.resize_as(x), x, _fitted(self.weight, x))

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return _ops.cmul(self.grad_input.resize_as(x), grad_output, _fitted(self.weight, x))

    def acc_grad_parameters(self, x: Tensor, grad_output: Tensor) -> None:
        _add_weight_gradient(self.grad_weight, x, grad_output, self.scale_w)
        regularize(self)


@declared
class Scale(Module):
    """y = x * weight + bias, both trained, of shape `size`, and broadcast to x."""

    size: Sequence[int] = sizes()

    def _build(self) -> None:
        self.weight, self.grad_weight = self.declare_parameter("weight", self.size, RandomUniform())
        self.bias, self.grad_bias = self.declare_parameter("bias", self.size, RandomUniform())

    def update_output(self, x: Tensor) -> Tensor:
        return _ops.scale_shift(self.output.resize_as(x), x, _fitted(self.weight, x), _fitted(self.bias, x))

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return _ops.cmul(self.grad_input.resize_as(x), grad_output, _fitted(self.weight, x))

    def acc_grad_parameters(self, x: Tensor, grad_output: Tensor) -> None:
        _add_weight_gradient(self.grad_weight, x, grad_output, self.scale_w)
        _add_bias_gradient(self.grad_bias, grad_output, self.scale_b)
