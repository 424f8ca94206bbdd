"""Products, norms and distances."""

from __future__ import annotations

import itertools
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from .affine import CMul, Linear
from .base import Composed, L1L2Regularizer, Layer, Parameter, fan_in_uniform, sum_to
from .cells import activation_of
from .containers import Input, Model, chain
from .elementwise import AddConstant, MulConstant, Negative, Sigmoid
from .reductions import Max
from .shapes import View
from .tables import CAddTable, CMulTable
from .tensor import Array


def _turned(matrices: Array, turns: bool = True) -> Array:
    return matrices.swapaxes(-1, -2) if turns else matrices


@dataclass
class MM(Layer):
    """y = a @ b, for matrices or batches of them."""

    trans_a: bool = False
    trans_b: bool = False

    def forward(self, x: list[Array]) -> Any:
        self.a, self.b = _turned(x[0], self.trans_a), _turned(x[1], self.trans_b)
        return self.a @ self.b

    def backward(self, x: list[Array], g: Array) -> Any:
        return [_turned(g @ _turned(self.b), self.trans_a), _turned(_turned(self.a) @ g, self.trans_b)]


class MV(MM):
    """y = m @ v, for a matrix and a vector or batches of them."""

    def __init__(self, trans: bool = False) -> None:
        super().__init__(trans)

    def forward(self, x: list[Array]) -> Any:
        return super().forward([x[0], x[1][..., None]])[..., 0]

    def backward(self, x: list[Array], g: Array) -> Any:
        grad_m, grad_v = super().backward(x, g[..., None])
        return [grad_m, grad_v[..., 0]]


def Gemm(alpha: float = 1, beta: float = 1, trans_a: bool = False, trans_b: bool = False) -> Model:
    """y = alpha * a @ b + beta * c."""
    a, b, c = Input(), Input(), Input()
    terms = [MulConstant(alpha)([MM(trans_a, trans_b)([a, b])]), MulConstant(beta)([c])]
    return Model([a, b, c], [CAddTable()(terms)])


class DotProduct(Layer):
    """y[n] = a[n] . b[n]. Two vectors give shape (1,)."""

    def forward(self, x: list[Array]) -> Any:
        return np.atleast_2d(x[0] * x[1]).sum(1)

    def backward(self, x: list[Array], g: Array) -> Any:
        return [(g[:, None] * other).reshape(other.shape) for other in x[::-1]]


@dataclass
class CrossProduct(Layer):
    """A column of dot products for each pair of entries."""

    numTensor: int = 0
    embeddingSize: int = 0

    def forward(self, x: list[Array]) -> Any:
        return np.stack([DotProduct().forward(list(pair)) for pair in itertools.combinations(x, 2)], 1)

    def backward(self, x: list[Array], g: Array) -> Any:
        grads = np.zeros_like(x)
        for column, (i, j) in enumerate(itertools.combinations(range(len(x)), 2)):
            grads[[i, j]] += DotProduct().backward([x[i], x[j]], g[:, column])
        return list(grads)


@dataclass
class Bilinear(Layer):
    """y[n, o] = a[n] @ weight[o] @ b[n] + bias[o]."""

    input_size1: int
    input_size2: int
    output_size: int
    bias_res: bool = True
    wRegularizer: L1L2Regularizer | None = None
    bRegularizer: L1L2Regularizer | None = None

    def __post_init__(self) -> None:
        shape, start = (
            (self.output_size, self.input_size1, self.input_size2),
            fan_in_uniform(self.input_size1),
        )
        self.weight: Parameter = Parameter(shape, start, self.wRegularizer, "DEFAULT")
        if self.bias_res:
            self.bias = Parameter(shape[:1], start, self.bRegularizer)

    def forward(self, x: list[Array]) -> Any:
        return np.einsum("ni,nj,oij->no", *x, self.weight.value) + (self.bias.value if self.bias else 0)

    def backward(self, x: list[Array], g: Array) -> Any:
        (a, b), weight = x, self.weight.value
        self.weight.accumulate(np.einsum("no,ni,nj->oij", g, a, b))
        if self.bias:
            self.bias.accumulate(g.sum(0))
        return [np.einsum("no,nj,oij->ni", g, b, weight), np.einsum("no,ni,oij->nj", g, a, weight)]


class Maxout(Composed):
    """The largest of several Linear layers, which are one whose rows are each one's in turn."""

    def __init__(
        self,
        input_size: int,
        output_size: int,
        maxout_number: int,
        with_bias: bool = True,
        w_regularizer: L1L2Regularizer | None = None,
        b_regularizer: L1L2Regularizer | None = None,
        **given: Array,
    ) -> None:
        linear = Linear(
            input_size, maxout_number * output_size, with_bias, w_regularizer, b_regularizer, **given
        )
        self.layers.append(chain(linear, View([maxout_number, output_size], 1), Max(-2)))


