"""Holding a port's result to a case's expected one."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ._cases import Json, is_tensor


class Mismatch(NamedTuple):
    """One thing wrong with a result. `excess` is the error as a multiple of what is allowed."""

    excess: float
    text: str


def worst_mismatch(case: Json, result: Any) -> Mismatch | None:
    """The element of `result` that is furthest out of tolerance, or None if the case passes."""
    with np.errstate(over="ignore"):  # rounding to float32 may give infinity
        mismatches = _mismatches(case, case["expected"], result, "result")
        return max(mismatches, key=lambda mismatch: mismatch.excess, default=None)


def _malformed(place: str, expected: str, got: Any) -> Mismatch:
    found = "nothing" if got is None else reprlib.repr(got)
    return Mismatch(math.inf, f"{place}: expected {expected}, got {found}")


def _mismatches(case: Json, expected: Any, got: Any, place: str) -> Iterator[Mismatch]:
    if is_tensor(expected):
        if not is_tensor(got):
            yield _malformed(place, "a tensor", got)
        elif got["shape"] != expected["shape"]:
            yield _malformed(place, f"shape {expected['shape']}", got["shape"])
        elif not isinstance(got["data"], list) or len(got["data"]) != len(expected["data"]):
            yield _malformed(place, f"{len(expected['data'])} elements", got["data"])
        else:
            indices = np.ndindex(*expected["shape"])
            for index, wanted, given in zip(indices, expected["data"], got["data"], strict=True):
                if wanted != given or isinstance(given, bool):
                    yield from _element_mismatch(case, wanted, given, f"{place}{list(index) or ''}")
    elif isinstance(expected, dict):
        if not isinstance(got, dict):
            yield _malformed(place, f"an object with {', '.join(expected)}", got)
        else:
            for key, item in expected.items():
                yield from _mismatches(case, item, got.get(key), f"{place}.{key}".removeprefix("result."))
    elif not isinstance(got, list) or len(got) != len(expected):
        yield _malformed(place, f"a list of {len(expected)}", got)
    else:
        for i, item in enumerate(expected):
            yield from _mismatches(case, item, got[i], f"{place}[{i}]")


def _element_mismatch(case: Json, expected: Any, got: Any, place: str) -> Iterator[Mismatch]:
    if type(got) not in (int, float) and got not in ("NaN", "Infinity", "-Infinity"):
        yield _malformed(place, f"the number {expected}", got)
        return
    a, b = (_rounded(number, case["request"]["dtype"]) for number in (expected, got))
    if a == b or (a != a and b != b):
        return
    excess = math.inf
    if all(isinstance(x, float) and math.isfinite(x) for x in (a, b)):
        allowed = case["tolerance"]["absolute"] + case["tolerance"]["relative"] * abs(a)
        if abs(a - b) <= allowed:
            return
        excess = abs(a - b) / (allowed or math.ulp(a))
    yield Mismatch(excess, f"{place}: expected {expected}, got {reprlib.repr(got)}")


def _rounded(number: int | float | str, dtype: str) -> int | float:
    if dtype.startswith("int") and not isinstance(number, str):
        return number
    value = float(str(number))  # by way of text, an integer too large for a float becomes infinity
    return float(np.float32(value)) if dtype == "float32" else value
