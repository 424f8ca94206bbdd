"""Sums and extremes."""

from collections.abc import Sequence

from bigdl_lite._core import Tensor
from bigdl_lite._ops.entry import op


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
max = op("max", "largest; x")
min = op("min", "smallest; x")
