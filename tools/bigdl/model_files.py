"""Exchange model files with the real BigDL.

    model_files.py record BIGDL_RUN [VERSION ...]   BigDL writes the tests' fixtures
    model_files.py check BIGDL_RUN [VERSION ...]    BigDL loads and runs what we write

docs/architecture.md defines BIGDL_RUN.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import warnings
import zipfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import bigdl_lite as bl
from bigdl_lite import nn
from bigdl_lite.formats._bigdl.description import MAX_DEPTH
from bigdl_lite.formats._bigdl.schema import CHECKSUM, ModuleMessage

TOOLS = Path(__file__).resolve().parent
FIXTURES = TOOLS.parents[1] / "tests" / "formats" / "fixtures"
WRITERS = ["0.4.0", "0.13.0", "2.3.0"]
READERS = ["0.13.0", "2.3.0"]


def unpack_fixtures(folder: Path) -> None:
    """Put each release's files in `folder`/VERSION."""
    for version in WRITERS:
        shutil.unpack_archive(FIXTURES / f"{version}.zip", folder / version)


def weights_of(model: Path) -> Path | None:
    """The weight file beside a fixture, if it has one."""
    weights = model.with_suffix(".bin")
    return weights if weights.exists() else None


def without_checksum(model: Path) -> bytes:
    """A model file's content, which may be changed and still reach the loader's other checks."""
    message = ModuleMessage.FromString(model.read_bytes())
    kept = [entry for entry in message.attributes if entry.key != CHECKSUM]
    message.ClearField("attributes")
    message.attributes.extend(kept)
    return bytes(message.SerializeToString())


def predict(model: Any, shapes: str) -> Any:
    """Our output for the input that `RealBigDL.input` makes of `shapes`, as `RealBigDL.predict` runs it."""
    inputs = []
    for text in shapes.split(","):
        shape = [int(size) for size in text.lstrip("=").split("x")]
        ramp = (np.arange(np.prod(shape)).reshape(shape) % 17 + 1) / 16
        inputs.append(np.array(shape) if text.startswith("=") else ramp)
    model.evaluate()
    bl.manual_seed(1, stream="bigdl")
    return model.forward(inputs if len(inputs) > 1 else inputs[0])


def assert_same_output(ours: Any, recorded: Any) -> None:
    """Compare our array or table with BigDL's JSON, to within the rounding of our type."""
    if isinstance(recorded, list):
        for mine, theirs in zip(ours, recorded, strict=True):
            assert_same_output(mine, theirs)
        return
    np.testing.assert_equal(list(ours.shape), recorded["shape"])
    tolerance = 1e-5 if ours.dtype == np.float32 else 1e-12
    np.testing.assert_allclose(ours.ravel(), recorded["values"], rtol=tolerance, atol=tolerance)


def run_bigdl(command: str, version: str, folder: Path, *arguments: str) -> None:
    done = subprocess.run([command, version, *arguments], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"BigDL {version} failed:\n{done.stdout}{done.stderr}")


def run_java(command: str, version: str, folder: Path, *arguments: str) -> None:
    """Build ModelFiles.java in `folder` and run it."""
    sources = [str(TOOLS / name) for name in ("RealBigDL.java", "ModelFiles.java")]
    run_bigdl(command, version, folder, "javac", "-proc:none", "-d", ".", *sources)
    run_bigdl(command, version, folder, "java", "ModelFiles", *arguments)


