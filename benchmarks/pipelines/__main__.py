"""python -m benchmarks.pipelines"""

import math
import os
import sys
from typing import Any

from benchmarks.results import ROOT, figure, report
from benchmarks.spark.application import result_of

ROWS = 1_000_000
CASES = {
    "a vector of 32, through widths 64, 32, 2": "vector 32 64 32 2",
    "an array of 32 floats, through widths 256, 256, 10": "array 32 256 256 10",
}


def main() -> None:
    script = ROOT / "benchmarks/pipelines/transform_on_spark.py", ROWS, *CASES.values()
    ours: list[Any] = result_of(sys.executable, *script)
    columns = ["bigdl_lite"]
    rows = [[name, figure(ROWS / seconds)] for name, (seconds, _) in zip(CASES, ours, strict=True)]
    if bigdl_run := os.environ.get("BIGDL_RUN"):
        theirs: list[Any] = result_of(bigdl_run, "2.3.0", "python", *script, ours=False)
        columns += ["BigDL 2.3.0", "speed-up"]
        for row, (our_seconds, our_sum), (seconds, total) in zip(rows, ours, theirs, strict=True):
            if not math.isclose(our_sum, total, rel_tol=1e-5):
                sys.exit(f"the predictions differ for {row[0]}: they sum to {our_sum} and {total}")
            row += [figure(ROWS / seconds), f"{seconds / our_seconds:.1f}"]
    report("NNModel.transform, rows a second", columns, rows)


if __name__ == "__main__":
    main()
