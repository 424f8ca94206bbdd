"""The elementwise ops in ONNX's terms. Each formula takes its op's inputs and then its scalars."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from bigdl_lite.formats._onnx import shifts
from bigdl_lite.formats._onnx.values import Value, node, where


def _power(x: Value, power: float, scale: float, shift: float) -> Value:
    base = shifts.scale_shift(x, scale, shift)
    return base if power == 1 else node("Pow", base, power)


def _bend(x: Value, values: Value, slope: Value) -> Value:
    """PRelu broadcasts only its slope."""
    if values is x and (x * slope).shape == x.shape:
        return node("PRelu", x, slope)
    return where(x <= 0, slope * values, values)


def _srelu(x: Value, left: Value, left_slope: Value, width: Value, right_slope: Value) -> Value:
    right = left + node("Abs", width)
    below = where(x <= left, left_slope * (x - left) + left, x)
    return where(right <= x, right_slope * (x - right) + right, below)


def _gated(x: Value, reach: float, gate: Callable[[Value], Value]) -> Value:
    """x * gate(x), for a gate that is 0 up to -reach. The plain product would be NaN at -infinity."""
    return where(x <= -reach, 0, x) * gate(node("Clip", x, -reach, reach))


def _gelu_tanh(x: Value, linear: float, cubic: float) -> Value:
    return _gated(x, 40, lambda near: node("Sigmoid", near * (near * near * cubic + linear)))


def _batch_norm_factors(variance: Value, weight: Value, eps: float) -> tuple[Value, Value]:
    inverse = node("Reciprocal", node("Sqrt", variance + eps))
    return inverse, weight * inverse


def _batch_norm(x: Value, mean: Value, factor: Value, bias: Value) -> Value:
    """Runtimes fold ONNX's own into a convolution, but it has its channels second."""
    if len(x.shape) < 2 or {mean.shape, factor.shape, bias.shape} != {(x.shape[1], *[1] * len(x.shape[2:]))}:
        return (x - mean) * factor + bias
    vectors = [each.reshape(each.size) for each in (factor, bias, mean)]
    return node("BatchNormalization", x, *vectors, np.ones(mean.size), shape=x.shape, epsilon=0.0)


_SAME_IN_ONNX = {
    **{op: op.capitalize() for op in ("abs", "erf", "exp", "log", "relu", "sigmoid", "softsign")},
    **{op: op.capitalize() for op in ("sqrt", "sub", "tanh")},
    **{"cdiv": "Div", "clamp": "Clip", "cmul": "Mul", "cpow": "Pow", "hard_sigmoid": "HardSigmoid"},
    **{"larger": "Max", "smaller": "Min"},
}

FORMULAS: dict[str, Callable[..., Any]] = {
    **{op: partial(node, theirs) for op, theirs in _SAME_IN_ONNX.items()},
    "add": shifts.add,
    "add_scaled": lambda x, y, alpha: x + y * alpha,
    "addcdiv": lambda x, y, z, alpha: x + y / z * alpha,
    "addcmul": lambda x, y, z, alpha: x + y * z * alpha,
    **dict.fromkeys(["affine", "scale_shift"], shifts.scale_shift),
    "batch_norm": _batch_norm,
    "batch_norm_factors": _batch_norm_factors,
    "bend": _bend,
    "copy": lambda x: x,
    "elu": lambda x, alpha: node("Elu", x, alpha=alpha),
    "gelu": lambda x: _gated(x, 40, lambda near: node("Erf", near * 0.5**0.5) * 0.5 + 0.5),
    "gelu_tanh": _gelu_tanh,
    "hard_swish": lambda x: _gated(x, 3, lambda near: (near + 3) / 6),
    "hard_shrink": lambda x, values, bound: where(node("Abs", x) <= bound, 0, values),
    "leaky_relu": lambda x, slope: node("LeakyRelu", x, alpha=slope),
    "power": _power,
    "share": lambda x, y: where(x.equals(0), 0, x / y),
    "silu": lambda x: _gated(x, 750, partial(node, "Sigmoid")),
    "soft_shrink": lambda x, bound: where(
        node("Abs", x) <= bound, 0, where(x <= bound, x + bound, x - bound)
    ),
    "softplus": lambda x, beta: node("Softplus", x * beta) / beta,
    "srelu": _srelu,
    "threshold": lambda x, values, bound, below: where(x <= bound, below, values),
}