def record(command: str, version: str, folder: Path) -> None:
    """Add the fixtures that one release's lack. Those that are there stay as they are."""
    (folder / "out").mkdir()
    run_java(command, version, folder, "write", "out")
    with zipfile.ZipFile(FIXTURES / f"{version}.zip", "a", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted((folder / "out").glob("[!.]*")):
            if path.name not in archive.namelist():
                archive.write(path, path.name)


def with_substitutes() -> Iterator[tuple[Any, str]]:
    """Models that BigDL would compute in another way but for substitutes, with their inputs' shapes."""
    for shape in "4", "2x4", "2x3x4", "2x3x4x5":
        yield nn.SoftMax(), shape
        yield nn.SoftMax(-1, dtype="float64"), shape
    yield nn.Sequential().add(nn.Transpose([(2, 3)])).add(nn.SoftMax(-1)), "2x3x4"
    yield nn.TimeDistributed(nn.SoftMax(-1)), "2x3x4x5"
    yield nn.Recurrent().add(nn.RnnCell(4, 3, nn.SoftMax(-1))), "2x3x4"
    x, shared = nn.Input(), nn.SoftMax(-1)
    yield nn.Model(x, shared(nn.Exp()(shared(x)))), "2x3x4"
    for shape in "1x2x3", "4x2x3":
        for sizes in [6], [3, 2], [-1], [-1, 2]:
            yield nn.View(sizes, num_input_dims=2), shape
    yield nn.View([3], num_input_dims=1), "4x2x3"
    yield nn.View([-1, 2]), "4x2x3"
    yield nn.Sum(-2, 2), "4x2x3"
    yield nn.Mean(-2, 2, squeeze=False), "4x2x3"
    for across_heads in False, True:
        yield nn.Attention(4, 2, 1.0, across_heads=across_heads), "2x3x4,2x5x4,2x2x3x5"


def _own_models() -> Iterator[tuple[str, Any, str]]:
    """What no file of BigDL's holds: our extra attributes, repeated names, default types beside doubles."""
    model = nn.Sequential().add(nn.Linear(3, 4, dtype="float64").freeze()).add(nn.Identity())
    yield "own-double", model.add(nn.BatchNormalization(4, dtype="float64").set_scale_w(2)), "2x3"
    a, b, shared = nn.Input(), nn.Input(), nn.Linear(3, 2)
    ends = [nn.Tanh().set_name("层")(shared(a)), nn.Exp().set_name("层")(shared(b))]
    yield "own-graph", nn.Model([b, a], nn.JoinTable(1, 2)(ends)), "2x3,4x3"
    deep: Any = nn.Scale([1, 3])
    for _ in range(MAX_DEPTH - 1):
        deep = nn.Sequential().add(deep)
    yield "own-deep", deep, "2x3"
    for number, (layer, shapes) in enumerate(with_substitutes()):
        yield f"own-substitute-{number}", layer, shapes


def _fixture_models(folder: Path) -> Iterator[tuple[str, Any, str]]:
    for case in sorted(folder.glob("*.json")):
        source = case.with_suffix(".model")
        yield case.stem, bl.load(source, weights_of(source)), json.loads(case.read_text())["input"]


def check(command: str, version: str, folder: Path) -> None:
    """Save models with and without a weight file, and compare BigDL's output with ours."""
    unpack_fixtures(folder)
    arguments, outputs = [], {}
    for stem, model, shapes in (*_fixture_models(folder / version), *_own_models()):
        for name, weights in ((f"{stem}.whole", None), (f"{stem}.split", f"{stem}.bin")):
            model.saveModel(folder / name, weights and folder / weights)
            arguments += [name, weights or "-", model.dtype.name, shapes]
            outputs[name] = predict(model, shapes)
    run_java(command, version, folder, "run", *arguments)
    for name, ours in outputs.items():
        try:
            assert_same_output(ours, json.loads((folder / f"{name}.out").read_text()))
        except AssertionError as error:
            sys.exit(f"BigDL {version} computes something else from {name}:{error}")
    print(f"BigDL {version} loaded {len(outputs)} of our files and gave our outputs")


Task = Callable[[str, str, Path], None]  # of BIGDL_RUN, a release and a folder


def run_task(usage: str | None, record: Task, writers: Sequence[str], check: Task) -> None:
    """The one that the command line names, for each release in a folder of its own."""
    parser = argparse.ArgumentParser(description=usage, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("task", choices=["record", "check"])
    parser.add_argument("command", metavar="BIGDL_RUN")
    parser.add_argument("versions", metavar="VERSION", nargs="*")
    args = parser.parse_args()
    command = Path(shutil.which(args.command) or parser.error(f"cannot run {args.command}")).absolute()
    task, versions = (record, writers) if args.task == "record" else (check, READERS)
    for version in args.versions or versions:
        with tempfile.TemporaryDirectory() as folder:
            task(str(command), version, Path(folder))


if __name__ == "__main__":
    warnings.filterwarnings("ignore", ".* is saved as shared")
    run_task(__doc__, record, WRITERS, check)
