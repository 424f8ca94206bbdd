"""python -m benchmarks.sweep [NAME ...]"""

import statistics
import sys

from benchmarks.harness import contenders, python_contender, race
from benchmarks.results import figure, report
from benchmarks.sweep import rows

ROWS = {
    name: row
    for name, row in sorted(rows().items())
    if name.split(":")[0] in sys.argv[1:] or not sys.argv[1:]
}
if not ROWS:
    sys.exit(f"no such class in the sweep, which has: {', '.join(sorted(rows()))}")
ratios: dict[str, float] = {}

with contenders({side: python_contender("sweeping", side) for side in ("ours", "theirs")}) as field:

    def cells(name: str) -> list[str]:
        times = race(field, name, tolerance=1e-3)
        ratios[name] = times["ours"] / times["theirs"]
        return [name, ROWS[name].size, figure(times["ours"]), figure(times["theirs"]), f"{ratios[name]:.2f}"]

    report("each class, µs", ["size", "bigdl_lite", "PyTorch", "our time / PyTorch's"], map(cells, ROWS))

mean = statistics.geometric_mean(ratios.values())
columns = ["our time / PyTorch's", "speed-up"]
report("all classes", columns, [["geometric mean", f"{mean:.2f}", f"{1 / mean:.1f}"]])
