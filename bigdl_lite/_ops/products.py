"""Matrix products."""

from bigdl_lite._core import Op, Tensor, empty, empty_like
from bigdl_lite._ops.arithmetic import times
from bigdl_lite._ops.entry import op


def _product(a: Tensor, b: Tensor, alpha: float) -> Tensor:
    return addmm(empty((a.size(0), b.size(1)), a.dtype), a, b, 0, alpha)


def _second_factor_gradient(g: Tensor, a: Tensor, b: Tensor, alpha: float) -> Tensor:
    """It is transposed if b is, as in x @ weight.t(), and so lies in memory as the weight does."""
    return _product(g.t(), a, alpha).t() if b.stride(0) == 1 else _product(a.t(), g, alpha)


# y = beta * y + alpha * the product
addmm = op(
    "addmm",
    "y; a b; beta=0 alpha=1",
    a=lambda g, b, alpha: _product(g, b.t(), alpha),
    b=_second_factor_gradient,
)
addmv = op(
    "addmv",
    "y; matrix vector; beta=0 alpha=1",
    matrix=lambda g, vector, alpha: times(g, alpha)[:, None] * vector,
    vector=lambda g, matrix, alpha: times(matrix.t() @ g, alpha),
)
addr = op(
    "addr",
    "y; column row; beta=0 alpha=1",
    column=lambda g, row, alpha: times(g @ row, alpha),
    row=lambda g, column, alpha: times(g.t() @ column, alpha),
)

# y = x @ weight.T + bias. An empty bias stands for none.
linear = op(
    "linear",
    "y; x weight bias",
    x=lambda g, weight: g @ weight,
    weight=lambda g, x: g.t() @ x,
    bias=lambda g: g,
)

# y = alpha * a @ b, for each matrix of a batch with two dimensions.
batch_product: Op = op(
    "batch_product",
    "y; a b; alpha",
    a=lambda g, a, b, alpha: batch_product(empty_like(a), g, b.transpose(2, 3), alpha),
    b=lambda g, a, b, alpha: batch_product(empty_like(b), a.transpose(2, 3), g, alpha),
)
