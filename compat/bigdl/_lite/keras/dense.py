"""Layers that connect every input feature to every output."""

from typing import Any

from bigdl._lite.keras.base import KerasLayer, Shape, Shapes, expect
from bigdl._lite.keras.choices import activations, initializer
from bigdl._lite.precision import dtype_for
from bigdl._lite.wrapping import unwrap
from bigdl_lite import nn
from bigdl_lite.nn.containers.plain import chain


class OnVectors(KerasLayer):
    """A layer whose `input_dim` may stand for an `input_shape`."""

    def _sample_shape(self) -> Any:
        return (self.input_dim,) if self.input_dim else self.input_shape


class Dense(OnVectors):
    """A Linear on the last dimension, and an activation."""

    output_dim: int
    init: str = "glorot_uniform"
    activation: Any = None
    W_regularizer: Any = None
    b_regularizer: Any = None
    bias: bool = True
    input_dim: int | None = None
    input_shape: Shape | None = None
    limits = None

    def _module(self, shape: Shape) -> nn.Module:
        (features,) = expect(expect(shape)[-1:], "features")
        penalties = unwrap([self.W_regularizer, self.b_regularizer])
        linear = nn.Linear(features, self.output_dim, self.bias, *penalties)
        linear.set_init_method(initializer(self.init, self.limits), nn.Zeros())
        return chain(
            linear if len(shape) == 1 else nn.Bottle(linear, 2, 2), *activations(self.activation, shape)
        )


class MaxoutDense(OnVectors):
    """The largest of `nb_feature` Linear layers."""

    output_dim: int
    nb_feature: int = 4
    W_regularizer: Any = None
    b_regularizer: Any = None
    bias: bool = True
    input_dim: int | None = None
    input_shape: Shape | None = None

    def _module(self, shape: Shape) -> nn.Module:
        (features,), penalties = expect(shape, "features"), unwrap([self.W_regularizer, self.b_regularizer])
        return nn.Maxout(features, self.output_dim, self.nb_feature, self.bias, *penalties)


class Highway(OnVectors):
    """A trained gate mixes the input with a Dense layer's output."""

    activation: Any = None
    W_regularizer: Any = None
    b_regularizer: Any = None
    bias: bool = True
    input_dim: int | None = None
    input_shape: Shape | None = None

    def _module(self, shape: Shape) -> nn.Module:
        (features,), penalties = expect(shape, "features"), unwrap([self.W_regularizer, self.b_regularizer])
        activation = next(iter(activations(self.activation, shape)), None)
        return chain(nn.Highway(features, self.bias, activation, *penalties))


class SparseDense(KerasLayer):
    """`Dense` for a sparse matrix. Only `backward_length` columns from `backward_start` get a gradient."""

    output_dim: int
    init: str = "glorot_uniform"
    activation: Any = None
    W_regularizer: Any = None
    b_regularizer: Any = None
    backward_start: int = -1
    backward_length: int = -1
    init_weight: Any = None
    init_bias: Any = None
    init_grad_weight: Any = None
    init_grad_bias: Any = None
    bias: bool = True
    input_shape: Shape | None = None

    def _module(self, shape: Shape) -> nn.Module:
        (features,), penalties = expect(shape, "features"), unwrap([self.W_regularizer, self.b_regularizer])
        given = unwrap([self.init_weight, self.init_bias, self.init_grad_weight, self.init_grad_bias])
        linear = nn.SparseLinear(
            features,
            self.output_dim,
            self.bias,
            self.backward_start,
            self.backward_length,
            *penalties,
            *given,
            dtype=dtype_for(self.bigdl_type),
        )
        linear.set_init_method(initializer(self.init), nn.Zeros())
        return chain(linear, *activations(self.activation, shape))

    def _infer(self, module: nn.Module, shapes: Shapes) -> Shapes:
        return (shapes[0], self.output_dim)
