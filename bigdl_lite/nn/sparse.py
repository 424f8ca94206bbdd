"""Layers for sparse matrices: `scipy.sparse` ones, (indices, values, shape) tuples, or another's output.

Between layers such a matrix is the table that _engine/sparse.py describes. Only its values have a gradient.
"""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bigdl_lite import _ops
from bigdl_lite._core import Tensor, from_numpy, writable
from bigdl_lite._engine.buffers import constant, shaped_like, zeroed_like
from bigdl_lite._engine.declarations import choice, declared, flag, initial, integer, number, regularizer
from bigdl_lite._engine.tables import Activity
from bigdl_lite.nn import _dimensions
from bigdl_lite.nn._weighted import Weighted
from bigdl_lite.nn.initialization import RandomNormal, VariableFormat
from bigdl_lite.nn.module import Module

__all__ = ["DenseToSparse", "LookupTableSparse", "SparseJoinTable", "SparseLinear"]

_INDEX = np.dtype(np.int64)


def _parts(x: Activity) -> tuple[Tensor, Tensor, int]:
    """A sparse matrix's columns, values and width."""
    shapes: list[Any] = [] if isinstance(x, Tensor) else [getattr(each, "shape", ()) for each in x]
    if list(map(len, shapes)) != [2, 2, 3] or shapes[0] != shapes[1] or shapes[2][::2] != (shapes[0][0], 0):
        raise ValueError(
            "expected a sparse matrix: one of scipy.sparse, the tuple (indices, values, (rows, columns)), "
            "or DenseToSparse's output"
        )
    return x[0], x[1], shapes[2][1]


@functools.lru_cache(16)
def _all_columns(width: int) -> Tensor:
    return from_numpy(np.arange(width))


@declared
class DenseToSparse(Module):
    """A matrix (N, C), as the sparse layers take it. Without `propagate_back`, its gradient is 0."""

    propagate_back: bool = flag(default=True, after_dtype=True, if_absent=True)

    def _build(self) -> None:
        self._extent = self.declare_buffer("_extent")

    def update_output(self, x: Tensor) -> list[Tensor]:
        _dimensions.require_layout(x, "NC")
        return [_all_columns(x.size(1)).expand(x.shape), x, self._extent.resize(*x.shape, 0)]

    def update_grad_input(self, x: Tensor, grad_output: list[Tensor]) -> Tensor:
        return grad_output[1] if self.propagate_back else constant(self.dtype, 0).expand(x.shape)


@declared
class SparseJoinTable(Module):
    """Joins a table of sparse matrices side by side. `dimension` must be 2."""

    dimension: int = integer()

    def _build(self) -> None:
        if self.dimension != 2:
            raise ValueError(f"sparse matrices join only along dimension 2, not {self.dimension}")
        self._columns, self._values, self._extent = self._declare_buffers("_columns _values _extent")

    def update_output(self, x: list[Activity]) -> list[Tensor]:
        columns, values, widths = zip(*map(_parts, [x] if isinstance(x, Tensor) else x), strict=True)
        self._values = _dimensions.join(writable(self._values, x), values, 1)
        like_columns = constant(_INDEX, 0).expand(self._values.shape)
        self._columns = shaped_like(writable(self._columns, x), like_columns)
        for place, target in enumerate(_dimensions.split(self._columns, columns, 1)):
            _ops.add(target, _ops.copy(target, columns[place]), constant(_INDEX, sum(widths[:place])))
        return [self._columns, self._values, self._extent.resize(len(self._values), sum(widths), 0)]

    def update_grad_input(self, x: list[Activity], grad_output: list[Tensor]) -> list[Activity]:
        grad_input: list[Activity] = zeroed_like(self.grad_input, x)
        parts = _dimensions.split(grad_output[1], [values for _, values, _ in x], 1)
        for gradient, part in zip(grad_input, parts, strict=True):
            _ops.copy(gradient[1], part)
        return grad_input


@declared
class SparseLinear(Weighted):
    """`Linear` for a sparse matrix (N, input_size).

    Only `backwardLength` columns, from `backwardStart` on (counted from 1), get a gradient; by default none.
    """

    input_size: int = integer(least=1)
    output_size: int = integer(least=1)
    with_bias: bool = flag(default=True)
    backwardStart: int = integer(default=-1)
    backwardLength: int = integer(default=-1)
    wRegularizer: Any = regularizer(default=None)
    bRegularizer: Any = regularizer(default=None)
    init_weight: ArrayLike | None = initial(default=None)
    init_bias: ArrayLike | None = initial(default=None)
    init_grad_weight: ArrayLike | None = initial(default=None)
    init_grad_bias: ArrayLike | None = initial(default=None)

    def _build(self) -> None:
        if self._passes_back() and not 0 < self.backwardStart <= self.input_size - self.backwardLength + 1:
            raise ValueError(
                f"backwardStart and backwardLength must name columns from 1 to {self.input_size}"
            )
        bias_size = self.output_size if self.with_bias else None
        self._declare(
            [self.output_size, self.input_size], VariableFormat.OUT_IN, bias_size, fan_in=self.input_size
        )

    def _passes_back(self) -> bool:
        return self.backwardStart >= 0 and self.backwardLength > 0

    def update_output(self, x: Activity) -> Tensor:
        columns, values, width = _parts(x)
        if width != self.input_size:
            raise ValueError(
                f"expected a sparse matrix of shape (N, {self.input_size}), not {len(values), width}"
            )
        y: Tensor = self.output.resize(len(values), self.output_size)
        _ops.sparse_product(y, self.weight.t(), columns, values, 0)
        return y if self.bias is None else _ops.add(y, y, self.bias)

    def update_grad_input(self, x: Activity, grad_output: Tensor) -> Activity:
        grad_input = zeroed_like(self.grad_input, x)
        if self._passes_back():
            first = self.backwardStart - 1
            end = first + self.backwardLength
            _ops.sparse_value_gradient(grad_input[1], self.weight.t(), grad_output, x[0], 0, first, end)
        return grad_input

    def acc_grad_parameters(self, x: Activity, grad_output: Tensor) -> None:
        _ops.sparse_table_gradient(self.grad_weight.t(), grad_output, x[0], x[1], 0)
        self._accumulate_bias(grad_output, -1)


