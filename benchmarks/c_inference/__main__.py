"""python -m benchmarks.c_inference"""

import os
import shlex
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from lenet import build_model

import bigdl_lite as bl
from benchmarks import models
from benchmarks.data import features
from benchmarks.harness import command_of, contenders, digest, python_contender, race
from benchmarks.results import ROOT, figure, report

BATCHES = (1, 128)
STARTS = 41


def write_models(ours: Path, theirs: Path) -> None:
    model, example = build_model(10), np.zeros((1, 1, 28, 28))
    bl.export(model, example, ours)
    bl.export_onnx(model, example, theirs, input_names="x", output_names="y")


def build_program(program: Path) -> None:
    subprocess.run(["make", "-s", "-f", "csrc/library.mk", "lib"], cwd=ROOT, check=True)
    sources = ["benchmarks/c_inference/from_c.c", "build/c/libbigdl_lite.a"]
    flags = ["-O2", "-Iinclude", "-static", "-s", "-Wl,--gc-sections", "-pthread", "-lm"]
    flags += ["-fopenmp"] if bl.build_info()["openmp"] else []
    compiler = shlex.split(os.environ.get("CC", "cc"))
    subprocess.run([*compiler, *sources, *flags, "-o", str(program)], cwd=ROOT, check=True)


def milliseconds_to_finish(command: list[str]) -> float:
    started = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return (time.perf_counter() - started) * 1e3


def beside_python(program: Path, plan: Path, pixels: Path) -> list[str]:
    x = features("ResNet-50", 1)
    bl.compile(models.build("ResNet-50"), x).save(plan)
    x.tofile(pixels)
    commands = {
        "C": [str(program), str(plan), str(pixels)],
        "Python": python_contender("network", "compiled"),
    }
    with contenders(commands) as field:
        scores = field["C"].ask(f"prepare 1 {bl.get_num_threads()}")
        np.testing.assert_allclose(
            digest([scores]), field["Python"].ask("prepare predict ResNet-50 1"), rtol=1e-5
        )
        times = np.median([[each.ask("time") for each in field.values()] for _ in range(15)], axis=0)
    return ["ResNet-50, 1 image", *map(figure, times / 1e3)]


def main() -> None:
    bl.manual_seed(1)
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        program, ours, theirs, pixels = (
            Path(folder, name) for name in ("lenet", "m.bdl", "m.onnx", "pixels")
        )
        build_program(program)
        write_models(ours, theirs)
        bl.Tensor(max(BATCHES), 1, 28, 28).rand().numpy().tofile(pixels)
        commands = {
            "ours": [str(program), str(ours), str(pixels)],
            "theirs": command_of("c_inference.with_onnxruntime", str(theirs), str(pixels)),
        }
        with contenders(commands) as field:
            for batch in BATCHES:
                for threads in sorted({1, bl.get_num_threads()}):
                    times = race(field, f"{batch} {threads}", tolerance=1e-5, rounds=9)
                    label = f"batch {batch}, {threads} thread{'s' * (threads > 1)} (µs)"
                    rows.append([label, *map(figure, [*times.values(), times["theirs"] / times["ours"]])])
        start = statistics.median(milliseconds_to_finish([*commands["ours"], "once"]) for _ in range(STARTS))
        rows.append(["process start to first prediction and exit (ms)", figure(start), "", ""])
        rows.append(["stripped static program (MB)", figure(program.stat().st_size / 1e6), "", ""])
        compared = beside_python(program, ours, pixels)
    report("a compiled model, ms", ["from C", "from Python"], [compared])
    report("LeNet from C", ["bigdl_lite", "ONNX Runtime (from Python)", "speed-up"], rows)


if __name__ == "__main__":
    main()
