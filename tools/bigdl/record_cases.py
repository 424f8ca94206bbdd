"""Record the conformance cases from the real BigDL 0.13.0.

    python tools/bigdl/record_cases.py BIGDL_RUN [FILE ...]

docs/architecture.md defines BIGDL_RUN, and the requests are in tests/catalog. A corrected case expects the
NumPy reference's answer and keeps BigDL's beside it. A case on which the two disagree without a stated
reason, or agree despite one, is reported and nothing is written.
"""

from __future__ import annotations

import argparse
import contextlib
import importlib
import pkgutil
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from catalog import at_random
from catalog.plan import Plan
from catalog.requests import is_refused, make_request, tolerance_of

from bigdl_lite.conformance._cases import FOLDER, Json, decode, encode, to_text
from bigdl_lite.conformance._compare import worst_mismatch
from bigdl_lite.conformance._process import PortFailure, PortProcess
from bigdl_lite.conformance._reference_port import ReferencePort


def catalog() -> dict[str, Callable[[], Iterator[Plan]]]:
    """Each case file's plans: of a module in tests/catalog, or of a random family."""
    names = [
        found.name
        for found in pkgutil.iter_modules([str(Path(at_random.__file__).parents[1])])
        if not found.ispkg
    ]
    modules = {name: importlib.import_module(f"catalog.{name}") for name in names}
    fixed = {name: module.plans for name, module in modules.items() if hasattr(module, "plans")}
    return fixed | {f"random_{name}": partial(at_random.plans, name) for name in at_random.FAMILIES}


def real_bigdl(bigdl_run: str, version: str) -> PortProcess:
    return PortProcess(
        [bigdl_run, version, "python", str(Path(__file__).with_name("bigdl_port.py"))], timeout=600
    )


def ask(bigdl: PortProcess, request: Json) -> Json:
    """BigDL's result, or {"error": ...}."""
    try:
        reply = bigdl.ask(request)
    except PortFailure:
        reply = {"error": "the JVM crashed"}
    dtype = request["dtype"]
    return (
        {"error": reply["error"]} if "error" in reply else dict(encode(decode(reply["result"], dtype), dtype))
    )


def record(plan: Plan, dtype: str, bigdl: PortProcess) -> tuple[Json | None, str | None]:
    """A case, and what is wrong with it. A random request that either side refuses makes none."""
    request = make_request(plan, dtype)
    if plan.defined:
        expected = ReferencePort().answer(request)
        answer = {"expected": expected, "tolerance": tolerance_of(plan, dtype, expected)}
        return {"request": request, **answer, "origin": "defined", "reason": plan.defined}, None
    theirs = ask(bigdl, request)
    if plan.is_random and ("error" in theirs or is_refused(request)):
        return None, None
    ours = ReferencePort().answer(request)
    case: Json = {"request": request, "expected": ours, "tolerance": tolerance_of(plan, dtype, ours)}
    case["origin"] = "recorded"
    mismatch = "error" not in theirs and worst_mismatch(case, theirs)
    difference = f"{mismatch.text} from BigDL" if mismatch else theirs.get("error")
    if plan.corrected and (difference or not plan.is_random):
        case |= {"origin": "corrected", "reason": plan.corrected, "bigdl": theirs}
        return case, None if difference else "marked as corrected, but BigDL agrees"
    return case | {"expected": theirs}, difference


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("bigdl_run", metavar="BIGDL_RUN")
    files = catalog()
    parser.add_argument("files", metavar="FILE", nargs="*", default=files, help=", ".join(files))
    args = parser.parse_args()
    texts, problems = {}, []
    with contextlib.closing(real_bigdl(args.bigdl_run, "0.13.0")) as bigdl:
        for name in args.files:
            results = [record(plan, dtype, bigdl) for plan in files[name]() for dtype in plan.dtypes]
            problems += [
                f"{case['request']['id']}: {problem}" for case, problem in results if case and problem
            ]
            cases = [case for case, _ in results if case]
            texts[name] = to_text(cases)
            print(f"{name}: {len(cases)} cases, {len(texts[name]):,} bytes")
    if problems:
        print(*problems, sep="\n", file=sys.stderr)
        return 1
    for name, text in texts.items():
        (FOLDER / f"{name}.json").write_text(text)
    return 0


if __name__ == "__main__":
    sys.exit(main())
