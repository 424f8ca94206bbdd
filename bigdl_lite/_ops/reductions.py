"""Sums and extremes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from bigdl_lite._core import Op, Tensor, empty, empty_like, reshaped
from bigdl_lite._ops.entry import op
from bigdl_lite._ops.indexing import add_along


def empty_reduced(x: Tensor, axes: Sequence[int], dtype: DTypeLike | None = None) -> Tensor:
    """For a reduction to write to: x's shape, with a size of 1 on these axes."""
    shape = list(x.shape)
    for axis in axes:
        shape[axis] = 1
    return empty(shape, x.dtype if dtype is None else dtype)


def _spread(g: Tensor, shape: Sequence[int], alpha: float) -> Tensor:
    """A sum's gradient, for each of its terms."""
    return (g if alpha == 1 else g * alpha).expand(shape)


def _factor_gradient(g: Tensor, other: Tensor, terms_shape: Sequence[int], alpha: float) -> Tensor:
    spread = _spread(g, terms_shape, alpha)
    pairs = other.n_element() == spread.n_element()
    return spread * (other.contiguous().view(terms_shape) if pairs else other)


# y = beta * y + alpha * x, summed to y's shape; and the same of a * b, which has a's shape.
sum_to = op("sum_to", "y; x; beta=0 alpha=1", x=lambda g, x_shape, alpha: _spread(g, x_shape, alpha))
sum_product_to = op(
    "sum_product_to",
    "y; a b; beta=0 alpha=1",
    a=lambda g, b, a_shape, alpha: _factor_gradient(g, b, a_shape, alpha),
    b=lambda g, a, a_shape, alpha: _factor_gradient(g, a, a_shape, alpha),
)

# These give one number, which the Tensor's methods hand to Python. No gradient comes back from there.
sum = op("sum", "total; x")
dot = op("dot", "total; a b")

# The first of equals wins, and NaN beats any number.
argmax = op("argmax", "indices; x; axis")
argmin = op("argmin", "indices; x; axis")


def indices_along(search: Op, x: Tensor, axis: int) -> Tensor:
    """What `argmax` or `argmin` finds."""
    return search(empty_reduced(x, [axis], np.int64), x, axis)


def _extreme_gradient(search: Op, g: Tensor, x: Tensor, axis: float) -> Tensor:
    return add_along(empty_like(x).zero(), g, indices_along(search, x, int(axis)), axis)


def _overall_extreme_gradient(search: Op, g: Tensor, x: Tensor) -> Tensor:
    return _extreme_gradient(search, g.view(1), reshaped(x, -1), 0)


max_along = op("max_along", "y; x; axis", x=lambda g, x, axis: _extreme_gradient(argmax, g, x, axis))
min_along = op("min_along", "y; x; axis", x=lambda g, x, axis: _extreme_gradient(argmin, g, x, axis))
max = op("max", "largest; x", x=lambda g, x: _overall_extreme_gradient(argmax, g, x))
min = op("min", "smallest; x", x=lambda g, x: _overall_extreme_gradient(argmin, g, x))
