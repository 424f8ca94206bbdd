"""The Tensor methods. Each takes self first and returns the new value; dimensions count from 0."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .streams import RNG

Array = NDArray[Any]
Shape = tuple[int, ...]


def paired(operand: Array | float, t: Array) -> Array:
    """An operand in `t`'s shape: equal element counts pair in row-major order, and others broadcast."""
    return np.reshape(operand, t.shape) if np.size(operand) == t.size else np.broadcast_to(operand, t.shape)


def divide(x: Array, y: Array) -> Array:
    """x / y. Integers truncate towards zero."""
    return (x - np.fmod(x, y)) // y if x.dtype.kind == "i" else x / y


def power(x: Array, p: float) -> Array:
    """C's pow. NumPy takes a square root for a scalar 0.5, which differs at -0 and -infinity."""
    return np.where(np.isneginf(x), np.inf, np.sqrt(x + 0.0)) if p == 0.5 else np.power(x, p)


def copy(t: Array, u: Array) -> Array:
    """u's elements in t's shape."""
    return paired(u, t)


def fill(t: Array, value: float) -> Array:
    """`value` everywhere."""
    return np.full_like(t, value)


def zero(t: Array) -> Array:
    """0 everywhere."""
    return np.zeros_like(t)


def add(t: Array, *operands: Any) -> Array:
    """add(v) is t + v, and add(alpha, u) is t + alpha * u."""
    *alpha, v = operands
    return np.asarray(t + math.prod(alpha) * paired(v, t))


def sub(t: Array, *operands: Any) -> Array:
    """sub(v) is t - v, and sub(alpha, u) is t - alpha * u."""
    return add(t, -1, *operands)


def mul(t: Array, s: float) -> Array:
    """t * s."""
    return t * s


def div(t: Array, v: Array | float) -> Array:
    """t / v."""
    return divide(t, paired(v, t))


def cmul(t: Array, *operands: Array) -> Array:
    """cmul(u) is t * u, and cmul(x, y) is x * y."""
    x, y = (t, *operands)[-2:]
    return np.asarray(paired(x, t) * paired(y, t))


def cdiv(t: Array, *operands: Array) -> Array:
    """cdiv(u) is t / u, and cdiv(x, y) is x / y."""
    x, y = (t, *operands)[-2:]
    return divide(paired(x, t), paired(y, t))


def addcmul(t: Array, alpha: float, x: Array, y: Array) -> Array:
    """t + alpha * x * y."""
    return add(t, alpha, cmul(t, x, y))


def addcdiv(t: Array, alpha: float, x: Array, y: Array) -> Array:
    """t + alpha * x / y."""
    return add(t, alpha, cdiv(t, x, y))


def pow(t: Array, *operands: Any) -> Array:
    """pow(p) is t ** p, and pow(x, p) is x ** p."""
    return power(paired((t, *operands)[-2], t), operands[-1])


exp, log, sqrt, tanh = np.exp, np.log, np.sqrt, np.tanh


def addmm(t: Array, *operands: Any) -> Array:
    """addmm([[beta,] alpha,] A, B) is beta * t + alpha * A @ B. A beta of 0 never reads t."""
    *factors, a, b = operands
    beta, alpha = (1, 1, *factors)[-2:]
    return np.asarray((beta * t if beta else 0) + alpha * (a @ b))


addmv = addmm


def addr(t: Array, *operands: Any) -> Array:
    """addr([alpha,] x, y) and addr(beta, x, alpha, y) are beta * t + alpha * outer(x, y)."""
    if len(operands) == 4:
        beta, x, alpha, y = operands
    else:
        beta, alpha, x, y = (1, 1, *operands)[-4:]
    return addmm(t, beta, alpha, x[:, None], y[None, :])


def sum(t: Array, dim: int | None = None) -> Any:
    """The sum of everything, or along a dimension, which stays with size 1."""
    return t.sum(dim, keepdims=True) if dim is not None else t.sum()


mean, max, min, dot = np.mean, np.max, np.min, np.vdot


def resize(t: Array, *shape: int) -> Array:
    """The leading elements, then zeros."""
    count = math.prod(shape)
    return np.append(t, np.zeros(count, t.dtype))[:count].reshape(shape)


def view(t: Array, *shape: int) -> Array:
    """The same elements in another shape."""
    return t.reshape(shape)


t, transpose = np.transpose, np.swapaxes


def narrow(t: Array, dim: int, start: int, length: int) -> Array:
    """`length` slices along `dim`, from `start`."""
    return t.take(range(start, start + length), dim)


def select(t: Array, dim: int, index: int) -> Array:
    """One slice, without its dimension."""
    return np.asarray(t.take(index, dim))


def expand(t: Array, *shape: int) -> Array:
    """Dimensions of size 1 repeated to fill `shape`."""
    return np.broadcast_to(t, shape)


def squeeze(t: Array, dim: int | None = None) -> Array:
    """Without the dimensions of size 1, or without `dim` if its size is 1."""
    return t.squeeze(dim) if dim is None or t.shape[dim] == 1 else t


def rand(t: Array, low: float = 0, high: float = 1) -> Array:
    """Uniform in [low, high)."""
    return RNG.uniform(t.size).reshape(t.shape) * (high - low) + low


def randn(t: Array, mean: float = 0, stdv: float = 1) -> Array:
    """Normal."""
    return RNG.normal(t.size).reshape(t.shape) * stdv + mean


def bernoulli(t: Array, p: float) -> Array:
    """1 with probability `p`, otherwise 0."""
    return RNG.bernoulli(t.size, p).reshape(t.shape)
