"""The first Keras-style layers."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bigdl._lite.helpers import activation_named
from bigdl._lite.keras.base import KerasLayer, Shape, named
from bigdl._lite.wrapping import unwrap
from bigdl_lite import nn
from bigdl_lite.nn.containers import chain

__all__ = ["Activation", "Conv2D", "Convolution2D", "Dense", "Flatten", "MaxPooling2D", "Reshape"]

_INITIALIZERS: dict[str, Callable[[], nn.InitializationMethod]] = {
    "glorot_uniform": nn.Xavier,
    "normal": lambda: nn.RandomNormal(0, 0.05),
    "one": nn.Ones,
    "uniform": lambda: nn.RandomUniform(-0.05, 0.05),
    "zero": nn.Zeros,
}
_LAYOUTS = {"th": "NCHW", "tf": "NHWC"}
_PADDINGS = {"valid": 0, "same": -1}


def _activations(activation: Any) -> list[nn.Module]:
    if not isinstance(activation, str):
        return [] if activation is None else [unwrap(activation)]
    return [nn.SoftMax(-1) if activation.lower() == "softmax" else activation_named(activation)]


class Activation(KerasLayer):
    """An activation by its name, such as "relu"."""

    activation: str
    input_shape: Shape | None = None

    def _module(self, shape: Shape) -> nn.Module:
        return chain(*_activations(self.activation))


class Reshape(KerasLayer):
    """Gives each sample this shape, in which one size may be -1."""

    target_shape: Shape
    input_shape: Shape | None = None

    def _module(self, shape: Shape) -> nn.Module:
        return nn.Reshape(list(np.empty(shape, bool).reshape(self.target_shape).shape), batch_mode=True)


class Flatten(KerasLayer):
    """Makes each sample a vector."""

    input_shape: Shape | None = None

    def _module(self, shape: Shape) -> nn.Module:
        return nn.Reshape([math.prod(shape)], batch_mode=True)


class Dense(KerasLayer):
    """A Linear on the last dimension, and an activation."""

    output_dim: int
    init: str = "glorot_uniform"
    activation: Any = None
    W_regularizer: Any = None
    b_regularizer: Any = None
    bias: bool = True
    input_dim: int | None = None
    input_shape: Shape | None = None

    def _sample_shape(self) -> Shape | None:
        return (self.input_dim,) if self.input_dim else self.input_shape

    def _module(self, shape: Shape) -> nn.Module:
        linear = nn.Linear(
            shape[-1], self.output_dim, self.bias, *unwrap([self.W_regularizer, self.b_regularizer])
        )
        linear.set_init_method(named("init", self.init, _INITIALIZERS)(), nn.Zeros())
        return chain(linear if len(shape) == 1 else nn.Bottle(linear, 2, 2), *_activations(self.activation))


class Convolution2D(KerasLayer):
    """A SpatialConvolution, and an activation. `dim_ordering` is "th" for channels first, or "tf"."""

    nb_filter: int
    nb_row: int
    nb_col: int
    init: str = "glorot_uniform"
    activation: Any = None
    border_mode: str = "valid"
    subsample: Sequence[int] = (1, 1)
    dim_ordering: str = "th"
    W_regularizer: Any = None
    b_regularizer: Any = None
    bias: bool = True
    input_shape: Shape | None = None

    def _module(self, shape: Shape) -> nn.Module:
        padding, layout = (
            named("border_mode", self.border_mode, _PADDINGS),
            named("dim_ordering", self.dim_ordering, _LAYOUTS),
        )
        convolution = nn.SpatialConvolution(
            _image(shape)[0 if layout == "NCHW" else -1],
            self.nb_filter,
            self.nb_col,
            self.nb_row,
            self.subsample[1],
            self.subsample[0],
            padding,
            padding,
            wRegularizer=unwrap(self.W_regularizer),
            bRegularizer=unwrap(self.b_regularizer),
            with_bias=self.bias,
            data_format=layout,
        )
        convolution.set_init_method(named("init", self.init, _INITIALIZERS)(), nn.Zeros())
        return chain(convolution, *_activations(self.activation))


class MaxPooling2D(KerasLayer):
    """A SpatialMaxPooling, whose strides are by default the pool's sizes."""

    pool_size: Sequence[int] = (2, 2)
    strides: Sequence[int] | None = None
    border_mode: str = "valid"
    dim_ordering: str = "th"
    input_shape: Shape | None = None

    def _module(self, shape: Shape) -> nn.Module:
        _image(shape)
        (rows, columns), (down, across) = self.pool_size, self.strides or self.pool_size
        padding, layout = (
            named("border_mode", self.border_mode, _PADDINGS),
            named("dim_ordering", self.dim_ordering, _LAYOUTS),
        )
        return nn.SpatialMaxPooling(columns, rows, across, down, padding, padding, format=layout)


def _image(shape: Shape) -> Shape:
    if len(shape) != 3:
        raise ValueError("an image has three dimensions")
    return shape


Conv2D = Convolution2D
