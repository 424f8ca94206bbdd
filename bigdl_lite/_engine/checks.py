"""Checks of constructor arguments."""

import math
import numbers
from collections.abc import Iterable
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


def level(name: str, value: object) -> float:
    return float(value) if isinstance(value, numbers.Real) and math.isinf(value) else number(name, value)


def regularizer(name: str, value: object) -> Any:
    if value is not None and not hasattr(value, "accumulate"):
        raise TypeError(f"{name} must be a regulariser such as L2Regularizer, not {value!r}")
    return value


def position(name: str, value: object) -> int:
    """A constructor's dimension or index."""
    checked = integer(name, value)
    if checked == 0:
        raise ValueError(f"{name} counts from 1, or back from -1, so it cannot be 0")
    return checked


def sizes(name: str, value: object, minimum: int = 1) -> list[int]:
    """A constructor's list of sizes, of which one may be -1 if `minimum` allows."""
    checked = integers(name, value, minimum=minimum)
    if not 1 <= len(checked) <= 8:
        raise ValueError(f"{name} must list from 1 to 8 sizes")
    if checked.count(-1) > 1:
        raise ValueError(f"only one of {name} may be -1, but got {checked}")
    return checked


def integers(name: str, value: object, count: int | None = None, minimum: int | None = None) -> list[int]:
    if isinstance(value, str) or not isinstance(value, Iterable):
        raise TypeError(f"{name} must be a list of integers, not {value!r}")
    checked = [integer(f"each of {name}", each, minimum) for each in value]
    if count not in (None, len(checked)):
        raise ValueError(f"{name} must list {count} integers, not {len(checked)}")
    return checked


def choice(name: str, value: object, choices: tuple[str, ...]) -> str:
    """In either case, as in BigDL."""
    for each in choices:
        if isinstance(value, str) and value.lower() == each.lower():
            return each
    raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}")


def layout(name: str, value: object) -> str:
    return choice(name, value, ("NCHW", "NHWC"))
