"""The ops that are not elementwise, in ONNX's terms. csrc/ops defines them.

A rule has its op's name. It takes the first output's view, the inputs (None if empty) and the scalars.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from bigdl_lite._plan.trace import BufferView
from bigdl_lite.formats._onnx import shifts
from bigdl_lite.formats._onnx.integers import as_index, first_inexact, within_precision
from bigdl_lite.formats._onnx.values import Run, Value, constant, filled, node, where

Rule = Callable[..., Any]
RULES: dict[str, Rule] = {}


def rule(function: Rule) -> Rule:
    return RULES.setdefault(function.__name__, function)


@rule
def fill(out: BufferView, number: float) -> Value:
    return filled(number, out.shape, out.dtype)


@rule
def add_bias(out: BufferView, x: Value, bias: Value) -> Value:
    shape = next(shape for shape in ((), x.shape[1:], x.shape) if math.prod(shape) == bias.size)
    return shifts.add(x, bias.reshape(*shape))


# ---- Products and sums. Those that accumulate get their beta and alpha from the caller ----


@rule
def linear(out: BufferView, x: Value, weight: Value, bias: Value | None) -> Value:
    return node("Gemm", x, weight, bias and bias.reshape(bias.size), shape=out.shape, transB=1)


@rule
def batch_product(out: BufferView, a: Value, b: Value, alpha: float) -> Value:
    return node("MatMul", a, b, shape=out.shape) * alpha


@rule
def addmm(out: BufferView, a: Value, b: Value) -> Value:
    return node("Gemm", a, b, shape=out.shape)


@rule
def addmv(out: BufferView, matrix: Value, vector: Value) -> Value:
    return node("MatMul", matrix, vector, shape=out.shape)


@rule
def addr(out: BufferView, x: Value, y: Value) -> Value:
    return x.reshape(x.size, 1) * y


@rule
def sum_to(out: BufferView, x: Value) -> Value:
    shape = (1,) * (len(x.shape) - len(out.shape)) + out.shape
    axes = [axis for axis, size in enumerate(shape) if size != x.shape[axis]]
    return node("ReduceSum", x, axes, shape=shape) if axes else x


@rule
def sum_product_to(out: BufferView, x: Value, y: Value) -> Value:
    return sum_to(out, x * (y.reshape(*x.shape) if y.size == x.size else y))  # type: ignore[no-any-return]


@rule
def distances(out: BufferView, x: Value, weight: Value) -> Value:
    differences = x.reshape(*x.shape, 1) - weight
    one_per_column = out._replace(shape=(*out.shape[:-1], 1, out.shape[-1]))
    return node("Sqrt", sum_product_to(one_per_column, differences, differences))


RULES |= {
    "sum": lambda out, x: node("ReduceSum", x, shape=(), keepdims=0),
    "dot": lambda out, x, y: sum_product_to(out._replace(shape=()), x, y),
    "max": lambda out, x: node("ReduceMax", x, shape=(), keepdims=0),
    "min": lambda out, x: node("ReduceMin", x, shape=(), keepdims=0),
    "softmax": lambda out, x, axis: node("Softmax", x, axis=int(axis)),
    "log_softmax": lambda out, x, axis: node("LogSoftmax", x, axis=int(axis)),
}


@rule
def layer_norm(out: BufferView, x: Value, axis: float) -> Value:
    order = list(range(len(x.shape)))
    order[int(axis)], order[-1] = order[-1], int(axis)
    lines = x.transpose(*order)
    # As in our kernel, each line's first element comes off first, lest a large mean swamp the variance.
    lines -= lines.slice([*(Run(0, size) for size in lines.shape[:-1]), Run(0, 1)])
    ones = filled(1, lines.shape[-1:], x.dtype)
    return node("LayerNormalization", lines, ones, epsilon=1e-6).transpose(*order)


# ---- Indices ----


def _indices(given: Value, first: int, count: int) -> Value:
    """Indices from 0. ONNX would round a fraction and wrap a negative one, so those become out of range."""
    if given.array is not None:
        return constant(given.array - first, np.int64)
    given = within_precision(given) if count >= first_inexact(given.dtype) else given
    whole = given.cast(np.int64)
    is_valid = node("Max", whole, first).cast(given.dtype).equals(given)
    return where(is_valid, whole - first, count)


def _slices(x: Value, axis: int, positions: Value, first: int) -> Value:
    shape = (*x.shape[:axis], *positions.shape, *x.shape[axis + 1 :])
    return node("Gather", x, _indices(positions, first, x.shape[axis]), shape=shape, axis=axis)


@rule
def take(out: BufferView, x: Value, positions: Value, blends: float) -> Value:
    if not blends:
        return _slices(x, 1, as_index(positions), 1)
    at: Any = positions.array
    low, high = (_slices(x, 1, constant(whole(at)), 1) for whole in (np.floor, np.ceil))
    return low + (high - low) * constant(at[:, None] % 1, x.dtype)


@rule
def put(out: BufferView, x: Value, positions: Value, blends: float) -> Value:
    indices = _indices(positions, 1, out.shape[1]).reshape(positions.size, 1).expand(*x.shape)
    zeros = filled(0, out.shape, out.dtype)
    return node("ScatterElements", zeros, indices, x, shape=out.shape, axis=1, reduction="add")


@rule
def lookup(
    out: BufferView, table: Value, indices: Value, zero_index: float, max_norm: float, p: float
) -> Value:
    indices = as_index(indices)
    is_zero = indices.equals(zero_index)
    rows = _slices(table, 0, indices if zero_index else where(is_zero, 1, indices), first=1)
    if max_norm < np.finfo(np.float64).max:
        powers = sum_to(out._replace(shape=(*indices.shape, 1)), node("Pow", node("Abs", rows), p))
        norms = node("Pow", powers, 1 / p)
        rows = where(norms <= max_norm, rows, rows * max_norm / (norms + 1e-7))
    return rows if zero_index < 0 else where(is_zero.reshape(*indices.shape, 1), 0, rows)


@rule
def mask_steps(out: BufferView, values: Value, x: Value, masked: float) -> Value:
    steps = x.shape[:2]
    differs = node("Not", x.equals(masked)).cast(np.float32).reshape(*steps, x.size // math.prod(steps))
    is_masked = node("ReduceMax", differs, shape=(*steps, 1), axes=[2]) < 1
    return where(is_masked.reshape(*steps, *[1] * len(values.shape[2:])), 0, values)


@rule
def sparse_product(out: BufferView, table: Value, columns: Value, values: Value, first: float) -> Value:
    rows = _slices(table, 0, where(values.equals(0), first, columns), int(first))
    count, entries = values.shape
    return node("MatMul", values.reshape(count, 1, entries), rows, shape=(count, 1, table.shape[1]))


@rule
def sparse_values_at(out: BufferView, values: Value, columns: Value, wanted: Value) -> Value:
    count, entries = values.shape
    columns = columns.cast(np.int64).reshape(count, 1, entries)
    matches = wanted.cast(np.int64).reshape(*wanted.shape, 1).equals(columns).cast(values.dtype)
    return node("MatMul", matches, values.reshape(count, entries, 1), shape=(*out.shape, 1))


@rule
def masked_take(out: BufferView, x: Value, mask: Value) -> Value:
    chosen = node("Compress", x, mask.reshape(mask.size).cast(bool), shape=out.shape)
    return replace(chosen, is_open_ended=True)


# ---- Draws ----


@rule
def rand(out: BufferView, low: float, high: float) -> Value:
    return node("RandomUniformLike", fill(out, 0), low=low, high=high)


@rule
def bernoulli(out: BufferView, p: float) -> Value:
    return rand(out, 0.0, 1.0) < p  # type: ignore[no-any-return]


@rule
def randn(out: BufferView, mean: float, deviation: float) -> Value:
    return normal_like(fill(out, 0), mean, deviation, truncates=False)


@rule
def truncated_normal(out: BufferView, mean: float, deviation: float) -> Value:
    return normal_like(fill(out, 0), mean, deviation, truncates=True)


@rule
def normal_in_shape(out: BufferView, shape: Value, mean: float, deviation: float, truncates: float) -> Value:
    zeros = node("Expand", constant(0, out.dtype), shape.cast(np.int64), shape=out.shape)
    return replace(normal_like(zeros, mean, deviation, bool(truncates)), is_open_ended=True)


def normal_like(x: Value, mean: float, deviation: float, truncates: bool) -> Value:
    draws = node("RandomNormalLike", x)
    if truncates:
        for _ in range(8):  # which leaves one number in 10 ** 12 to be clipped
            draws = where(node("Abs", draws) <= 2, draws, node("RandomNormalLike", x))
        draws = node("Clip", draws, -2, 2)
    return draws * deviation + mean


@rule
def gaussian_sampler(out: BufferView, mean: Value, log_variance: Value) -> tuple[Value, Value]:
    noise = node("Exp", log_variance * 0.5) * node("RandomNormalLike", log_variance)
    return mean.reshape(*noise.shape) + noise, noise


@rule
def dropout(out: BufferView, x: Value, kept: float, scale: float) -> tuple[Value, Value]:
    is_kept = bernoulli(out, kept)
    return where(is_kept, x.reshape(*out.shape) * scale, 0), is_kept.cast(out.dtype) * scale
