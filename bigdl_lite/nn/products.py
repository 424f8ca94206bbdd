"""Products and distances: of a table's entries, and of an input with weights."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from bigdl_lite import _ops
from bigdl_lite import functional as F
from bigdl_lite._core import Tensor, empty
from bigdl_lite._engine.buffers import constant, shaped_like, zeroed_like
from bigdl_lite._engine.declarations import declared, flag, initial, integer, regularizer
from bigdl_lite._engine.tables import flat_table, unpack_table
from bigdl_lite.nn._dimensions import as_batch
from bigdl_lite.nn._weighted import Weighted
from bigdl_lite.nn.activations import AddConstant, MulConstant, Negative, Sigmoid
from bigdl_lite.nn.containers.composite import Composed
from bigdl_lite.nn.containers.graph import Input, Model
from bigdl_lite.nn.containers.plain import chain
from bigdl_lite.nn.initialization import VariableFormat
from bigdl_lite.nn.linear import Linear
from bigdl_lite.nn.module import Module
from bigdl_lite.nn.recurrent.gated import activation_layer
from bigdl_lite.nn.reductions import Max
from bigdl_lite.nn.shapes.views import View
from bigdl_lite.nn.tables.arithmetic import CAddTable, CMulTable

__all__ = [
    "MM",
    "MV",
    "Bilinear",
    "Cosine",
    "CosineDistance",
    "CrossProduct",
    "DotProduct",
    "Euclidean",
    "Gemm",
    "Highway",
    "Maxout",
    "PairwiseDistance",
]


def multiply(out: Tensor, a: Tensor, b: Tensor) -> Tensor:
    """out = a @ b, for matrices or batches of them with up to two dimensions."""
    if out.dim() == 2:
        return _ops.addmm(out, a, b)
    if a.size(-1) == 0:
        return out.zero()
    _ops.batch_product(*(as_batch(each, 4) for each in (out, a, b)), 1)
    return out


def _dots(a: Tensor, b: Tensor) -> Tensor:
    """F.sum(a * b, axis=-1), without storing the products. b broadcasts to a."""
    dots = empty(a.shape[:-1], a.dtype)
    _ops.sum_product_to(dots[..., None], a, b)
    return dots


def _transposed(matrices: Tensor, when: bool = True) -> Tensor:
    return matrices.transpose(-1, -2) if when else matrices


def matrix_product(out: Tensor, a: Tensor, b: Tensor, trans_a: bool, trans_b: bool) -> Tensor:
    """`multiply`, which first checks the factors, transposes them as asked, and resizes `out`."""
    if not 2 <= a.dim() == b.dim() <= 4 or a.shape[:-2] != b.shape[:-2]:
        raise ValueError("expected two matrices, or two batches of as many")
    a, b = _transposed(a, trans_a), _transposed(b, trans_b)
    if a.size(-1) != b.size(-2):
        raise ValueError(f"cannot multiply {a.size(-1)} columns by {b.size(-2)} rows")
    return multiply(out.resize(*a.shape[:-1], b.size(-1)), a, b)


@declared
class MM(Module):
    """y = a @ b for the table [a, b] of matrices, or of batches of them in one or two dimensions."""

    trans_a: bool = flag(default=False)
    trans_b: bool = flag(default=False)

    def update_output(self, x: list[Tensor]) -> Tensor:
        a, b = unpack_table(x, "a", "b")
        return matrix_product(self.output, a, b, self.trans_a, self.trans_b)

    def update_grad_input(self, x: list[Tensor], grad_output: Tensor) -> list[Tensor]:
        a, b = _transposed(x[0], self.trans_a), _transposed(x[1], self.trans_b)
        grad_a, grad_b = shaped_like(self.grad_input, x)
        if self.trans_a:
            multiply(grad_a, b, _transposed(grad_output))
        else:
            multiply(grad_a, grad_output, _transposed(b))
        if self.trans_b:
            multiply(grad_b, _transposed(grad_output), a)
        else:
            multiply(grad_b, _transposed(a), grad_output)
        return [grad_a, grad_b]


@declared
class MV(Module):
    """y = m @ v for the table [m, v] of a matrix and a vector, or of batches. `trans` transposes m."""

    trans: bool = flag(default=False)

    def update_output(self, x: list[Tensor]) -> Tensor:
        m, v = unpack_table(x, "m", "v")
        if m.dim() not in (2, 3) or v.shape != (*m.shape[:-2], _transposed(m, self.trans).size(-1)):
            raise ValueError("expected a matrix and a vector that fits it, or a batch of each")
        m = _transposed(m, self.trans)
        y: Tensor = self.output.resize(m.shape[:-1])
        _ops.sum_product_to(y[..., None], m, v[..., None, :])
        return y

    def update_grad_input(self, x: list[Tensor], grad_output: Tensor) -> list[Tensor]:
        m, v = x
        grad_m, grad_v = shaped_like(self.grad_input, x)
        _ops.cmul(_transposed(grad_m, self.trans), grad_output[..., None], v[..., None, :])
        _ops.sum_product_to(grad_v[..., None, :], _transposed(m, self.trans), grad_output[..., None])
        return [grad_m, grad_v]


class Gemm(Model):
    """y = alpha * a @ b + beta * c for the table [a, b, c], where c broadcasts. It makes a plain `Model`."""

    def __new__(  # type: ignore[misc]
        cls,
        alpha: float = 1.0,
        beta: float = 1.0,
        trans_a: bool = False,
        trans_b: bool = False,
        dtype: DTypeLike = np.float32,
    ) -> Model:
        a, b, c = (Input(dtype) for _ in range(3))
        product = MulConstant(alpha, dtype=dtype)(MM(trans_a, trans_b, dtype=dtype)([a, b]))
        return Model([a, b, c], CAddTable(dtype=dtype)([product, MulConstant(beta, dtype=dtype)(c)]))


def as_rows(entries: list[Tensor]) -> list[Tensor]:
    """The entries as matrices of one shape. A vector becomes a matrix of one row."""
    if entries[0].dim() not in (1, 2) or any(entry.shape != entries[0].shape for entry in entries):
        raise ValueError("expected vectors (C,), or batches (N, C), of one shape")
    return [as_batch(entry, 2) for entry in entries]


class DotProduct(Module):
    """y[n] = a[n] . b[n] for the table [a, b] of shape (N, C). Two vectors give shape (1,)."""

    def update_output(self, x: list[Tensor]) -> Tensor:
        a, b = as_rows(unpack_table(x, "a", "b"))
        return _dots(a, b)


@declared
class CrossProduct(Module):
    """The dot products of all pairs in a table of (N, C): a column for (1, 2), (1, 3), ..., (2, 3), ...

    If positive, `numTensor` and `embeddingSize` are the number of entries and the C that it insists on.
    """

    numTensor: int = integer(default=0)
    embeddingSize: int = integer(default=0)

    def update_output(self, x: list[Tensor]) -> Tensor:
        entries = as_rows(flat_table(x))
        if len(entries) < 2 or 0 < self.numTensor != len(entries):
            raise ValueError(f"expected {self.numTensor if self.numTensor > 1 else '2 or more'} entries")
        if 0 < self.embeddingSize != entries[0].size(1):
            raise ValueError(f"expected rows of {self.embeddingSize} elements")
        y: Tensor = self.output.resize(entries[0].size(0), math.comb(len(entries), 2))
        for column, pair in enumerate(itertools.combinations(entries, 2)):
            _ops.sum_product_to(y.narrow(1, column, 1), *pair)
        return y

    def update_grad_input(self, x: list[Tensor], grad_output: Tensor) -> list[Tensor]:
        grad_input: list[Tensor] = zeroed_like(self.grad_input, x)
        entries, gradients = as_rows(x), as_rows(grad_input)
        for column, (i, j) in enumerate(itertools.combinations(range(len(x)), 2)):
            grad_column = grad_output.narrow(1, column, 1)
            _ops.addcmul(gradients[i], gradients[i], entries[j], grad_column, 1)
            _ops.addcmul(gradients[j], gradients[j], entries[i], grad_column, 1)
        return grad_input


@declared
class Bilinear(Weighted):
    """y[n, o] = a[n] @ weight[o] @ b[n] + bias[o], for the table [a, b] of two matrices.

    The weight is (output_size, input_size1, input_size2). It and the bias start uniform within
    1 / sqrt(input_size1) of 0.
    """

    input_size1: int = integer(least=1)
    input_size2: int = integer(least=1)
    output_size: int = integer(least=1)
    bias_res: bool = flag(default=True)
    wRegularizer: Any = regularizer(default=None)
    bRegularizer: Any = regularizer(default=None)

    def _build(self) -> None:
        shape = [self.output_size, self.input_size1, self.input_size2]
        bias_size = self.output_size if self.bias_res else None
        self._declare(shape, VariableFormat.DEFAULT, bias_size, fan_in=self.input_size1)

    def update_output(self, x: list[Tensor]) -> Tensor:
        a, b = unpack_table(x, "a", "b")
        if a.dim() != 2 or (a.size(1), *b.shape) != (self.input_size1, a.size(0), self.input_size2):
            raise ValueError(f"expected shapes (N, {self.input_size1}) and (N, {self.input_size2})")
        weight = F.reshape(self.weight, (-1, self.input_size2))
        with_b = _ops.linear(empty((len(b), len(weight)), b.dtype), b, weight, self._no_bias)
        y = _dots(with_b.view(len(b), self.output_size, self.input_size1), a[:, None])
        return y if self.bias is None else y.add(self.bias)


@declared
class Maxout(Composed):
    """The largest, element by element, of `maxout_number` Linear layers on (input_size,) or (N, input_size).

    The layers are stored as one Linear, which has the rows of each in turn.
    """

    input_size: int = integer(least=1)
    output_size: int = integer(least=1)
    maxout_number: int = integer(least=1)
    with_bias: bool = flag(default=True)
    w_regularizer: Any = regularizer(default=None)
    b_regularizer: Any = regularizer(default=None)
    init_weight: ArrayLike | None = initial(default=None)
    init_bias: ArrayLike | None = initial(default=None)

    def _build(self) -> None:
        dtype, pieces = self.dtype, [self.maxout_number, self.output_size]
        given = vars(self).pop("init_weight"), vars(self).pop("init_bias")
        regularizers = self.w_regularizer, self.b_regularizer
        linear = Linear(
            self.input_size, math.prod(pieces), self.with_bias, *regularizers, *given, dtype=dtype
        )
        self.body = chain(linear, View(pieces, 1, dtype=dtype), Max(-2, dtype=dtype))


class Highway(Model):
    """y = t * activation(Linear(x)) + (1 - t) * x, with t = Sigmoid(Linear(x)). It makes a plain `Model`."""

    def __new__(  # type: ignore[misc]
        cls,
        size: int,
        with_bias: bool = True,
        activation: Module | str | None = None,
        wRegularizer: Any = None,
        bRegularizer: Any = None,
        dtype: DTypeLike = np.float32,
    ) -> Model:
        x = Input(dtype)
        gate = Linear(size, size, with_bias, wRegularizer, bRegularizer, dtype=dtype)(x)
        changed = Linear(size, size, with_bias, wRegularizer, bRegularizer, dtype=dtype)(x)
        if activation is not None:
            changed = activation_layer(activation, changed.module.dtype)(changed)
        gate = Sigmoid(dtype)(gate)
        rest = AddConstant(1, dtype=dtype)(Negative(dtype=dtype)(gate))
        terms = [CMulTable(dtype=dtype)(pair) for pair in ([gate, changed], [rest, x])]
        return Model(x, CAddTable(dtype=dtype)(terms))


def _inverse_norms(out: Tensor, rows: Tensor) -> Tensor:
    """A column of 1 / sqrt(sum(row ** 2) + 1e-12)."""
    sums = _ops.sum_product_to(out.resize(len(rows), 1), rows, rows)
    return _ops.power(sums, sums, -0.5, 1, 1e-12)


@declared
class CosineDistance(Module):
    """y[n] = the cosine between a[n] and b[n], for the table [a, b] of shape (N, C). Two vectors give (1,).

    1e-12 is added to each squared length.
    """

    _keeps_output = True

    def _build(self) -> None:
        self._inverse_a, self._inverse_b = self._declare_buffers("_inverse_a _inverse_b")
        self._of_own, self._of_other = self._declare_buffers("_of_own _of_other")

    def update_output(self, x: list[Tensor]) -> Tensor:
        a, b = as_rows(unpack_table(x, "a", "b"))
        y: Tensor = self.output.resize(len(a))
        cosines = _ops.sum_product_to(y[:, None], a, b)
        cosines.cmul(_inverse_norms(self._inverse_a, a))
        cosines.cmul(_inverse_norms(self._inverse_b, b))
        return y

    def update_grad_input(self, x: list[Tensor], grad_output: Tensor) -> list[Tensor]:
        """grad_a = g * b / (|a| |b|) - g * y * a / |a| ** 2, and the same with a and b exchanged."""
        grad_input: list[Tensor] = shaped_like(self.grad_input, x)
        a, b = as_rows(x)
        grad_a, grad_b = as_rows(grad_input)
        g, y = grad_output[:, None], self.output[:, None]
        of_other = _ops.cmul(self._of_other.resize_as(g), self._inverse_a, self._inverse_b).cmul(g)
        sides = (grad_a, a, b, self._inverse_a), (grad_b, b, a, self._inverse_b)
        for gradient, own, other, inverse in sides:
            of_own = _ops.cmul(self._of_own.resize_as(g), g, y).cmul(inverse).cmul(inverse)
            _ops.cmul(gradient, other, of_other)
            _ops.addcmul(gradient, gradient, own, of_own, -1)
        return grad_input


@declared
class PairwiseDistance(Module):
    """y[n] = the `norm`-norm of a[n] - b[n], for the table [a, b] of shape (N, C). Two vectors give (1,).

    As in BigDL, the gradient divides by y + 1e-6, and with a `norm` of 1 the slope at 0 is -1.
    """

    norm: int = integer(least=1, default=2)
    _keeps_output = True

    def _build(self) -> None:
        self._difference, self._sizes, self._factors = self._declare_buffers("_difference _sizes _factors")

    def update_output(self, x: list[Tensor]) -> Tensor:
        a, b = as_rows(unpack_table(x, "a", "b"))
        y: Tensor = self.output.resize(len(a))
        difference = _ops.sub(self._difference.resize_as(a), a, b)
        if self.norm == 2:
            _ops.sum_product_to(y[:, None], difference, difference)
        else:
            _ops.sum_to(y[:, None], _ops.abs(self._sizes.resize_as(a), difference).pow(self.norm))
        return y.pow(1 / self.norm)

    def update_grad_input(self, x: list[Tensor], grad_output: Tensor) -> list[Tensor]:
        """grad_a = g * sign(d) * (|d| / (y + 1e-6)) ** (norm - 1), for d = a - b."""
        grad_input: list[Tensor] = shaped_like(self.grad_input, x)
        grad_a, grad_b = as_rows(grad_input)
        factors = _ops.power(self._factors.resize_as(grad_output), self.output, 1 - self.norm, 1, 1e-6)
        factors = factors.cmul(grad_output)[:, None]
        if self.norm == 1:
            _ops.bend(grad_a, self._difference, factors, constant(self.dtype, -1))
        elif self.norm == 2:
            _ops.cmul(grad_a, self._difference, factors)
        else:
            _ops.abs(grad_a, self._difference).pow(self.norm - 2).cmul(self._difference).cmul(factors)
        _ops.scale(grad_b, grad_a, -1)
        return grad_input


@declared
class _ToWeights(Weighted):
    """Compares each row of x with each of `output_size` weight vectors."""

    input_size: int = integer(least=1)
    output_size: int = integer(least=1)

    _keeps_output = True

    def _rows(self, x: Tensor) -> Tensor:
        """x as a batch."""
        if not isinstance(x, Tensor) or x.dim() not in (1, 2) or x.size(-1) != self.input_size:
            raise ValueError(f"expected shape ({self.input_size},) or (N, {self.input_size})")
        return as_batch(x, 2)


def _norms(rows: Tensor) -> Tensor:
    """Each row's length, which is at least 1e-12."""
    return F.sqrt(_dots(rows, rows) + 1e-24)


