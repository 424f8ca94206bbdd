"""Runs every benchmark in turn, and leaves their tables in build/bench/performance.csv."""

import subprocess
import sys
from pathlib import Path

import bigdl_lite as bl

RUNS = [
    "real_networks",
    "plans",
    "operations",
    "sweep",
    "overheads",
    "neighbours",
    "networks",
    "c_inference",
    "spark",
    "pipelines",
]
AGAIN_ON_AVX2 = ["avx2 real_networks", "avx2 operations --dtypes float32", "avx2 sweep", "avx2 networks"]

can_hold = bl.build_info()["isa"] == "avx512" and "cpuid_fault" in Path("/proc/cpuinfo").read_text()
for run in RUNS + AGAIN_ON_AVX2 * can_hold:
    print(f"## {run}\n", flush=True)
    subprocess.run([sys.executable, "-m", *f"benchmarks.{run}".split()], check=True)
