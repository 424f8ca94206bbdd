"""The recorded cases and their JSON form, which docs/conformance.md describes."""

from __future__ import annotations

import difflib
import json
import math
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

FORMAT = "bigdl-lite-conformance"
VERSION = 1
FOLDER = Path(__file__).with_name("cases")

Json = dict[str, Any]


def load_cases(only: Collection[str] = ()) -> list[Json]:
    """The cases as plain JSON values: all of them, or those of the ops named in `only`."""
    cases = [
        case for path in sorted(FOLDER.glob("*.json")) for case in json.loads(path.read_bytes())["cases"]
    ]
    ops = {case["request"]["op"] for case in cases}
    if unknown := set(only) - ops:
        raise ValueError(f"no cases for {', '.join(sorted(unknown))}; the ops are {', '.join(sorted(ops))}")
    return [case for case in cases if not only or case["request"]["op"] in only]


def with_ids(cases: list[Json], ids: Collection[str]) -> list[Json]:
    """The cases that have these ids."""
    by_id = {case["request"]["id"]: case for case in cases}
    for name in ids:
        if name not in by_id:
            nearest = ", ".join(difflib.get_close_matches(name, by_id))
            hint = f"the nearest are {nearest}" if nearest else "an id looks like Power/3-at-zero/float32"
            raise ValueError(f"no case among the chosen ops has the id {name!r}; {hint}")
    return [by_id[name] for name in dict.fromkeys(ids)]


def to_text(cases: list[Json]) -> str:
    """A case file, one case a line."""
    lines = ",\n".join(json.dumps(case, separators=(",", ":"), allow_nan=False) for case in cases)
    return f'{{"format":"{FORMAT}","version":{VERSION},"cases":[\n{lines}\n]}}\n'


def is_tensor(value: Any) -> bool:
    """Whether a JSON value spells a tensor."""
    return isinstance(value, dict) and "shape" in value and "data" in value


def decode(value: Any, dtype: str) -> Any:
    """`value` with an array in place of each tensor, of `dtype` unless the tensor names its own."""
    if is_tensor(value):
        data = [float(number) if isinstance(number, str) else number for number in value["data"]]
        return np.array(data, value.get("dtype", dtype)).reshape(value["shape"])
    if value in ("NaN", "Infinity", "-Infinity"):
        return float(value)
    if isinstance(value, dict):
        return {key: decode(item, dtype) for key, item in value.items()}
    return [decode(item, dtype) for item in value] if isinstance(value, list) else value


def encode(value: Any, dtype: str) -> Any:
    """The inverse of `decode`. Floats in arrays are rounded to `dtype` and take the fewest digits."""
    if isinstance(value, np.ndarray):
        if value.dtype.kind == "i" and dtype.startswith("float"):
            return {"dtype": value.dtype.name, "shape": list(value.shape), "data": value.ravel().tolist()}
        with np.errstate(over="ignore"):
            return {"shape": list(value.shape), "data": [_spell(x) for x in value.astype(dtype).flat]}
    if isinstance(value, float) and not math.isfinite(value):
        return _spell(value)
    if isinstance(value, dict):
        return {key: encode(item, dtype) for key, item in value.items()}
    return [encode(item, dtype) for item in value] if isinstance(value, list | tuple) else value


def _spell(number: Any) -> int | float | str:
    if isinstance(number, np.integer):
        return int(number)
    if not math.isfinite(number):
        return "NaN" if math.isnan(number) else "Infinity" if number > 0 else "-Infinity"
    shortest = float(np.format_float_scientific(number))
    return int(shortest) if shortest.is_integer() and 0 < abs(shortest) < 1e9 else shortest
