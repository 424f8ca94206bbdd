"""python -m benchmarks.sweep [NAME ...]"""

import statistics
import sys

from benchmarks.harness import contenders, figure, print_table, python_contender, race
from benchmarks.sweep import rows

LIMIT = 1.5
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

    header = ["class", "size", "bigdl_lite", "PyTorch", "our time / PyTorch's"]
    print_table("Forward and backward, in microseconds", header, map(cells, ROWS), labels=2)

over = [name for name, ratio in ratios.items() if ratio > LIMIT]
print(f"\n{len(ratios)} rows; geometric mean {statistics.geometric_mean(ratios.values()):.2f}; ", end="")
print(f"worst {max(ratios.values()):.2f}; over {LIMIT}: {', '.join(over) or 'none'}")
