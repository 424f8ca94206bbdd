"""The first Keras-style layers. Each builds Torch-style ones once it knows its input's shape."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np

from bigdl._lite.helpers import activation_named
from bigdl._lite.layers import Layer, Node
from bigdl._lite.wrapping import unwrap
from bigdl_lite import nn
from bigdl_lite.nn import _interface
from bigdl_lite.nn.containers import chain

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = [
    "Activation",
    "Conv2D",
    "Convolution2D",
    "Dense",
    "Flatten",
    "Input",
    "KerasLayer",
    "MaxPooling2D",
    "Reshape",
]

Shape: TypeAlias = tuple[int, ...]  # of one sample
_Value = TypeVar("_Value")

_INITIALIZERS: dict[str, Callable[[], nn.InitializationMethod]] = {
    "glorot_uniform": nn.Xavier,
    "normal": lambda: nn.RandomNormal(0, 0.05),
    "one": nn.Ones,
    "uniform": lambda: nn.RandomUniform(-0.05, 0.05),
    "zero": nn.Zeros,
}
_LAYOUTS = {"th": "NCHW", "tf": "NHWC"}
_PADDINGS = {"valid": 0, "same": -1}


def named(what: str, name: str, choices: Mapping[str, _Value]) -> _Value:
    if not isinstance(name, str) or name.lower() not in choices:
        raise ValueError(f"{what} must be one of {', '.join(choices)}, not {name!r}")
    return choices[name.lower()]


def _activations(activation: Any) -> list[nn.Module]:
    if not isinstance(activation, str):
        return [] if activation is None else [unwrap(activation)]
    return [nn.SoftMax(-1) if activation.lower() == "softmax" else activation_named(activation)]


class KerasNode(Node):
    shape: Shape

    def get_output_shape(self) -> tuple[int | None, ...]:
        return (None, *self.shape)


class Input(KerasNode):
    """A graph's input. `shape` is one sample's."""

    def __init__(self, shape: Sequence[int], name: str | None = None, bigdl_type: str = "float") -> None:
        self._announce("Keras")
        self.value, self.shape = nn.Input(), tuple(shape)
        if name:
            self.value.module.set_name(name)


class KerasLayer(Layer):
    """A subclass writes `_module`. `value` is there once the layer has an `input_shape`, or a place."""

    _shapes: tuple[Shape, Shape] | None = None  # of the input and the output

    def __init__(
        self, input_shape: Sequence[int] | None = None, name: str | None = None, bigdl_type: str = "float"
    ) -> None:
        self._announce("Keras")
        self._name = name
        if input_shape is not None:
            self._build(tuple(input_shape))

    def _module(self, shape: Shape) -> nn.Module:
        raise NotImplementedError(f"{type(self).__name__} cannot be a part of a model")

    def _build(self, shape: Shape) -> Shape:
        """The output's shape, found by running an empty batch."""
        if self._shapes is None:
            try:
                module = self._module(shape)
                output: Any = _interface.predicted(module, np.empty((0, *shape), np.float32))
            except ValueError as error:
                raise ValueError(f"{type(self).__name__} cannot take samples of {shape}: {error}") from None
            self.value = module.set_name(self._name) if self._name else module
            self._shapes = shape, output.shape[1:]
        if shape != self._shapes[0]:
            raise ValueError(f"{type(self).__name__} takes samples of {self._shapes[0]}, not of {shape}")
        return self._shapes[1]

    def _known_shapes(self) -> tuple[Shape, Shape]:
        if self._shapes is None:
            raise ValueError(f"this {type(self).__name__} has no input_shape, and no layer before it")
        return self._shapes

    def get_input_shape(self) -> tuple[int | None, ...]:
        return (None, *self._known_shapes()[0])

    def get_output_shape(self) -> tuple[int | None, ...]:
        return (None, *self._known_shapes()[1])

    def set_name(self, name: str) -> Self:
        if "value" in vars(self):
            self.value.set_name(name)
        self._name = name
        return self

    def __call__(self, x: Any = None) -> KerasNode:
        if not isinstance(x, KerasNode):
            raise TypeError(f"{type(self).__name__} takes one Keras-style node, such as an Input, not {x!r}")
        shape = self._build(x.shape)
        node = KerasNode._around(self.value(x.value))
        node.shape = shape
        return node


