"""The Transformer and its parts. Each "dropout" is the share that is kept, rounded to float32."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .affine import Linear
from .base import Composed, Layer, Node, Parameter, sum_to
from .containers import Input, Model, chain
from .elementwise import MulConstant, ReLU, SoftMax
from .initializers import Ones, Xavier, Zeros
from .products import MM
from .sampling import Dropout
from .sequences import LookupTable
from .shapes import InferReshape, Transpose
from .streams import RNG
from .tables import CAddTable
from .tensor import Array


class LayerNormalization(Layer):
    """y = weight * (x - mean) / sqrt(variance + 1e-6) + bias, along the last dimension."""

    weight: Parameter
    bias: Parameter

    def __init__(self, hidden_size: int) -> None:
        self.weight, self.bias = Parameter((hidden_size,), Ones()), Parameter((hidden_size,), Zeros())

    def forward(self, x: Array) -> Any:
        self.deviation = np.sqrt(x.var(-1, keepdims=True) + 1e-6)
        self.z = (x - x.mean(-1, keepdims=True)) / self.deviation
        return self.z * self.weight.value + self.bias.value

    def backward(self, x: Array, g: Array) -> Any:
        self.weight.accumulate(sum_to(g * self.z, self.weight.shape))
        self.bias.accumulate(sum_to(g, self.bias.shape))
        g = g * self.weight.value
        return (
            g - g.mean(-1, keepdims=True) - self.z * (g * self.z).mean(-1, keepdims=True)
        ) / self.deviation


class GroupNorm(Layer):
    """`LayerNormalization` of each group of channels of (N, C, ...), with a weight and a bias a channel."""

    def __init__(self, num_groups: int, num_channels: int, eps: float = 1e-5, affine: bool = True) -> None:
        self.num_groups, self.eps = num_groups, eps
        if affine:
            self.weight, self.bias = Parameter((num_channels,), Ones()), Parameter((num_channels,), Zeros())

    def _groups(self, x: Array) -> Array:
        return x.reshape(len(x), self.num_groups, -1)

    def forward(self, x: Array) -> Any:
        groups = self._groups(x)
        self.deviation = np.sqrt(groups.var(-1, keepdims=True) + self.eps)
        self.z = (groups - groups.mean(-1, keepdims=True)) / self.deviation
        z, channels = self.z.reshape(x.shape), (-1, *[1] * (x.ndim - 2))
        if self.weight and self.bias:
            return z * self.weight.value.reshape(channels) + self.bias.value.reshape(channels)
        return z

    def backward(self, x: Array, g: Array) -> Any:
        if self.weight and self.bias:
            others = (0, *range(2, x.ndim))
            self.weight.accumulate((g * self.z.reshape(x.shape)).sum(others))
            self.bias.accumulate(g.sum(others))
            g = g * np.expand_dims(self.weight.value, others)
        g = self._groups(g)
        centred = g - g.mean(-1, keepdims=True) - self.z * (g * self.z).mean(-1, keepdims=True)
        return (centred / self.deviation).reshape(x.shape)


def _dense(inputs: int, outputs: int, with_bias: bool = False) -> Linear:
    linear = Linear(inputs, outputs, with_bias)
    linear.set_init_method(Xavier(), Zeros())
    return linear


def _keeping(share: float) -> Dropout:
    return Dropout(1 - float(np.float32(share)))


class Attention(Composed):
    """For [x, y, bias]: in each head, SoftMax(query(x) @ key(y).T / sqrt(depth) + bias) @ value(y)."""

    def __init__(self, hidden_size: int, num_heads: int, attention_dropout: float) -> None:
        size, depth, (x, y, bias) = hidden_size, hidden_size // num_heads, (Input(), Input(), Input())

        def in_heads(node: Node, *scaling: Layer) -> Node:
            split = InferReshape([0, 0, num_heads, depth]), Transpose([[2, 3]])
            return chain(*scaling, *split)([_dense(size, size)([node])])

        query, key, value = in_heads(x, MulConstant(depth**-0.5)), in_heads(y), in_heads(y)
        scores = CAddTable()([MM(trans_b=True)([query, key]), bias])
        weights = chain(SoftMax(pos=-1), _keeping(attention_dropout))([scores])
        joined = chain(MM(), Transpose([[2, 3]]), InferReshape([0, 0, size]), _dense(size, size))
        self.layers.append(Model([x, y, bias], [joined([weights, value])]))


class FeedForwardNetwork(Composed):
    """Linear, ReLU, dropout and Linear, at each step."""

    def __init__(self, hidden_size: int, filter_size: int, relu_dropout: float) -> None:
        first = _dense(hidden_size, filter_size, with_bias=True)
        self.layers.append(
            chain(first, ReLU(), _keeping(relu_dropout), _dense(filter_size, hidden_size, with_bias=True))
        )


class _DelayedAndTimed(Layer):
    """Step t gets step t - 1, plus sines and then cosines of t at falling rates. Angles are float32."""

    def forward(self, x: Array) -> Any:
        y, count = np.zeros_like(x), x.shape[2] // 2
        angles = np.outer(range(x.shape[1]), np.geomspace(1, 1e-4, count)).astype(np.float32).astype(float)
        y[:, 1:] = x[:, :-1]
        y[..., : 2 * count] += np.hstack([np.sin(angles), np.cos(angles)])
        return y

    def backward(self, x: Array, g: Array) -> Any:
        return np.pad(g[:, 1:], [(0, 0), (0, 1), (0, 0)])


class _FutureMask(Layer):
    def forward(self, x: Array) -> Any:
        return np.triu(np.full((1, 1, x.shape[1], x.shape[1]), -1e9), 1)

    def backward(self, x: Array, g: Array) -> Any:
        return np.zeros_like(x)


@dataclass
class Transformer(Composed):
    """A language model's decoder, from words (N, T) to (N, T, hidden_size). 0 is padding."""

    vocab_size: int
    hidden_size: int
    num_heads: int
    filter_size: int
    num_hidden_layers: int
    postprocess_dropout: float
    attention_dropout: float
    relu_dropout: float

    def __post_init__(self) -> None:
        size, words = self.hidden_size, Input()

        def residual(node: Node, layer: Layer, *bias: Node) -> Node:
            normalized = LayerNormalization(size)([node])
            changed = layer([normalized, normalized, *bias] if bias else [normalized])
            return CAddTable()([node, _keeping(self.postprocess_dropout)([changed])])

        RNG.normal(self.vocab_size * size)  # BigDL makes a second embedding, for translation
        embedded = MulConstant(math.sqrt(size))([LookupTable(self.vocab_size, size, mask_zero=True)([words])])
        node, mask = (
            _keeping(self.postprocess_dropout)([_DelayedAndTimed()([embedded])]),
            _FutureMask()([embedded]),
        )
        for _ in range(self.num_hidden_layers):
            node = residual(node, Attention(size, self.num_heads, self.attention_dropout), mask)
            node = residual(node, FeedForwardNetwork(size, self.filter_size, self.relu_dropout))
        self.layers.append(Model([words], [LayerNormalization(size)([node])]))
