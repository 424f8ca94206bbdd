"""Integer inputs of a model that computes in floats: ids stay exact, and none is rounded unnoticed."""

from dataclasses import replace
from typing import Any

import numpy as np

from bigdl_lite._plan.onnx.values import Value, constant, node

_MOVES = {"Reshape", "Transpose", "Slice", "Expand"}  # only their first operand holds the elements
_KEEP_WHOLE = {"Add", "Sub", "Mul", "Concat"}
_DEEPEST = 12  # ids reach their table in a few nodes


def converted(given: Value, dtype: np.dtype[Any]) -> Value:
    """A number that the type can't hold fails in a Gather, since ONNX has no other way to raise an error."""
    floats = given.cast(dtype)
    if floats is given or dtype.kind != "f":
        return floats
    exact = given.cast(np.int64)
    if np.iinfo(given.dtype).bits > np.finfo(dtype).nmant:
        is_rounded = node("Not", floats.cast(np.int64).equals(exact)).cast(np.int64)
        zeros = node("Gather", constant([0], dtype), is_rounded, shape=given.shape)
        zeros.layer = f"refuses whole numbers that {dtype} would round"
        floats = floats + zeros
    return replace(floats, exact=exact)


def exactly(value: Value, depth: int = 0) -> Value | None:
    """The same numbers computed in int64, if they come from integer inputs and whole constants alone."""
    if value.exact:
        return value.exact
    if value.dtype.kind == "i":
        return value.cast(np.int64)
    if value.array is not None:
        is_whole = (abs(value.array) < 2**62).all() and (value.array % 1 == 0).all()
        return constant(value.array, np.int64) if is_whole else None
    if value.op not in _MOVES | _KEEP_WHOLE or depth == _DEEPEST:
        return None
    operands = list(value.inputs)
    for place, operand in enumerate(operands[:1] if value.op in _MOVES else operands):
        if not (whole := operand and exactly(operand, depth + 1)):
            return None
        operands[place] = whole
    return replace(value, dtype=np.dtype(np.int64), inputs=operands)
