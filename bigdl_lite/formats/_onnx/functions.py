"""The ops behind `functional` that compare, find extremes and index along an axis, in ONNX's terms."""

import math
from functools import partial

import numpy as np

from bigdl_lite._plan.trace import BufferView
from bigdl_lite.formats._onnx.formulas import FORMULAS
from bigdl_lite.formats._onnx.integers import as_index
from bigdl_lite.formats._onnx.rules import RULES, rule
from bigdl_lite.formats._onnx.values import Value, constant, node, where


def _where(condition: Value, a: Value, b: Value) -> Value:
    """A comparison's own truth values serve, without their round trip through numbers."""
    truths = condition.before("Cast")
    return where(truths, a, b) if truths.dtype == bool else where(condition.equals(0), b, a)


FORMULAS.update(
    {op: partial(node, op.capitalize()) for op in ("sin", "cos", "floor", "sign")},
    less=lambda a, b: a < b,
    less_equal=lambda a, b: a <= b,
    equal=lambda a, b: a.equals(b),
    not_equal=lambda a, b: node("Not", a.equals(b)),
    where=_where,
    between=lambda x, low, high: node("Min", node("Max", x, low), high),
)


def _extreme(operator: str, out: BufferView, x: Value, axis: float) -> Value:
    return node(operator, x, shape=out.shape, axes=[int(axis)])


def _extreme_index(operator: str, out: BufferView, x: Value, axis: float) -> Value:
    return node(operator, x, shape=out.shape, dtype=np.int64, axis=int(axis))


RULES.update(
    max_along=partial(_extreme, "ReduceMax"),
    min_along=partial(_extreme, "ReduceMin"),
    argmax=partial(_extreme_index, "ArgMax"),
    argmin=partial(_extreme_index, "ArgMin"),
)


def _whole(indices: Value, length: int) -> Value:
    """In int64. ONNX would round a fraction, so that goes past the axis, where ONNX refuses it."""
    if indices.array is not None:
        return constant(indices.array, np.int64)
    indices = as_index(indices)
    whole = indices.cast(np.int64)
    return whole if whole is indices else where(whole.cast(indices.dtype).equals(indices), whole, length)


@rule
def take_along(out: BufferView, x: Value, indices: Value, axis_number: float) -> Value:
    axis = int(axis_number)
    indices = _whole(indices, x.shape[axis])
    if math.prod(indices.shape[:axis] + indices.shape[axis + 1 :]) == 1:  # the same for every line
        shape = (*x.shape[:axis], indices.size, *x.shape[axis + 1 :])
        return node("Gather", x, indices.reshape(indices.size), shape=shape, axis=axis)
    lines = x.expand(*out.shape[:axis], x.shape[axis], *out.shape[axis + 1 :])
    return node("GatherElements", lines, indices.expand(*out.shape), shape=out.shape, axis=axis)
