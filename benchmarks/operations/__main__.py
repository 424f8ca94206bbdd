"""python -m benchmarks.operations"""

import argparse
import importlib.util
import os
import shlex
import subprocess
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from benchmarks.harness import command_of, contenders, python_contender, race
from benchmarks.operations.cases import CASES, SHAPES
from benchmarks.results import figure, report

OURS, LIMIT = "bigdl_lite", "limit"
PYTHON_PEERS = {
    "NumPy": ("scipy", "with_numpy"),
    "PyTorch": ("torch", "with_torch"),
    "JAX": ("jax", "with_jax"),
}
OUTPUT = Path("build/bench")


class Result(NamedTuple):
    case: str
    shape: tuple[int, int]
    times: dict[str, float]

    @property
    def label(self) -> str:
        return f"{self.case}, {self.shape[0]}x{self.shape[1]}"

    def against(self, name: str) -> float:
        return self.times[name] / self.times[OURS]

    @property
    def speedup(self) -> float:
        return min(self.against(name) for name in self.times if name not in (OURS, LIMIT))


def commands() -> dict[str, list[str]]:
    found = {OURS: command_of("operations.ours")}
    for name, (package, module) in PYTHON_PEERS.items():
        if importlib.util.find_spec(package):
            found[name] = command_of(f"operations.{module}")
    if run := shlex.split(os.environ.get("BIGDL_RUN", "")):
        source, classes = Path(__file__).with_name("WithBigDL.java"), str(OUTPUT.resolve())
        subprocess.run([*run, "0.13.0", "javac", "-d", classes, source], check=True)
        found["BigDL"] = ["env", "-C", classes, *run, "0.13.0", "java", "WithBigDL"]
    return found | {LIMIT: python_contender("streaming")}


def summary(results: list[Result]) -> Iterator[list[str]]:
    def row(label: str, chosen: list[Result], ratio: Callable[[Result], float]) -> Iterator[list[str]]:
        if chosen:
            worst = min(chosen, key=ratio)
            mean = geometric_mean(map(ratio, chosen))
            yield [label, figure(mean), figure(ratio(worst)), worst.label]

    tiny, large = [r for r in results if r.shape == SHAPES[0]], [r for r in results if r.shape != SHAPES[0]]
    headline, others = ([r for r in large if CASES[r.case].headline == wanted] for wanted in (True, False))
    streaming = [r for r in results if r.shape == SHAPES[-1] and CASES[r.case].memory_bound]
    yield from row("headline cases, against the fastest peer", headline, lambda r: r.speedup)
    yield from row(
        "headline cases, against BigDL",
        [r for r in headline if "BigDL" in r.times],
        lambda r: r.against("BigDL"),
    )
    yield from row("other cases, against the fastest peer", others, lambda r: r.speedup)
    yield from row("all cases at 16x64, against the fastest peer", tiny, lambda r: r.speedup)
    yield from row(
        "memory-bound cases at 4096x4096, against the limit", streaming, lambda r: r.against(LIMIT)
    )


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.operations")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--rows", nargs="+", type=int, default=[rows for rows, _ in SHAPES])
    parser.add_argument("--dtypes", nargs="+", default=["float32", "float64"])
    options = parser.parse_args(arguments)
    OUTPUT.mkdir(parents=True, exist_ok=True)
    with contenders(commands()) as field:
        for dtype in options.dtypes:
            results, rows = [], []
            for shape in (shape for shape in SHAPES if shape[0] in options.rows):
                for case in options.cases:
                    tolerance = 16 / (shape[0] * shape[1]) ** 0.5 if CASES[case].random else 1e-4
                    result = Result(
                        case, shape, race(field, f"{case} {shape[0]} {shape[1]} {dtype}", tolerance)
                    )
                    times = [figure(result.times.get(name)) for name in field]
                    rows.append([result.label, *times, f"{result.speedup:.2f}"])
                    results.append(result)
            report(f"{dtype} operations, µs", [*field, "speed-up"], rows)
            report(
                f"{dtype} operations, speed-up", ["geometric mean", "worst", "worst case"], summary(results)
            )


if __name__ == "__main__":
    main()
