"""Large shifts, written so that they lose no digits.

ONNX has no fused multiply-add, and runtimes fold an Add or a Mul into the convolution before it, but no Sub.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from bigdl_lite._plan.passes.centering import LARGEST_FOLDED
from bigdl_lite.formats._onnx.values import Value, constant, node


def is_large(shift: Value) -> bool:
    if shift.array is None or shift.dtype.kind != "f":
        return False
    return bool((np.isfinite(shift.array) & (abs(shift.array) > LARGEST_FOLDED)).any())


def add(x: Value, y: Value) -> Value:
    for values, shift in (x, y), (y, x):
        if shift.array is not None and is_large(shift):
            return values - _negated(shift)
    return x + y


def _negated(shift: Any) -> Value:
    return replace(constant(-shift.array), exact=shift.exact and _negated(shift.exact))


def _scalar(number: float, dtype: np.dtype[Any]) -> Value:
    """It keeps all the digits of a whole number, in case that shifts ids."""
    is_whole = abs(number) < 2**62 and number % 1 == 0
    return replace(constant(number, dtype), exact=constant(number, np.int64) if is_whole else None)


def scale_shift(x: Value, scale: Value | float, shift: Value | float) -> Value:
    """x * scale + shift, which for a large shift is (x - root) * scale + rest."""
    factor, term = (each if isinstance(each, Value) else _scalar(each, x.dtype) for each in (scale, shift))
    if factor.array is None or term.array is None or not is_large(term):
        return x * scale + shift
    if (factor.array == 1).all() and not factor.shape:
        return add(x, term)
    with np.errstate(all="ignore"):
        root = -term.array / factor.array
        root = np.where(abs(root) < np.sqrt(np.finfo(x.dtype).max), root, 0).astype(x.dtype)
        rest = np.where(root == 0, term.array, term.array + root.astype(np.longdouble) * factor.array)
    return add(node("Sub", x, constant(root)) * factor, constant(rest, x.dtype))
