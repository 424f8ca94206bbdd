"""Elementwise arithmetic. Operands with equal counts pair in row-major order, and others broadcast."""

import math
from collections.abc import Sequence

from bigdl_lite._core import Op, Tensor, empty, empty_like
from bigdl_lite._ops.entry import final_op, op
from bigdl_lite._ops.reductions import sum_product_to


def scale(y: Tensor, x: Tensor, factor: float) -> Tensor:
    """y = factor * x."""
    return affine(y, x, factor, -0.0)  # a shift of 0.0 would turn -0.0 into 0.0


def times(g: Tensor, factor: float) -> Tensor:
    return g if factor == 1 else g * factor


def product_for(shape: Sequence[int], g: Tensor, factor: Tensor) -> Tensor:
    """g * factor, as the gradient of an operand of this shape: summed too, if that was broadcast."""
    if math.prod(shape) == g.n_element():
        return g * factor
    return sum_product_to(empty(shape, g.dtype), g, factor)


copy = op("copy", "y; x", x=lambda g: g)
fill = op("fill", "y; ; value")
affine = op("affine", "y; x; factor shift", x=lambda g, factor: times(g, factor))

add = op("add", "y; a b", a=lambda g: g, b=lambda g: g)
sub = op("sub", "y; a b", a=lambda g: g, b=lambda g: -g)
add_scaled = op("add_scaled", "y; a b; alpha", a=lambda g: g, b=lambda g, alpha: times(g, alpha))
cmul = op(
    "cmul",
    "y; a b",
    a=lambda g, b, a_shape: product_for(a_shape, g, b),
    b=lambda g, a, b_shape: product_for(b_shape, g, a),
)
scale_shift = op(
    "scale_shift",
    "y; x factor shift",
    x=lambda g, factor: g * factor,
    factor=lambda g, x, factor_shape: product_for(factor_shape, g, x),
    shift=lambda g: g,
)
addcmul = op(
    "addcmul",
    "y; x a b; alpha",
    x=lambda g: g,
    a=lambda g, b, a_shape, alpha: times(product_for(a_shape, g, b), alpha),
    b=lambda g, a, b_shape, alpha: times(product_for(b_shape, g, a), alpha),
)


def _divisor_gradient(g: Tensor, y: Tensor, b: Tensor) -> Tensor:
    """-g * y / b, summed before it is divided."""
    return product_for(b.shape, g, y).cdiv(b).mul(-1)


cdiv = op("cdiv", "y; a b", a=lambda g, b: g / b, b=_divisor_gradient)
cdiv_backward = final_op("cdiv_backward", "grad_a grad_b; a b grad_y")
addcdiv = op(
    "addcdiv",
    "y; x a b; alpha",
    x=lambda g: g,
    a=lambda g, b, alpha: times(g / b, alpha),
    b=lambda g, a, b, alpha: times(_divisor_gradient(g, a / b, b), alpha),
)
# a / b, but 0 wherever a is 0.
share: Op = op(
    "share", "y; a b", a=lambda g, b: share.new(g, b), b=lambda g, y, b: share.new(g * y, b).mul(-1)
)

# y = (shift + scale * x) ** power
power = op(
    "power",
    "y; x; power scale shift",
    x=lambda g, x, power, scale, shift: power_backward.new(x, g, power, scale, shift),
)
power_backward: Op = final_op("power_backward", "grad_x; x grad_y; power scale shift")


def _base_gradient(g: Tensor, x: Tensor, exponent: Tensor) -> Tensor:
    """An exponent of 0 gives the slope 0, even at x = 0."""
    return share.new(g * exponent, x ** (1 - exponent))


def _exponent_gradient(g: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """A power of 0 has the slope 0, though the logarithm of its base is infinite."""
    return share.new(g * y, 1 / log.new(x))


cpow = op("cpow", "y; x exponent", x=_base_gradient, exponent=_exponent_gradient)
sqrt = op("sqrt", "y; x", x=lambda g, x: power_backward.new(x, g, 0.5, 1, 0))
exp = op("exp", "y; x", x=lambda g, y: g * y)
sin = op("sin", "y; x", x=lambda g, x: cos.new(x).cmul(g))
cos: Op = op("cos", "y; x", x=lambda g, x: sin.new(x).cmul(g).mul(-1))
log = op("log", "y; x", x=lambda g, x: g / x)

# The bias has the elements of one sample, of all of x, or just one.
add_bias = op(
    "add_bias",
    "y; x bias",
    x=lambda g: g,
    bias=lambda g, bias: add_bias_gradient(empty_like(bias).zero(), g, 1),
)
add_bias_gradient: Op = final_op("add_bias_gradient", "grad_bias; grad_y; scale")
add_bias_backward = final_op("add_bias_backward", "grad_x grad_bias; grad_y; scale")
