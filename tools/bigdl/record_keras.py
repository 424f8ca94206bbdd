"""Put cases of Keras-style layers to the real BigDL.

    record_keras.py record BIGDL_RUN       it answers those in the table that the fixtures lack
    record_keras.py ask BIGDL_RUN FILE     it and we answer the cases in FILE, one a line
    record_keras.py check BIGDL_RUN        it loads and runs our file of each case in the table

The table is tests/catalog/keras_layers.py. Both `bigdl_lite` and compat's `bigdl` must be importable.
"""

import argparse
import contextlib
import io
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from catalog.keras_layers import BUGS, CASES
from keras_port import SIGNATURES, Port, digest

FIXTURES = Path(__file__).parents[2] / "tests" / "compat" / "fixtures"


def fixture(version: str) -> Path:
    return FIXTURES / f"keras-layers-{version}.json"


def ask(bigdl_run: str, version: str, requests: list[Any]) -> list[Any]:
    with tempfile.TemporaryDirectory() as folder:
        asked, answered = Path(folder, "requests"), Path(folder, "answers")
        asked.write_text(json.dumps(requests))
        port = Path(__file__).resolve().with_name("keras_port.py")
        command: Any = [
            Path(shutil.which(bigdl_run) or bigdl_run).absolute(),
            version,
            "python",
            port,
            version,
            asked,
            answered,
        ]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, cwd=folder)  # it leaves a log there
        return list(json.loads(answered.read_text()))


def _alike(theirs: Any, ours: Any) -> bool:
    if not isinstance(theirs, list) or not isinstance(ours, list) or len(theirs) != len(ours):
        return bool(theirs == ours)
    if theirs and isinstance(theirs[-1], float):  # a digest
        return theirs[0] == ours[0] and np.allclose(theirs[1:], ours[1:], 0, 1e-4 * theirs[1] + 2e-6)
    return all(map(_alike, theirs, ours))


def differences(version: str, case: str, theirs: Any, ours: Any) -> dict[str, Any]:
    """BigDL's and our value of each part of an answer that differs, but for BigDL's known bugs."""
    excused = {part for bug, parts in BUGS.items() if re.search(bug, f"{version} {case}") for part in parts}
    return {
        part: (theirs.get(part), ours.get(part))
        for part in {*theirs, *ours} - excused
        if not _alike(theirs.get(part), ours.get(part))
    }


def record(bigdl_run: str, version: str) -> None:
    """An answer that is there stays as it is."""
    known = json.loads(fixture(version).read_text()) if fixture(version).exists() else {}
    if lacking := [case for case in [SIGNATURES, *CASES[version]] if case not in known]:
        known.update(zip(lacking, ask(bigdl_run, version, lacking), strict=True))
        lines = (json.dumps({case: answer}, separators=(",", ":"))[1:-1] for case, answer in known.items())
        fixture(version).write_text("{\n" + ",\n".join(lines) + "\n}\n")


def compare(bigdl_run: str, version: str, cases: list[str]) -> dict[str, Any]:
    answers = zip(cases, ask(bigdl_run, version, cases), map(Port(version).answer, cases), strict=True)
    return {case: differences(version, case, theirs, ours) for case, theirs, ours in answers}


def check_files(bigdl_run: str, version: str) -> dict[str, Any]:
    port, requests, expected = Port(version), [], []
    cases = [case for case in CASES[version] if "GetShape" not in case]  # BigDL's needs its Keras wrapper
    with tempfile.TemporaryDirectory() as folder:
        for place, case in enumerate(cases):
            model, x = port.built(case)
            model.saveModel(path := f"{folder}/{place}")
            requests.append([case, path])
            port.common.RNG().set_seed(2)
            expected.append({"evaluated": digest(model.training(False).forward(x))})
        answers = zip(cases, ask(bigdl_run, version, requests), expected, strict=True)
    return {case: differences(version, "", theirs, ours) for case, theirs, ours in answers}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=["record", "ask", "check"])
    parser.add_argument("bigdl_run")
    parser.add_argument("file", nargs="?", type=argparse.FileType(), default="-")
    parser.add_argument("--version", choices=CASES, help="by default, both")
    given, faults = parser.parse_args(), 0
    cases = [line.strip() for line in given.file if line.strip()] if given.action == "ask" else []
    for version in [given.version] if given.version else CASES:
        if given.action == "record":
            record(given.bigdl_run, version)
            continue
        with contextlib.redirect_stdout(io.StringIO()):
            found = (
                compare(given.bigdl_run, version, cases) if cases else check_files(given.bigdl_run, version)
            )
        wrong = [f"{case}\n    {difference}" for case, difference in found.items() if difference]
        print(*wrong, f"{version}: {len(found) - len(wrong)} of {len(found)} agree", sep="\n")
        faults += len(wrong)
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
