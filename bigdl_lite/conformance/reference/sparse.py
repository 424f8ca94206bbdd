"""The sparse layers, on dense arrays in which 0 stands for no entry."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from .affine import Linear
from .base import L1L2Regularizer, Layer, Parameter
from .initializers import RandomNormal
from .shapes import Identity
from .tables import JoinTable, zeros_like
from .tensor import Array


class DenseToSparse(Identity):
    """y = x."""


class SparseJoinTable(JoinTable):
    """Joins matrices side by side."""

    def __init__(self, dimension: int) -> None:
        super().__init__(dimension, 2)


class SparseLinear(Linear):
    """Linear. Only `backwardLength` columns from `backwardStart` on, counted from 1, get a gradient."""

    def __init__(self, backwardStart: int = -1, backwardLength: int = -1, **options: Any) -> None:
        super().__init__(**options)
        self.passing = (
            range(backwardStart - 1, backwardStart - 1 + backwardLength) if backwardStart > 0 else ()
        )

    def backward(self, x: Array, g: Array) -> Any:
        return super().backward(x, g) * np.isin(range(x.shape[1]), self.passing)


@dataclass
class LookupTableSparse(Layer):
    """y[n] = the sum of factor * weight[id - 1] over row n of the ids, or of [ids, factors].

    "mean" divides by the factors' sum, and "sqrtn" by their 2-norm. Rows over a positive `max_norm` are
    scaled down.
    """

    n_index: int
    n_output: int
    combiner: str = "sum"
    max_norm: float = -1
    wRegularizer: L1L2Regularizer | None = None

    def __post_init__(self) -> None:
        self.weight: Parameter = Parameter(
            (self.n_index, self.n_output), RandomNormal(0, 1), self.wRegularizer, "DEFAULT"
        )

    def forward(self, x: Any) -> Any:
        ids, factors = x if isinstance(x, list) else (x, 1)
        factors = (ids != 0) * factors
        totals = {"sum": 1, "mean": factors.sum(1), "sqrtn": np.sqrt((factors**2).sum(1))}[self.combiner]
        factors = np.where(factors == 0, 0, (factors.T / totals).T)
        self.shares = np.einsum("nw,nwi->ni", factors, ids[..., None] == np.arange(1, self.n_index + 1))
        self.norms = np.linalg.norm(self.weight.value, axis=1, keepdims=True)
        self.scales = np.minimum(self.max_norm / self.norms, 1) if self.max_norm > 0 else 1
        return self.shares @ (self.scales * self.weight.value)

    def backward(self, x: Any, g: Array) -> Any:
        grad, weight = self.scales * (self.shares.T @ g), self.weight.value
        lengthening = weight * (grad * weight).sum(1, keepdims=True) / self.norms**2
        self.weight.accumulate(grad - np.where(self.scales < 1, lengthening, 0))
        return zeros_like(x)
