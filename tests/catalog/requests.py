"""From a plan to a request with all its numbers, and to its tolerance."""

from __future__ import annotations

import zlib
from typing import Any

import numpy as np

from bigdl_lite.conformance._cases import Json, decode, encode, is_tensor
from bigdl_lite.conformance._library_port import LibraryPort
from bigdl_lite.conformance._reference_port import ReferencePort

from .plan import Draw, Plan


def drawn(value: Any, random: np.random.RandomState) -> Any:
    """`value` with numbers in place of each Draw."""
    if isinstance(value, Draw):
        return np.asarray(random.uniform(value.low, value.high, value.shape).round(value.decimals))
    if isinstance(value, dict):
        return {key: drawn(item, random) for key, item in value.items()}
    return [drawn(item, random) for item in value] if isinstance(value, list) else value


def shaped_like(value: Any) -> Any:
    return [shaped_like(item) for item in value] if isinstance(value, list) else Draw(value.shape, -1, 1)


def make_request(plan: Plan, dtype: str) -> Json:
    """The plan with every number filled in. The numbers depend on its name alone."""
    name = f"{plan.request['op']}/{plan.name}"
    random = np.random.RandomState(zlib.crc32(name.encode()))
    request: Json = {"id": f"{name}/{dtype}", "dtype": dtype, **encode(drawn(plan.request, random), dtype)}
    if "steps" in request:

        def ask_reference(**fields: Any) -> Any:
            question = {key: request[key] for key in ("kind", "dtype", "module")} | fields
            return decode(ReferencePort().answer(question), dtype)

        def like(value: Any) -> Any:
            return encode(drawn(shaped_like(value), random), dtype)

        try:
            request["weights"] = like(ask_reference()["weights"])
            for weight in request["weights"] if plan.has_zero_weights else ():
                weight["data"][::3] = [0.0] * len(weight["data"][::3])
            for step in request["steps"]:
                if step.get("grad_output", ()) is None:
                    answer = ask_reference(weights=request["weights"], steps=[{"input": step["input"]}])
                    step["grad_output"] = like(answer["steps"][0]["output"])
        except Exception:
            if not plan.is_random:
                raise
            request["steps"] = [{"input": request["steps"][0]["input"]}]  # which all should refuse
    return request


def _largest(value: Any) -> float:
    if is_tensor(value):
        return max((abs(number) for number in value["data"] if not isinstance(number, str)), default=0)
    return max(map(_largest, value.values() if isinstance(value, dict) else value), default=0)


def tolerance_of(plan: Plan, dtype: str, result: Json | None = None) -> Json:
    """A sum's rounding error scales with its terms, for which the result's largest element stands in."""
    epsilon = float(np.finfo(dtype).eps) if dtype.startswith("float") else 0
    relative, absolute = (max(units * epsilon, plan.slack) for units in plan.tolerance)
    scale = max(1, _largest(result)) if plan.is_random or plan.tolerance_grows else 1
    return {"relative": float(f"{relative:.1e}"), "absolute": float(f"{absolute * scale:.1e}")}


def is_refused(request: Json) -> bool:
    try:
        LibraryPort().answer(request)
    except (ValueError, NotImplementedError):
        return True
    return False
