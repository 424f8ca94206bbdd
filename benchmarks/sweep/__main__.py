"""python -m benchmarks.sweep [CLASS ...]"""

import statistics
import sys

from benchmarks.harness import command_of, contenders, race
from benchmarks.results import figure, report
from benchmarks.sweep import rows

RATIO = "our time / PyTorch's"


def main(classes: list[str]) -> None:
    chosen = [row for name, row in sorted(rows().items()) if not classes or name.split(":")[0] in classes]
    if not chosen:
        sys.exit(f"no such class in the sweep, which has: {', '.join(sorted(rows()))}")
    ratios, table = [], []
    with contenders({side: command_of("sweep.side", side) for side in ("ours", "theirs")}) as field:
        for row in chosen:
            ours, theirs = race(field, row.name, tolerance=1e-3).values()
            ratios.append(ours / theirs)
            table.append([row.name, row.size, figure(ours), figure(theirs), f"{ours / theirs:.2f}"])
    report("each class, µs", ["size", "bigdl_lite", "PyTorch", RATIO], table)
    mean = statistics.geometric_mean(ratios)
    report("all classes", [RATIO, "speed-up"], [["geometric mean", f"{mean:.2f}", f"{1 / mean:.1f}"]])


if __name__ == "__main__":
    main(sys.argv[1:])
