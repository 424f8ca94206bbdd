"""python -m benchmarks.real_networks"""

import argparse
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

import bigdl_lite as bl
from benchmarks.contenders.peak import OPERATIONS
from benchmarks.data import SAMPLES
from benchmarks.harness import command_of, contenders, peak_mebibytes, python_contender, race
from benchmarks.real_networks.cases import PREDICTIONS, STEPS
from benchmarks.results import figure, report

FOLDER = Path("build/bench/real_networks")
ENGINES = {"ONNX Runtime": "onnxruntime", "OpenVINO": "openvino", "ncnn": "ncnn"}
OURS = {"predict": ["compiled", "predict"], "step": ["Optimizer", "by hand"]}
TORCH, LAST, PEAK = "PyTorch", "PyTorch, channels last", "peak"


class Result(NamedTuple):
    label: str
    times: dict[str, float]
    mebibytes: dict[str, float]
    share_of_peak: float

    def speedup(self, way: str) -> float:
        """A compiled model meets the fastest peer, and the other ways PyTorch."""
        peers = [TORCH, *ENGINES] if way == "compiled" else [TORCH]
        return min(self.times[peer] for peer in peers) / self.times[way]


def commands(work: str) -> dict[str, list[str]]:
    found = {way: python_contender("network", way) for way in OURS[work]}
    for name, layout in (TORCH, "contiguous_format"), (LAST, "channels_last"):
        found[name] = command_of("real_networks.with_torch", str(FOLDER), layout)
    if work == "predict":
        for name, engine in ENGINES.items():
            found[name] = command_of("real_networks.with_engines", str(FOLDER), engine)
    vector_bytes = {"avx512": "64", "avx2": "32"}.get(bl.build_info()["isa"], "16")
    return found | {PEAK: python_contender("peak", vector_bytes)}


def measure(work: str, network: str, rows: int, rounds: int) -> Result:
    """In new processes, so that each one's peak memory is this row's."""
    is_step = work == "step"
    if not (FOLDER / (f"{network}.operations" if is_step else f"{network}-{rows}.onnx")).exists():
        translate = command_of("real_networks.translate", str(FOLDER), network)
        subprocess.run(translate if is_step else [*translate, str(rows)], check=True)
    with contenders(commands(work)) as field:
        times = race(field, f"{work} {network} {rows}", tolerance=1e-4, rounds=rounds)
        mebibytes = {name: peak_mebibytes(contender.process.pid) for name, contender in field.items()}
    if times[LAST] < times[TORCH]:
        times[TORCH], mebibytes[TORCH] = times[LAST], mebibytes[LAST]
    operations = rows * int((FOLDER / f"{network}.operations").read_text().split()[is_step])
    share_of_peak = operations / OPERATIONS * times[PEAK] / times[OURS[work][0]]
    return Result(f"{network}, batch {rows}", times, mebibytes, share_of_peak)


def rows_of(results: list[Result], ways: list[str], names: list[str]) -> Iterator[list[str]]:
    for each in results:
        times = [figure(each.times[name] / 1e3) for name in names]
        speedups = [f"{each.speedup(way):.2f}" for way in ways]
        yield [each.label, *times, *speedups, f"{100 * each.share_of_peak:.0f}"]
    means = [f"{geometric_mean(each.speedup(way) for each in results):.2f}" for way in ways]
    yield ["geometric mean", *[""] * len(names), *means, ""]


def report_work(work: str, results: list[Result]) -> None:
    title, ways = "prediction" if work == "predict" else "SGD step", OURS[work]
    names = [*ways, TORCH, *(ENGINES if work == "predict" else ())]
    columns = [*names, *(f"{way}: speed-up" for way in ways), "% of the FMA peak"]
    report(f"{title}, ms", columns, rows_of(results, ways, names))
    memory = [[each.label, *(f"{each.mebibytes[name]:.0f}" for name in names)] for each in results]
    report(f"{title}, peak MiB", names, memory)


def main(arguments: Sequence[str] | None = None) -> None:
    cases: Mapping[str, list[tuple[str, int]]] = {"predict": PREDICTIONS, "step": STEPS}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.real_networks")
    parser.add_argument("--work", nargs="+", choices=cases, default=list(cases))
    parser.add_argument("--networks", nargs="+", choices=SAMPLES, default=list(SAMPLES))
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args(arguments)
    FOLDER.mkdir(parents=True, exist_ok=True)
    for work in options.work:
        if chosen := [case for case in cases[work] if case[0] in options.networks]:
            report_work(work, [measure(work, *case, options.rounds) for case in chosen])


if __name__ == "__main__":
    main()
