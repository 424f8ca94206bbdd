"""Sums and extremes."""

import math
from collections.abc import Sequence

import numpy as np

from bigdl_lite._core import Op, Tensor, empty, empty_like, empty_reduced, reshaped
from bigdl_lite._ops.entry import op
from bigdl_lite._ops.indexing import add_along

_INT64 = np.dtype(np.int64)


def _term_gradient(g: Tensor, shape: Sequence[int], alpha: float) -> Tensor:
    """A sum's gradient, for each of its terms."""
    return (g if alpha == 1 else g * alpha).expand(shape)


def _first_factor_gradient(g: Tensor, b: Tensor, a_shape: Sequence[int], alpha: float) -> Tensor:
    is_paired = b.n_element() == math.prod(a_shape)
    return _term_gradient(g, a_shape, alpha) * (reshaped(b, a_shape) if is_paired else b)


def _second_factor_gradient(g: Tensor, a: Tensor, b_shape: Sequence[int], alpha: float) -> Tensor:
    """If b was broadcast, one pass multiplies and sums, and stores no products."""
    if math.prod(b_shape) == a.n_element():
        return _term_gradient(g, a.shape, alpha) * a
    return sum_product_to(empty(b_shape, g.dtype), a, _term_gradient(g, a.shape, 1), 0, alpha)


# y = beta * y + alpha * x, summed to y's shape; and the same of a * b, which has a's shape.
sum_to = op("sum_to", "y; x; beta=0 alpha=1", x=lambda g, x_shape, alpha: _term_gradient(g, x_shape, alpha))
sum_product_to = op(
    "sum_product_to", "y; a b; beta=0 alpha=1", a=_first_factor_gradient, b=_second_factor_gradient
)

# The Tensor's methods hand these totals to Python, and no gradient comes back from there.
sum = op("sum", "total; x")
dot = op("dot", "total; a b")

# The first of equals wins, and NaN beats any number.
argmax = op("argmax", "indices; x; axis")
argmin = op("argmin", "indices; x; axis")


def indices_along(search: Op, x: Tensor, axis: int) -> Tensor:
    """What `argmax` or `argmin` finds."""
    return search(empty_reduced(x, (axis,), _INT64), x, axis)


def _extreme_gradient(search: Op, g: Tensor, x: Tensor, axis: float) -> Tensor:
    return add_along(empty_like(x).zero(), g, indices_along(search, x, int(axis)), axis)


def _overall_extreme_gradient(search: Op, g: Tensor, x: Tensor) -> Tensor:
    return _extreme_gradient(search, g.view(1), reshaped(x, -1), 0)


max_along = op("max_along", "y; x; axis", x=lambda g, x, axis: _extreme_gradient(argmax, g, x, axis))
min_along = op("min_along", "y; x; axis", x=lambda g, x, axis: _extreme_gradient(argmin, g, x, axis))
max = op("max", "largest; x", x=lambda g, x: _overall_extreme_gradient(argmax, g, x))
min = op("min", "smallest; x", x=lambda g, x: _overall_extreme_gradient(argmin, g, x))
