"""Elementwise ops that compare, and those that choose by a comparison."""

from bigdl_lite._core import Op, Tensor, empty_like, filled
from bigdl_lite._ops.entry import final_op, op

# These are flat wherever they have a slope, so they need no rule.
less = op("less", "y; a b")
less_equal = op("less_equal", "y; a b")
equal = op("equal", "y; a b")
not_equal = op("not_equal", "y; a b")
sign = op("sign", "y; x")
floor = op("floor", "y; x")

where: Op = op(
    "where",
    "y; condition a b",
    a=lambda g, condition: where.new(condition, g, filled(0, g.dtype)),
    b=lambda g, condition: where.new(condition, filled(0, g.dtype), g),
)


def _winner_gradients(g: Tensor, y: Tensor, a: Tensor) -> tuple[Tensor, Tensor]:
    """The part of g for where a is the result y, and the rest. So the first of equals gets the gradient."""
    rest = empty_like(g)
    return claim(empty_like(g), rest, a, y, g), rest


def _bound_gradients(g: Tensor, y: Tensor, x: Tensor, low: Tensor) -> tuple[Tensor, Tensor]:
    _, clipped = _winner_gradients(g, y, x)
    return _winner_gradients(clipped, y, low)


larger = op("larger", "y; a b", together=_winner_gradients)
smaller = op("smaller", "y; a b", together=_winner_gradients)
between = op(
    "between",
    "y; x low high",
    x=lambda g, y, x: _winner_gradients(g, y, x)[0],
    low=lambda g, y, x, low: _bound_gradients(g, y, x, low)[0],
    high=lambda g, y, x, low: _bound_gradients(g, y, x, low)[1],
)
claim = final_op("claim", "grad_x unclaimed; x winner gradient")
