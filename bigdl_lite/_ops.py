"""The C library's operations by name: `_ops.power(output, x, power, scale, shift)`.

Each takes its outputs, inputs and scalars as its definition in csrc/ops lists them, and returns its first
output. An op that draws random numbers also takes `generator=`. The functions below name their scalars.
"""

from bigdl_lite._core import Op, Tensor

_affine, _addmm, _sum_to, _sum_product_to = map(Op, ("affine", "addmm", "sum_to", "sum_product_to"))


def scale(out: Tensor, x: Tensor, factor: float) -> Tensor:
    """out = factor * x."""
    return _affine(out, x, factor, -0.0)  # a shift of 0.0 would turn -0.0 into 0.0


def addmm(out: Tensor, a: Tensor, b: Tensor, beta: float = 0, alpha: float = 1) -> Tensor:
    """out = beta * out + alpha * a @ b."""
    return _addmm(out, a, b, beta, alpha)


def sum_to(out: Tensor, x: Tensor, beta: float = 0, alpha: float = 1) -> Tensor:
    """out = beta * out + alpha * x, summed to out's shape."""
    return _sum_to(out, x, beta, alpha)


def sum_product_to(out: Tensor, a: Tensor, b: Tensor, beta: float = 0, alpha: float = 1) -> Tensor:
    """`sum_to` of a * b."""
    return _sum_product_to(out, a, b, beta, alpha)


def __getattr__(name: str) -> Op:
    try:
        op = globals()[name] = Op(name)
    except LookupError as error:
        raise AttributeError(*error.args) from None
    return op
