"""Exchange files of Keras-style models with the real BigDL and Analytics Zoo.

    keras_files.py record BIGDL_RUN [VERSION ...]   they write the fixtures that the tests lack
    keras_files.py check BIGDL_RUN [VERSION ...]    BigDL loads and runs our copies of its files

keras_models.py has the models. A fixture that is there stays as it is. VERSION is by default 0.13.0
and 2.3.0. For zoo-0.7.0, BIGDL_RUN needs the packages analytics-zoo 0.7.0 and bigdl 0.10.0, and their jars.
"""

import json
import shutil
import sys
import tarfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from model_files import FIXTURES, READERS, TOOLS, run_bigdl, run_task, weights_of

import bigdl_lite as bl

WRITERS = [*READERS, "zoo-0.7.0"]
# BigDL runs these only within its Keras-style wrappers, or with its own variant of a public layer.
ONLY_WE_RUN = ("GetShape", "TimeDistributed-LSTM", "autograd-parameter-first")


def archive_of(version: str) -> Path:
    return FIXTURES / f"keras-{version}.tar.xz"


def unpack(version: str, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    with tarfile.open(archive_of(version)) as archive:
        for member in archive:
            (folder / member.name).write_bytes(archive.extractfile(member).read())  # type: ignore[union-attr]


def answers(model: Path) -> dict[str, Any]:
    """The arrays, and tables of them, that were recorded beside a file."""

    def decoded(entry: dict[str, Any]) -> Any:
        return np.reshape(np.float32(entry["values"]), entry["shape"]) if "values" in entry else entry

    found: dict[str, Any] = json.loads(model.with_suffix(".json").read_text(), object_hook=decoded)
    return found


def evaluated(model: Any, x: Any) -> Any:
    bl.manual_seed(1, stream="bigdl")
    return model.evaluate().forward(x)


def assert_close(ours: Any, theirs: Any) -> None:
    if not isinstance(theirs, list):
        scale = max(1, abs(theirs).max())
        np.testing.assert_allclose(np.asarray(ours), theirs, rtol=0, atol=5e-5 * scale, strict=True)
        return
    for mine, other in zip(ours, theirs, strict=True):
        assert_close(mine, other)


def ask(command: str, version: str, folder: Path, task: str) -> None:
    run_bigdl(command, version, folder, "python", str(TOOLS / "keras_models.py"), task)


def record(command: str, version: str, folder: Path) -> None:
    ask(command, version, folder, "write")
    for path in sorted(folder.glob("*.refused")):
        print(f"BigDL {version} cannot make {path.stem}: {path.read_text()}")
    if archive_of(version).exists():
        unpack(version, folder)
    names = {path.stem for path in folder.glob("*.json")}
    with tarfile.open(archive_of(version), "w:xz") as archive:
        for path in sorted(folder.iterdir(), key=lambda path: (path.suffix, path.stem)):
            if path.stem in names and path.suffix != ".refused":
                archive.add(path, path.name)


def check(command: str, version: str, folder: Path) -> None:
    unpack(version, theirs := folder / "theirs")
    outputs = {}
    for path in sorted(theirs.glob("*.model")):
        if (recorded := answers(path)) and path.stem not in ONLY_WE_RUN:
            model = bl.load(path, weights_of(path))
            model.saveModel(folder / path.name)
            shutil.copy(path.with_suffix(".json"), folder)
            outputs[folder / path.name] = evaluated(model, recorded["input"])
    ask(command, version, folder, "run")
    problems = [f"{path.stem}: {path.read_text()}" for path in folder.glob("*.refused")]
    for path, ours in outputs.items():
        try:
            assert_close(ours, answers(path)["output"])
        except AssertionError as error:
            problems += [] if path.with_suffix(".refused").exists() else [f"{path.stem}: {error}"]
    alike = len(outputs) - len(problems)
    print(*problems, f"BigDL {version} ran {alike} of {len(outputs)} of our files alike", sep="\n")
    if problems:
        sys.exit(1)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", ".* is saved")
    run_task(__doc__, record, READERS, check)