@declared
class LookupTableSparse(Module):
    """y[n] = the sum of weight[id - 1] over row n of a sparse matrix of ids, or of [ids, factors].

    `factors` is a sparse matrix with each id's factor in its place. The `combiner` "mean" divides by their
    sum, and "sqrtn" by their 2-norm. With a positive `max_norm`, longer rows of the weight count as scaled
    down to that. The weight is (n_index, n_output), and starts standard normal. The input's gradient is 0.
    """

    n_index: int = integer(least=1)
    n_output: int = integer(least=1)
    combiner: str = choice("sum", "mean", "sqrtn", default="sum")
    max_norm: float = number(default=-1.0)
    wRegularizer: Any = regularizer(default=None)

    _takes_indices = True

    def _build(self) -> None:
        self.weight, self.grad_weight = self.declare_parameter(
            "weight", [self.n_index, self.n_output], RandomNormal(0, 1)
        )
        self._present, self._factors, self._totals = self._declare_buffers("_present _factors _totals")
        self._ids, self._rows, self._norms, self._scratch = self._declare_buffers(
            "_ids _rows _norms _scratch"
        )

    def _limit_norms(self, ids: Tensor, factors: Tensor) -> None:
        """Scale down the factors of the rows that are too long."""
        rows = self._rows.resize(ids.n_element(), self.n_output)
        _ops.sparse_product(rows, self.weight, *self._row_for_each_id(ids, self._present), 1)
        norms = _ops.sum_product_to(self._norms.resize(len(rows), 1), rows, rows).sqrt()
        divisors = _ops.clamp(self._scratch.resize_as(factors), norms, self.max_norm, np.inf)
        factors.mul(self.max_norm).cdiv(divisors)

    def _row_for_each_id(self, ids: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        """A sparse matrix with a row for each id."""
        return _ops.copy(self._ids.resize(ids.n_element(), 1), ids), values.view(ids.n_element(), 1)

    def update_output(self, x: Activity) -> Tensor:
        is_weighted = not isinstance(x, Tensor) and len(x) == 2
        columns, ids, width = _parts(x[0] if is_weighted else x)
        present = _ops.share(self._present.resize_as(ids), ids, ids)  # 1 for an id, and 0 for padding
        factors = self._factors.resize_as(ids)
        if is_weighted:
            other_columns, values, other_width = _parts(x[1])
            if (len(values), other_width) != (len(ids), width):
                raise ValueError(
                    f"the ids have shape {len(ids), width}, but their factors {len(values), other_width}"
                )
            _ops.sparse_values_at(factors, values, other_columns, columns).cmul(present)
        else:
            _ops.copy(factors, present)
        totals = self._totals.resize(len(ids), 1)
        if self.combiner == "mean":
            _ops.share(factors, factors, _ops.sum_product_to(totals, factors, present))
        elif self.combiner == "sqrtn":
            _ops.share(factors, factors, _ops.sum_product_to(totals, factors, factors).sqrt())
        if self.max_norm > 0:
            self._limit_norms(ids, factors)
        return _ops.sparse_product(self.output.resize(len(ids), self.n_output), self.weight, ids, factors, 1)

    def update_grad_input(self, x: Activity, grad_output: Tensor) -> Activity:
        return zeroed_like(self.grad_input, x)

    def acc_grad_parameters(self, x: Activity, grad_output: Tensor) -> None:
        ids = _parts(x[0] if len(x) == 2 else x)[1]
        _ops.sparse_table_gradient(self.grad_weight, grad_output, ids, self._factors, 1)
        if self.max_norm > 0:  # a row that is too long gains nothing by growing
            along_rows = _ops.sparse_value_gradient(
                self._scratch, self.weight, grad_output, ids, 1, 1, np.inf
            )
            along_rows.cmul(self._factors).cdiv(self._norms).cdiv(self._norms)
            _ops.threshold(along_rows, self._norms, along_rows, self.max_norm, 0)
            matrix = self._row_for_each_id(ids, along_rows)
            _ops.sparse_table_gradient(self.grad_weight, self._rows, *matrix, 1, -1)
