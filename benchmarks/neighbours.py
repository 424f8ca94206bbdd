"""Our threads beside other pools and other processes. The times are means, since stalls must count."""

import importlib
import importlib.util
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator

from benchmarks.harness import Step
from benchmarks.results import figure, report

SECONDS, SETTLE_SECONDS, PROCESSES = 1.0, 0.3, 4


def mean_microseconds(*steps: Step) -> float:
    time.sleep(SETTLE_SECONDS)  # lets every pool stop spinning
    started, turns = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - started) < SECONDS:
        for step in steps:
            step()
        turns += 1
    return elapsed / turns * 1e6


def our_step(side: int) -> Step:
    import bigdl_lite as bl

    x, out = bl.Tensor(side, side).rand(), bl.Tensor(side, side)
    return lambda: out.pow(x, 1.75)


def their_step(library: str) -> Step:
    module = importlib.import_module(library)
    a, b = module.ones((128, 400), dtype=module.float32), module.ones((400, 20), dtype=module.float32)
    return lambda: a @ b


def alternate(library: str, first: str, side: int) -> None:
    importlib.import_module(first)
    ours, theirs = our_step(side), their_step(library)
    print(mean_microseconds(ours), mean_microseconds(theirs), mean_microseconds(ours, theirs))


def crowd(threads: int, side: int, start: float) -> None:
    import bigdl_lite as bl

    bl.set_num_threads(threads)
    steps = our_step(side), their_step("numpy")
    time.sleep(max(0, start - time.time()))
    print(mean_microseconds(steps[0]), mean_microseconds(*steps))


def spawn(call: str) -> "subprocess.Popen[bytes]":
    code = f"from benchmarks import neighbours; neighbours.{call}"
    return subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE)


def numbers(process: "subprocess.Popen[bytes]") -> list[float]:
    return [float(word) for word in process.communicate()[0].split()]


def alternations() -> Iterator[list[str]]:
    pairs = [("numpy", "numpy")]
    if importlib.util.find_spec("torch"):
        pairs += [("torch", "torch"), ("torch", "bigdl_lite")]
    for library, first in pairs:
        for side in (256, 1024):
            ours, theirs, both = numbers(spawn(f"alternate({library!r}, {first!r}, {side})"))
            times = map(figure, (ours, theirs, both))
            yield [
                f"{side}x{side}, beside {library}, {first} imported first",
                *times,
                f"{both / (ours + theirs):.2f}",
            ]


def slowest_in_crowd(threads: int, side: int) -> list[float]:
    start = time.time() + 1.5
    running = [spawn(f"crowd({threads}, {side}, {start})") for _ in range(PROCESSES)]
    return [max(times) for times in zip(*map(numbers, running), strict=True)]


def crowds() -> Iterator[list[str]]:
    """Several rounds, since OpenBLAS's own pools stall each other by chance."""
    for side in (256, 1024):
        rounds = [[slowest_in_crowd(threads, side) for threads in (1, 0)] for _ in range(3)]
        for index, loop in enumerate(("pow", "pow and NumPy's @")):
            serial, automatic = (statistics.median(pair[which][index] for pair in rounds) for which in (0, 1))
            yield [f"{loop}, {side}x{side}", figure(serial), figure(automatic), f"{automatic / serial:.2f}"]


def main() -> None:
    columns = ["ours", "theirs", "alternating", "over their sum"]
    report("pow alternating with a 128x400x20 product, µs", columns, alternations())
    columns = ["one thread each", "default threads", "ratio"]
    report(f"the slowest of {PROCESSES} processes, µs", columns, crowds())


if __name__ == "__main__":
    main()
