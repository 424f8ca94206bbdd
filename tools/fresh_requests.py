"""Random requests that are not among the cases, with the reference's answers."""

from __future__ import annotations

import contextlib
import runpy
from collections.abc import Iterator
from pathlib import Path

from catalog.at_random import MAKERS, plan_for
from catalog.plan import FLOATS, SUMS, Plan
from catalog.requests import is_refused, make_request, tolerance_of

from bigdl_lite.conformance._cases import Json
from bigdl_lite.conformance._reference_port import ReferencePort

_LARGER = runpy.run_path(str(Path(__file__).parents[1] / "tests/conformance/random_requests.py"))


def _requests(seed: int, count: int) -> Iterator[tuple[Plan, Json]]:
    first = 100_000 + 1000 * seed  # far from the seeds that are recorded
    for op in MAKERS:
        for each in range(first, first + count):
            plan = plan_for(op, each)
            yield plan, make_request(plan, plan.dtypes[0])
    for each, dtype in enumerate(FLOATS, first):
        for family in _LARGER["FAMILIES"]:
            for request in getattr(_LARGER["Requests"](each, dtype), family)():
                yield Plan("", request, SUMS, is_random=True), request


def fresh_cases(seed: int, count: int) -> Iterator[Json]:
    """`count` for each class that has a maker, and the tests' larger ones. Refused ones are left out."""
    for plan, request in _requests(seed, count):
        with contextlib.redirect_stderr(None), contextlib.redirect_stdout(None):  # Echo prints
            refused = is_refused(request)
        if not refused:
            expected = ReferencePort().answer(request)
            tolerance = tolerance_of(plan, request["dtype"], expected)
            yield {"request": request, "expected": expected, "tolerance": tolerance}
