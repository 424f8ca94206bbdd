"""What the reference's layers share: parameters, regularisers and the bookkeeping around a formula."""

from __future__ import annotations

import contextlib
import copy
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from .initializers import Initializer, RandomUniform
from .tensor import Array, Shape


@dataclass
class L1L2Regularizer:
    """Adds l1 * sign(w) + l2 * w to the gradient at every backward call, and nothing to the loss."""

    l1: float = 0
    l2: float = 0


class L1Regularizer(L1L2Regularizer):
    """Adds l1 * sign(w)."""

    def __init__(self, l1: float) -> None:
        super().__init__(l1=l1)


class L2Regularizer(L1L2Regularizer):
    """Adds l2 * w."""

    def __init__(self, l2: float) -> None:
        super().__init__(l2=l2)


@dataclass
class Parameter:
    """A weight or a bias, drawn as soon as it is declared, and its accumulated gradient."""

    shape: Shape
    initializer: Initializer
    regularizer: L1L2Regularizer | None = None
    variable_format: str = "ONE_D"
    scale: float = 1
    frozen: bool = False
    value: Array = field(init=False)
    grad: Array = field(init=False)

    def __post_init__(self) -> None:
        self.draw()

    def draw(self) -> None:
        """Start again from the initialiser."""
        self.value = self.initializer.draw(self.shape, self.variable_format)
        self.grad = np.zeros(self.shape)

    def accumulate(self, grad: Array) -> None:
        """Add one backward call's gradient, with the penalty, times the layer's scale."""
        penalty = self.regularizer or L1L2Regularizer()
        self.grad += self.scale * (grad + penalty.l1 * np.sign(self.value) + penalty.l2 * self.value)


@dataclass
class Given(Initializer):
    """A constructor's `init_weight` or `init_bias`. It takes nothing from the stream."""

    value: Array

    def draw(self, shape: Shape, variable_format: str) -> Array:
        return self.value.reshape(shape).copy()


def unless_given(value: Array | None, initializer: Initializer) -> Initializer:
    """The initialiser, unless the constructor was given the values."""
    return initializer if value is None else Given(value)


def fan_in_uniform(fan_in: int) -> RandomUniform:
    """The start of most weights and biases: uniform within 1 / sqrt(fan_in) of zero."""
    return RandomUniform(-1 / math.sqrt(fan_in), 1 / math.sqrt(fan_in))


def sum_to(grad: Array, shape: Shape) -> Array:
    """The gradient of an operand of `shape` that was broadcast to `grad`'s shape."""
    if grad.size == math.prod(shape):
        return grad.reshape(shape)
    padded = (1,) * (grad.ndim - len(shape)) + tuple(shape)
    return np.reshape(grad.sum(tuple(axis for axis, size in enumerate(padded) if size == 1)), shape)


class Layer:
    """A formula and its derivative. Inputs and outputs are arrays, or lists of them (BigDL's Tables)."""

    is_training = True
    weight: Parameter | None = None
    bias: Parameter | None = None

    def forward(self, x: Any) -> Any:
        """The output."""
        raise NotImplementedError

    def backward(self, x: Any, g: Any) -> Any:
        """The input's gradient, given the output's. Accumulates the parameters' gradients."""
        raise NotImplementedError

    @cached_property
    def layers(self) -> list[Layer]:
        """The children of a container."""
        return []

    def own_parameters(self) -> list[Parameter]:
        """Usually the weight, then the bias."""
        return [parameter for parameter in (self.weight, self.bias) if parameter]

    def parameters(self) -> list[Parameter]:
        """Its own; in a container, each child's in turn."""
        return self.own_parameters() + [
            parameter for layer in self.layers for parameter in layer.parameters()
        ]

    def set_init_method(self, weight: Initializer | None, bias: Initializer | None) -> None:
        """Redraw the weight, then the bias. None keeps a parameter's initialiser, but still redraws."""
        for parameter, initializer in (self.weight, weight), (self.bias, bias):
            if parameter and not isinstance(parameter.initializer, Given):
                parameter.initializer = initializer or parameter.initializer
                parameter.draw()

    def set_scale_w(self, scale: float) -> None:
        """Multiply what backward adds to the weight's gradient."""
        for parameter in self.own_parameters():
            if parameter is not self.bias:
                parameter.scale = scale
        for layer in self.layers:
            layer.set_scale_w(scale)

    def set_scale_b(self, scale: float) -> None:
        """Multiply what backward adds to the bias's gradient."""
        if self.bias:
            self.bias.scale = scale
        for layer in self.layers:
            layer.set_scale_b(scale)

    def freeze(self) -> None:
        """Keep the parameters where they are: no gradient, and no weight decay."""
        for parameter in self.parameters():
            parameter.scale, parameter.frozen = 0, True

    def training(self, is_training: bool = True) -> None:
        """Choose training or evaluation mode, for the children too."""
        self.is_training = is_training
        for layer in self.layers:
            layer.training(is_training)

    def __call__(self, sources: list[Node]) -> Node:
        return Node(self, sources)


class Composed(Layer):
    """A layer that is the one in `layers`."""

    def forward(self, x: Any) -> Any:
        return self.layers[0].forward(x)

    def backward(self, x: Any, g: Any) -> Any:
        return self.layers[0].backward(x, g)


def another_use(layer: Layer) -> Layer:
    """A copy that shares the layer's parameters, and has its own memory of `forward`."""
    return copy.deepcopy(layer, {id(parameter): parameter for parameter in layer.parameters()})


@contextlib.contextmanager
def one_penalty(layer: Layer) -> Iterator[None]:
    """However many uses go backward in this block, each regulariser adds its gradient once."""
    penalties = [(parameter, parameter.regularizer) for parameter in layer.parameters()]
    for parameter, _ in penalties:
        parameter.regularizer = None
    yield
    for parameter, regularizer in penalties:
        parameter.regularizer = regularizer
        parameter.accumulate(np.zeros(parameter.shape))


@dataclass(eq=False)
class Node:
    """A layer's place in a graph."""

    layer: Layer
    sources: list[Node]
