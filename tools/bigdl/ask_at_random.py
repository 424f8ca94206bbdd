"""Put random arguments and shapes to the real BigDL, to the reference and to the library.

    python tools/bigdl/ask_at_random.py BIGDL_RUN [--first SEED] [--count N] [--verbose] [CLASS ...]

It reports each request on which they differ without a stated reason, or that BigDL answers and we refuse.
Mend the fault, and add the seed to `KEPT` in the maker's file of tests/catalog/at_random/.
"""

import argparse
import collections
import contextlib
import functools
import json
import sys
from typing import Any

from catalog.at_random import MAKERS, plan_for
from catalog.plan import Plan
from catalog.requests import make_request, tolerance_of
from record_cases import ask, real_bigdl

from bigdl_lite.conformance._cases import Json, is_tensor
from bigdl_lite.conformance._compare import worst_mismatch
from bigdl_lite.conformance._library_port import LibraryPort
from bigdl_lite.conformance._port import Port
from bigdl_lite.conformance._process import PortProcess
from bigdl_lite.conformance._reference_port import ReferencePort

_FEWEST_ALIKE = 0.2  # of a class's requests: with fewer, BigDL has hardly judged it


def outline(value: Any) -> Any:
    """Shapes in place of tensors."""
    if is_tensor(value):
        return "x".join(map(str, value["shape"]))
    if isinstance(value, dict):
        return {
            key: outline(item) for key, item in value.items() if key not in ("grad_output", "weights", "id")
        }
    return list(map(outline, value)) if isinstance(value, list) else value


def _answer(port: Port, request: Json, refusals: tuple[type[Exception], ...]) -> Json:
    try:
        return port.answer(request)
    except refusals as error:
        return {"error": f"{type(error).__name__}: {error}"}


def _difference(plan: Plan, request: Json, expected: Json, got: Json) -> str | None:
    if "error" in expected or "error" in got:
        return str(expected.get("error") or got["error"])
    tolerance = tolerance_of(plan, request["dtype"], expected)
    mismatch = worst_mismatch({"request": request, "expected": expected, "tolerance": tolerance}, got)
    return mismatch.text if mismatch else None


class Question:
    """A plan's request. The reference answers it once, however often the library is asked."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.request = plan, make_request(plan, plan.dtypes[0])

    @functools.cached_property
    def expected(self) -> Json:
        return _answer(ReferencePort(), self.request, (Exception,))

    def ask_the_library(self) -> tuple[Json, str | None]:
        """Its answer or refusal, and what is wrong with that answer."""
        ours = _answer(LibraryPort(), self.request, (ValueError, TypeError, NotImplementedError))
        return ours, None if "error" in ours else _difference(self.plan, self.request, self.expected, ours)


def verdict(plan: Plan, bigdl: PortProcess) -> tuple[str, str]:
    question = Question(plan)
    request, (ours, fault) = question.request, question.ask_the_library()
    theirs, asked = ask(bigdl, request), json.dumps(outline(request))
    if fault:
        return "FAULT", f"the library is not the reference: {fault}\n    {asked}"
    if "error" in theirs:
        return "refused by both" if "error" in ours else "refused by BigDL", f"{theirs['error']}\n    {asked}"
    if difference := _difference(plan, request, theirs, ours):
        return "corrected" if plan.corrected else "FAULT", f"against BigDL: {difference}\n    {asked}"
    return "alike", ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("bigdl_run", metavar="BIGDL_RUN")
    in_bigdl = sorted(op for op in MAKERS if not plan_for(op, 0).defined)
    parser.add_argument("ops", metavar="CLASS", nargs="*", default=in_bigdl)
    parser.add_argument("--first", metavar="SEED", type=int, default=0)
    parser.add_argument("--count", metavar="N", type=int, default=100, help="requests for each class")
    parser.add_argument("--verbose", action="store_true", help="also show a few of each other outcome")
    args = parser.parse_intermixed_args()
    totals = collections.Counter[str]()
    with contextlib.closing(real_bigdl(args.bigdl_run, "0.13.0")) as bigdl:
        for op in args.ops:
            tally = collections.Counter[str]()
            for seed in range(args.first, args.first + args.count):
                outcome, details = verdict(plan_for(op, seed), bigdl)
                tally[outcome] += 1
                if details and (outcome == "FAULT" or args.verbose) and tally[outcome] <= 2:
                    print(f"  {op} {seed}, {outcome}: {details}")
            totals += tally
            note = ", TOO FEW ALIKE" if tally["alike"] < _FEWEST_ALIKE * args.count else ""
            print(f"{op}: {', '.join(f'{n} {name}' for name, n in sorted(tally.items()))}{note}", flush=True)
    print(f"in all: {', '.join(f'{count} {name}' for name, count in sorted(totals.items()))}")
    return int(totals["FAULT"] > 0)


if __name__ == "__main__":
    sys.exit(main())