def Highway(
    size: int, with_bias: bool = True, activation: Layer | str | None = None, **regularizers: Any
) -> Model:
    """y = t * activation(Linear(x)) + (1 - t) * x, with t = Sigmoid(Linear(x))."""
    x = Input()
    gate, changed = (Linear(size, size, with_bias, **regularizers)([x]) for _ in range(2))
    gate, changed = Sigmoid()([gate]), activation_of(activation, "")([changed]) if activation else changed
    rest = AddConstant(1)([Negative()([gate])])
    return Model([x], [CAddTable()([CMulTable()([gate, changed]), CMulTable()([rest, x])])])


@dataclass
class Normalize(Layer):
    """y = x / (sum(|x| ** p) + eps) ** (1 / p) along C. The largest double as p gives max(|x|) + eps."""

    p: float
    eps: float = 1e-10

    def forward(self, x: Array) -> Any:
        p, self.axis = self.p, min(x.ndim - 1, 1)
        if p == sys.float_info.max:
            self.sums = self.norms = abs(x).max(self.axis, keepdims=True) + self.eps
            self.slopes = np.zeros_like(x)
            np.put_along_axis(self.slopes, abs(x).argmax(self.axis, keepdims=True), 1, self.axis)
            self.slopes *= np.sign(x)
        else:
            self.sums = (abs(x) ** p).sum(self.axis, keepdims=True) + self.eps
            self.norms, self.slopes = self.sums ** (1 / p), x * (abs(x) + self.eps * (p < 2)) ** (p - 2)
        return x / self.norms

    def backward(self, x: Array, g: Array) -> Any:
        return (g - self.slopes * (g * x).sum(self.axis, keepdims=True) / self.sums) / self.norms


class NormalizeScale(Composed):
    """Normalize, and then a CMul whose weight starts as `scale`."""

    def __init__(
        self,
        p: float,
        scale: float,
        size: list[int],
        w_regularizer: L1L2Regularizer | None = None,
        **eps: float,
    ) -> None:
        scaling = CMul(size, w_regularizer)
        scaling.weight.value[...] = scale
        self.layers.append(chain(Normalize(p, **eps), scaling))


class CosineDistance(Layer):
    """y[n] = the cosine between a[n] and b[n], with 1e-12 added to each squared length."""

    def forward(self, x: list[Array]) -> Any:
        self.sides = [Normalize(2, 1e-12) for _ in x]
        self.units = list(map(Normalize.forward, self.sides, x))
        return DotProduct().forward(self.units)

    def backward(self, x: list[Array], g: Array) -> Any:
        return list(map(Normalize.backward, self.sides, x, DotProduct().backward(self.units, g)))


class Cosine(Layer):
    """y[n, o] = the cosine between x[n] and weight[o]. Zeros have the cosine 0."""

    weight: Parameter

    def __init__(self, input_size: int, output_size: int) -> None:
        self.weight = Parameter((output_size, input_size), fan_in_uniform(output_size), None, "OUT_IN")
        self.of_x, self.of_weight = Normalize(2, 1e-24), Normalize(2, 1e-24)

    def forward(self, x: Array) -> Any:
        self.x, self.w = self.of_x.forward(x), self.of_weight.forward(self.weight.value)
        return self.x @ self.w.T

    def backward(self, x: Array, g: Array) -> Any:
        self.weight.accumulate(
            self.of_weight.backward(self.weight.value, np.atleast_2d(g).T @ np.atleast_2d(self.x))
        )
        return self.of_x.backward(x, g @ self.w)


@dataclass
class PairwiseDistance(Layer):
    """y[n] = the norm of a[n] - b[n]. The gradient divides by y + 1e-6, and the slope of |0| is -1."""

    norm: int = 2

    def forward(self, x: list[Array]) -> Any:
        return np.atleast_2d(abs(x[0] - x[1]) ** self.norm).sum(1) ** (1 / self.norm)

    def backward(self, x: list[Array], g: Array) -> Any:
        difference, distance = x[0] - x[1], self.forward(x)[:, None] + 1e-6
        grad = g[:, None] * np.where(difference > 0, 1, -1) * (abs(difference) / distance) ** (self.norm - 1)
        return [grad.reshape(difference.shape), -grad.reshape(difference.shape)]


class Euclidean(Layer):
    """y[n, o] = the distance from x[n] to weight[:, o]. The gradient divides by y + 1e-7."""

    weight: Parameter

    def __init__(self, input_size: int, output_size: int, fast_backward: bool = True) -> None:
        self.weight = Parameter((input_size, output_size), fan_in_uniform(input_size), None, "IN_OUT")

    def forward(self, x: Array) -> Any:
        self.differences = x[..., None] - self.weight.value
        return np.sqrt((self.differences**2).sum(-2))

    def backward(self, x: Array, g: Array) -> Any:
        grads = (g / (self.forward(x) + 1e-7))[..., None, :] * self.differences
        self.weight.accumulate(-sum_to(grads, self.weight.shape))
        return grads.sum(-1)