class Activation(KerasLayer):
    """An activation by its name, such as "relu"."""

    def __init__(self, activation: str, input_shape: Sequence[int] | None = None, **kwargs: Any) -> None:
        (self._activation,) = _activations(activation)
        super().__init__(input_shape, **kwargs)

    def _module(self, shape: Shape) -> nn.Module:
        return self._activation


class Reshape(KerasLayer):
    """Gives each sample this shape, in which one size may be -1."""

    def __init__(
        self, target_shape: Sequence[int], input_shape: Sequence[int] | None = None, **kwargs: Any
    ) -> None:
        self._target = tuple(target_shape)
        super().__init__(input_shape, **kwargs)

    def _module(self, shape: Shape) -> nn.Module:
        return nn.Reshape(list(np.empty(shape, bool).reshape(self._target).shape), batch_mode=True)


class Flatten(KerasLayer):
    """Makes each sample a vector."""

    def _module(self, shape: Shape) -> nn.Module:
        return nn.Reshape([math.prod(shape)], batch_mode=True)


class Dense(KerasLayer):
    """A Linear on the last dimension, and an activation."""

    def __init__(
        self,
        output_dim: int,
        init: str = "glorot_uniform",
        activation: Any = None,
        W_regularizer: Any = None,
        b_regularizer: Any = None,
        bias: bool = True,
        input_dim: int | None = None,
        input_shape: Sequence[int] | None = None,
        **kwargs: Any,
    ) -> None:
        self._arguments = output_dim, bias, unwrap(W_regularizer), unwrap(b_regularizer)
        self._init, self._activations = named("init", init, _INITIALIZERS)(), _activations(activation)
        super().__init__((input_dim,) if input_dim else input_shape, **kwargs)

    def _module(self, shape: Shape) -> nn.Module:
        linear = nn.Linear(shape[-1], *self._arguments).set_init_method(self._init, nn.Zeros())
        return chain(linear if len(shape) == 1 else nn.Bottle(linear, 2, 2), *self._activations)


class Convolution2D(KerasLayer):
    """A SpatialConvolution, and an activation. `dim_ordering` is "th" for channels first, or "tf"."""

    def __init__(
        self,
        nb_filter: int,
        nb_row: int,
        nb_col: int,
        init: str = "glorot_uniform",
        activation: Any = None,
        border_mode: str = "valid",
        subsample: Sequence[int] = (1, 1),
        dim_ordering: str = "th",
        W_regularizer: Any = None,
        b_regularizer: Any = None,
        bias: bool = True,
        input_shape: Sequence[int] | None = None,
        **kwargs: Any,
    ) -> None:
        padding = named("border_mode", border_mode, _PADDINGS)
        self._window = nb_filter, nb_col, nb_row, subsample[1], subsample[0], padding, padding
        self._options: dict[str, Any] = {
            "wRegularizer": unwrap(W_regularizer),
            "bRegularizer": unwrap(b_regularizer),
            "with_bias": bias,
            "data_format": named("dim_ordering", dim_ordering, _LAYOUTS),
        }
        self._init, self._activations = named("init", init, _INITIALIZERS)(), _activations(activation)
        super().__init__(input_shape, **kwargs)

    def _module(self, shape: Shape) -> nn.Module:
        planes = _image(shape)[0 if self._options["data_format"] == "NCHW" else -1]
        convolution = nn.SpatialConvolution(planes, *self._window, **self._options)
        return chain(convolution.set_init_method(self._init, nn.Zeros()), *self._activations)


class MaxPooling2D(KerasLayer):
    """A SpatialMaxPooling, whose strides are by default the pool's sizes."""

    def __init__(
        self,
        pool_size: Sequence[int] = (2, 2),
        strides: Sequence[int] | None = None,
        border_mode: str = "valid",
        dim_ordering: str = "th",
        input_shape: Sequence[int] | None = None,
        **kwargs: Any,
    ) -> None:
        (rows, columns), (down, across) = pool_size, strides or pool_size
        padding, layout = (
            named("border_mode", border_mode, _PADDINGS),
            named("dim_ordering", dim_ordering, _LAYOUTS),
        )
        self._pooling = nn.SpatialMaxPooling(columns, rows, across, down, padding, padding, format=layout)
        super().__init__(input_shape, **kwargs)

    def _module(self, shape: Shape) -> nn.Module:
        _image(shape)
        return self._pooling


def _image(shape: Shape) -> Shape:
    if len(shape) != 3:
        raise ValueError("an image has three dimensions")
    return shape


Conv2D = Convolution2D