@declared
class Cosine(_ToWeights):
    """y[n, o] = the cosine between x[n] and weight[o], for x of shape (input_size,) or (N, input_size).

    The weight is (output_size, input_size), and starts uniform within 1 / sqrt(output_size) of 0. A row of
    zeros has the cosine 0.
    """

    def _build(self) -> None:
        shape = [self.output_size, self.input_size]
        self._declare(shape, VariableFormat.OUT_IN, None, fan_in=self.output_size)

    def update_output(self, x: Tensor) -> Tensor:
        rows = self._rows(x)
        dots = _ops.linear(empty((len(rows), self.output_size), x.dtype), rows, self.weight, self._no_bias)
        cosines: Tensor = dots / _norms(rows)[:, None] / _norms(self.weight)
        return cosines.view(*x.shape[:-1], self.output_size)


# Euclidean's block of differences: enough elements to share among threads, and few enough for their caches.
_MOST_DIFFERENCES = 1 << 19


@declared
class Euclidean(_ToWeights):
    """y[n, o] = the distance from x[n] to weight[:, o], for x of shape (input_size,) or (N, input_size).

    The weight is (input_size, output_size), and starts uniform within 1 / sqrt(input_size) of 0. As in BigDL,
    the gradient divides by y + 1e-7. `fast_backward` is only stored.
    """

    fast_backward: bool = flag(default=True)

    def _build(self) -> None:
        shape = [self.input_size, self.output_size]
        self._declare(shape, VariableFormat.IN_OUT, None, fan_in=self.input_size)
        self._block, self._factors = self._declare_buffers("_block _factors")

    def _differences(self, rows: Tensor) -> Iterator[tuple[slice, Tensor]]:
        """row - weight, a block of rows at a time. Expanding the square would cancel at short distances."""
        step = max(_MOST_DIFFERENCES // self.weight.n_element(), 1)
        for start in range(0, len(rows), step):
            some = rows[start : start + step]
            block = self._block.resize(len(some), *self.weight.shape)
            yield slice(start, start + step), _ops.sub(block, some[..., None], self.weight)

    def update_output(self, x: Tensor) -> Tensor:
        rows = self._rows(x)
        y = as_batch(self.output.resize(*x.shape[:-1], self.output_size), 2)
        for some, differences in self._differences(rows):
            _ops.sum_product_to(y[some, None], differences, differences)
        return _ops.sqrt(self.output, self.output)

    def _backward(self, x: Tensor, grad_output: Tensor, to_input: bool, to_weights: bool) -> Tensor:
        y = as_batch(self.output, 2)
        grad_input: Tensor = self.grad_input.resize_as(x) if to_input else self.grad_input
        divisors = _ops.affine(self._factors.resize_as(y), y, 1, 1e-7)
        factors = _ops.cdiv(divisors, grad_output, divisors)
        for some, differences in self._differences(self._rows(x)):
            if to_input:
                _ops.sum_product_to(as_batch(grad_input, 2)[some, :, None], differences, factors[some, None])
            if to_weights:
                _ops.sum_product_to(self.grad_weight, differences, factors[some, None], beta=1, alpha=-1)
        return grad_input
