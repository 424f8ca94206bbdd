"""Checks of constructor arguments."""

import math
import numbers
from typing import Any

import numpy as np
from numpy.typing import DTypeLike


def float_type(dtype: DTypeLike | None) -> np.dtype[Any]:
    """float32, which None stands for too, or float64."""
    resolved = np.dtype(np.float32 if dtype is None else dtype)
    if resolved not in (np.float32, np.float64):
        raise TypeError(f"dtype must be float32 or float64, not {resolved}")
    return resolved


def integer(name: str, value: object, minimum: int | None = None) -> int:
    if not isinstance(value, numbers.Integral) or isinstance(value, bool):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if minimum is not None and int(value) < minimum:
        raise ValueError(f"{name} must be at least {minimum}, not {value}")
    return int(value)


def number(name: str, value: object, minimum: float = -math.inf, maximum: float = math.inf) -> float:
    """A finite float within the bounds."""
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not math.isfinite(value):
        raise ValueError(f"{name} must be finite, not {value}")
    if not minimum <= float(value) <= maximum:
        bounds = f"at least {minimum}" if maximum == math.inf else f"from {minimum} to {maximum}"
        raise ValueError(f"{name} must be {bounds}, not {value}")
    return float(value)


def regularizer(name: str, value: object) -> Any:
    if value is not None and not hasattr(value, "accumulate"):
        raise TypeError(f"{name} must be a regulariser such as L2Regularizer, not {value!r}")
    return value
