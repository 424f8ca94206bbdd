"""Record the conformance cases from the real BigDL 0.13.0.

    python tools/record_cases.py BIGDL_RUN [FILE ...]

`BIGDL_RUN 0.13.0 python SCRIPT` must run a script on Python with that BigDL, Spark and Java. The requests are
in tools/catalog. A corrected case expects the NumPy reference's answer and keeps BigDL's beside it. A case on
which the two disagree without a stated reason, or agree despite one, is reported and nothing is written.
"""

from __future__ import annotations

import argparse
import contextlib
import importlib
import sys
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from catalog.plan import Draw, Plan

from bigdl_lite.conformance._cases import FOLDER, Json, decode, encode, to_text
from bigdl_lite.conformance._compare import worst_mismatch
from bigdl_lite.conformance._process import PortProcess
from bigdl_lite.conformance._reference_port import ReferencePort

FILES = "tensors", "five_modules", "layers", "convolution", "training", "sequences", "examples"


def drawn(value: Any, random: np.random.RandomState) -> Any:
    """`value` with numbers in place of each Draw."""
    if isinstance(value, Draw):
        return random.uniform(value.low, value.high, value.shape).round(value.decimals)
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

        request["weights"] = like(ask_reference()["weights"])
        for step in request["steps"]:
            if "grad_output" in step:
                answer = ask_reference(weights=request["weights"], steps=[{"input": step["input"]}])
                step["grad_output"] = like(answer["steps"][0]["output"])
    return request


def tolerance_of(plan: Plan, dtype: str) -> Json:
    epsilon = np.finfo(dtype).eps if dtype.startswith("float") else 0
    return {kind: float(f"{units * epsilon:.1e}") for kind, units in plan.tolerance._asdict().items()}


def real_bigdl(bigdl_run: str, version: str) -> PortProcess:
    return PortProcess(
        [bigdl_run, version, "python", str(Path(__file__).with_name("bigdl_port.py"))], timeout=600
    )


def record(plan: Plan, dtype: str, bigdl: PortProcess) -> tuple[Json, str | None]:
    """A case, and what is wrong with it."""
    request = make_request(plan, dtype)
    reply, ours = bigdl.ask(request), ReferencePort().answer(request)
    tolerance = tolerance_of(plan, dtype)
    case: Json = {"request": request, "expected": ours, "tolerance": tolerance, "origin": "recorded"}
    if "error" in reply:
        theirs, difference = {"error": reply["error"]}, reply["error"]
    else:
        theirs = encode(decode(reply["result"], dtype), dtype)
        mismatch = worst_mismatch(case, theirs)
        difference = mismatch and f"{mismatch.text} from BigDL"
    if plan.corrected:
        case |= {"origin": "corrected", "reason": plan.corrected, "bigdl": theirs}
        return case, None if difference else "marked as corrected, but BigDL agrees"
    return case | {"expected": theirs}, difference


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("bigdl_run", metavar="BIGDL_RUN")
    parser.add_argument("files", metavar="FILE", nargs="*", default=FILES, help=", ".join(FILES))
    args = parser.parse_args()
    texts, problems = {}, []
    with contextlib.closing(real_bigdl(args.bigdl_run, "0.13.0")) as bigdl:
        for name in args.files:
            plans = importlib.import_module(f"catalog.{name}").plans()
            results = [record(plan, dtype, bigdl) for plan in plans for dtype in plan.dtypes]
            problems += [f"{case['request']['id']}: {problem}" for case, problem in results if problem]
            texts[name] = to_text([case for case, _ in results])
            print(f"{name}: {len(results)} cases, {len(texts[name]):,} bytes")
    if problems:
        print(*problems, sep="\n", file=sys.stderr)
        return 1
    for name, text in texts.items():
        (FOLDER / f"{name}.json").write_text(text)
    return 0


if __name__ == "__main__":
    sys.exit(main())
