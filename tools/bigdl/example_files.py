"""Exchange a model file of each layer's example with the real BigDL.

    example_files.py record BIGDL_RUN [VERSION ...]   BigDL writes those that the tests lack
    example_files.py check BIGDL_RUN [VERSION ...]    BigDL loads ours, and runs them both ways

A fixture that is there stays as it is.
"""

import contextlib
import json
import sys
import warnings
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from catalog.example import ONLY_OURS, Example
from catalog.examples import EXAMPLES, plan_of
from catalog.requests import make_request, tolerance_of
from model_files import FIXTURES, WRITERS, Task, run_task
from record_cases import real_bigdl

from bigdl_lite._engine.state import walk
from bigdl_lite.conformance._cases import Json
from bigdl_lite.conformance._compare import worst_mismatch
from bigdl_lite.conformance._library_port import LibraryPort
from bigdl_lite.conformance._process import PortProcess
from bigdl_lite.formats._bigdl.substitutes import substitute, why_bigdl_cannot_run


def archive_of(version: str) -> Path:
    return FIXTURES / f"examples-{version}.zip"


def requests() -> Iterator[tuple[str, Example, Json]]:
    """A file's stem, with its example and request."""
    for example in EXAMPLES:
        for dtype in example.recorded_types:
            yield f"{example.op}-{example.name}-{dtype}", example, make_request(plan_of(example), dtype)


def requests_for_bigdl() -> Iterator[tuple[str, Example, Json]]:
    """BigDL can neither write nor load a layer that it lacks."""
    return ((stem, example, request) for stem, example, request in requests() if not example.defined)


def built_by_us(request: Json) -> Any:
    port = LibraryPort()
    port.begin(request)
    return port.layer_with_weights(port.read(request))


def record(bigdl: PortProcess, version: str, folder: Path) -> None:
    """Beside each file go the request, and BigDL's answer with that model in evaluation mode."""
    with zipfile.ZipFile(archive_of(version), "a", zipfile.ZIP_DEFLATED) as archive:
        for stem, _, request in requests_for_bigdl():
            if not {f"{stem}.model", f"{stem}.refused"} & set(archive.namelist()):
                path = folder / f"{stem}.model"
                step = {"input": request["steps"][0]["input"], "training": False}
                request = request | {"steps": [step]}
                reply = bigdl.ask(request | {"save": str(path)})
                if path.exists():
                    archive.write(path, path.name)
                    archive.writestr(f"{stem}.json", json.dumps({"request": request, "reply": reply}))
                else:
                    archive.writestr(f"{stem}.refused", reply["error"])
                    print(f"BigDL {version} cannot write {stem}: {reply['error']}")


def check(bigdl: PortProcess, version: str, folder: Path) -> None:
    """BigDL must answer from our file as it does from the same model of its own, or else as we do.

    With substitutes it must answer as we do.
    """
    count, problems = 0, []
    for stem, example, request in requests_for_bigdl():
        path = folder / f"{stem}.model"
        (model := built_by_us(request)).saveModel(path)
        loaded, own = bigdl.ask(request | {"load": str(path)}), bigdl.ask(request)
        if why_bigdl_cannot_run(model):
            problems += (
                [] if "BigDL cannot run this file" in loaded.get("error", "") else [f"{stem}: {loaded}"]
            )
            continue
        if any(map(substitute, walk(model))):
            own = {}
        elif example.corrected == ONLY_OURS or (example.corrected and "error" in own and "error" in loaded):
            continue
        expected = own.get("result") or LibraryPort().answer(request)
        case = {"request": request, "expected": {"steps": expected["steps"]}}
        case["tolerance"] = tolerance_of(plan_of(example), request["dtype"])
        mismatch = "error" not in loaded and worst_mismatch(case, loaded["result"])
        if problem := loaded.get("error") or (mismatch and mismatch.text):
            problems.append(f"{stem}: {problem}")
        count += 1
    print(*problems, f"BigDL {version} ran {count - len(problems)} of {count} of our files alike", sep="\n")
    if problems:
        sys.exit(1)


def with_bigdl(task: Callable[[PortProcess, str, Path], None]) -> Task:
    def run(command: str, version: str, folder: Path) -> None:
        with contextlib.closing(real_bigdl(command, version)) as bigdl:
            task(bigdl, version, folder)

    return run


if __name__ == "__main__":
    warnings.filterwarnings("ignore", ".* is saved")
    run_task(__doc__, with_bigdl(record), WRITERS, with_bigdl(check))
