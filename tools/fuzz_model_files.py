"""Load damaged copies of our own model files under a memory cap. Anything but a model or a ValueError fails.

python tools/fuzz_model_files.py [--cases N] [--seed S] [--keep FOLDER]
"""

import argparse
import faulthandler
import hashlib
import random
import resource
import shutil
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import keras_files
from model_files import FIXTURES, unpack_fixtures, weights_of, without_checksum

import bigdl_lite as bl
from bigdl_lite.formats._bigdl.catalog import ENTRIES
from bigdl_lite.formats._bigdl.report import report
from bigdl_lite.formats._bigdl.schema import SCALA_ROOT, Message, ModuleMessage

SPARE_MEMORY = 256 << 20
SECONDS_PER_CASE = 20
INTEGERS = [-(2**31), -2, -1, 0, 1, 2, 3, 9, 10, 13, 14, 15, 16, 1000, 2**16, 2**30, 2**31 - 1]
REALS = [0.0, -1.0, 1.0, 1e30, float("nan"), float("inf")]
TEXTS = ["", "a", "left", "\x1b[2J", "Double", *(f"{SCALA_ROOT}nn.{kind}" for kind in [*ENTRIES, "Graph"])]


def damage_bytes(data: bytes, rng: random.Random) -> bytes:
    """Overwrite, cut, drop or repeat some bytes."""
    start = rng.randrange(len(data))
    stop = start + rng.choice([1, 1, 1, 4, 30])
    middle = rng.choice([rng.randbytes(stop - start), b"\xff" * (stop - start), b"", data[start:stop] * 2])
    return data[:start] if rng.random() < 0.1 else data[:start] + middle + data[stop:]


def damage_weights(data: bytes, rng: random.Random) -> bytes:
    """Half the time under a fresh checksum, so that the checks behind it are reached."""
    if rng.random() < 0.5:
        return damage_bytes(data, rng)
    body = damage_bytes(data[:-20], rng)
    return body + data[-20:-16] + hashlib.md5(body, usedforsecurity=False).digest()


def _fields(message: Message) -> Iterator[tuple[Message, str]]:
    for field, value in message.ListFields():
        yield message, field.name
        if field.message_type:
            for item in [value] if hasattr(value, "ListFields") else value:
                yield from _fields(item)


def _like(value: object, rng: random.Random) -> object:
    choices: dict[type, list[object]] = {int: [*INTEGERS], float: [*REALS], str: [*TEXTS], bool: [not value]}
    return rng.choice(choices.get(type(value), [b""]))


def damage_fields(data: bytes, rng: random.Random) -> bytes:
    """Change or drop one field of one module, leaving a well-formed message."""
    module = ModuleMessage.FromString(data)
    if module.children and rng.random() < 0.85:
        index = rng.randrange(len(module.children))
        module.children[index] = damage_fields(module.children[index], rng)
    elif fields := list(_fields(module)):
        owner, name = rng.choice(fields)
        value = getattr(owner, name)
        if rng.random() < 0.15 or hasattr(value, "ListFields"):
            owner.ClearField(name)
        elif isinstance(value, int | float | str | bytes):
            setattr(owner, name, _like(value, rng))
        elif hasattr(value[0], "ListFields") or rng.random() < 0.3:
            value.append(value.pop(0) if rng.random() < 0.5 and isinstance(value[0], bytes) else value[0])
        else:
            value[rng.randrange(len(value))] = _like(value[0], rng)
    return bytes(module.SerializeToString())


def make_seeds(folder: Path) -> list[Path]:
    """BigDL's files, and the same models as we write them."""
    unpack_fixtures(folder)
    for case in sorted(folder.glob("0.13.0/*.json")):
        source = case.with_suffix(".model")
        ours = source.with_stem(f"ours-{case.stem}")
        bl.load(source, weights_of(source)).saveModel(ours, weights_of(source) and ours.with_suffix(".bin"))
        ours.write_bytes(without_checksum(ours))
    shutil.unpack_archive(FIXTURES / "examples-0.13.0.zip", folder / "examples")
    keras_files.unpack("2.3.0", folder / "keras")
    shutil.copy(FIXTURES / "keras-marks.model", folder / "keras")
    return sorted(folder.glob("*/*.model"))


def write_case(seed: Path, path: Path, rng: random.Random) -> None:
    """A damaged copy of a model and its weight file."""
    model, weights = seed.read_bytes(), weights_of(seed)
    path.with_suffix(".bin").unlink(missing_ok=True)
    harms_weights = weights is not None and rng.random() < 0.2
    if weights:
        data = weights.read_bytes()
        path.with_suffix(".bin").write_bytes(damage_weights(data, rng) if harms_weights else data)
    if not harms_weights:
        for damage in rng.choice([[damage_bytes], [damage_fields], [damage_fields] * 3]):
            model = damage(model, rng)
    path.write_bytes(model)


def is_accepted(read: Callable[[Path, Path | None], object], path: Path) -> bool:
    """False for a ValueError that names the file."""
    try:
        read(path, weights_of(path))
    except ValueError as error:
        if path.stem not in str(error):
            raise
        return False
    return True


def main() -> None:
    """Run the cases, and stop at the first that fails."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--cases", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="a folder for the files of a failing case")
    args = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    with tempfile.TemporaryDirectory() as name:
        seeds, path = make_seeds(Path(name)), Path(name, "damaged.model")
        in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (in_use + SPARE_MEMORY,) * 2)
        loaded = 0
        for case in range(args.cases):
            rng = random.Random(f"{args.seed}/{case}")
            write_case(rng.choice(seeds), path, rng)
            faulthandler.dump_traceback_later(SECONDS_PER_CASE, exit=True)
            try:
                is_accepted(lambda *files: list(report(*files)), path)
                loaded += is_accepted(bl.load, path)
            except Exception:
                print(f"case {case} of seed {args.seed} failed", file=sys.stderr)
                for file in Path(name).glob("damaged.*") if args.keep else ():
                    shutil.copy(file, args.keep)
                raise
        faulthandler.cancel_dump_traceback_later()
    print(f"{args.cases} cases: {loaded} loaded, {args.cases - loaded} refused")


if __name__ == "__main__":
    main()
