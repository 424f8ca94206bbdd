"""Ids on their way to an index, in a model that computes in floats: they arrive exactly, or not at all."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from bigdl_lite.formats._onnx.values import Value, constant, node, where

_MOVES = {"Reshape", "Transpose", "Slice", "Expand"}  # only their first operand holds the elements
_SHIFTS = {"Add", "Sub"}
_KEEP_WHOLE = _MOVES | _SHIFTS | {"Mul", "Concat"}
_KEEP_NAN = _KEEP_WHOLE | {"Div", "Abs", "Clip", "Max", "Min", "Relu"}
_DEEPEST = 12  # ids reach their table in a few nodes


def converted(given: Value, dtype: np.dtype[Any]) -> Value:
    """An input in the model's type."""
    return given if given.dtype == dtype else replace(given.cast(dtype), exact=given.cast(np.int64))


def as_index(value: Value) -> Value:
    """The ids in int64 if that can be. Otherwise one that may have been rounded becomes NaN."""
    return _exactly(value, 0) or _unless_rounded(value, 0)


def _exactly(value: Value, depth: int) -> Value | None:
    """The same numbers computed in int64, if they come from integer inputs and whole constants alone."""
    if value.exact:
        return value.exact
    if value.dtype.kind == "i":
        return value.cast(np.int64)
    if value.array is not None:
        is_whole = (abs(value.array) < 2**62).all() and (value.array % 1 == 0).all()
        return constant(value.array, np.int64) if is_whole else None
    if value.op not in _KEEP_WHOLE or depth == _DEEPEST:
        return None
    operands = _operands(value, lambda operand: _exactly(operand, depth + 1))
    return replace(value, dtype=np.dtype(np.int64), inputs=operands) if all(operands) else None


def _unless_rounded(value: Value, depth: int) -> Value:
    """Checks the operands of each shift, which could make a valid index of a number too large to be exact."""

    def checked(operand: Value) -> Value:
        operand = _unless_rounded(operand, depth + 1)
        return within_precision(operand) if value.op in _SHIFTS and operand.array is None else operand

    if value.op not in _KEEP_NAN or depth == _DEEPEST:
        return value
    operands = _operands(value, checked)
    return value if operands == list(value.inputs) else replace(value, inputs=operands)


def within_precision(value: Value) -> Value:
    """NaN where its type no longer tells neighbouring whole numbers apart."""
    return where(node("Abs", value) < first_inexact(value.dtype), value, math.nan)


def first_inexact(dtype: np.dtype[Any]) -> float:
    return 2.0 ** (np.finfo(dtype).nmant + 1) if dtype.kind == "f" else math.inf


def _operands(value: Value, change: Callable[[Value], Value | None]) -> list[Value | None]:
    count = 1 if value.op in _MOVES else len(value.inputs)
    return [*(operand and change(operand) for operand in value.inputs[:count]), *value.inputs[count:]]
