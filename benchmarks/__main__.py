"""Runs every benchmark in turn, and leaves their tables in build/bench/performance.csv."""

import subprocess

import bigdl_lite as bl
from benchmarks.harness import command_of
from benchmarks.results import CPU_INFO

RUNS = [
    "real_networks",
    "plans",
    "operations",
    "sweep",
    "functional",
    "derived",
    "overheads",
    "neighbours",
    "products",
    "small_networks",
    "c_inference",
    "spark",
    "pipelines",
]
AGAIN_ON_AVX2 = ["real_networks", "operations --dtypes float32", "sweep", "products", "small_networks"]


def main() -> None:
    runs = list(RUNS)
    if bl.build_info()["isa"] == "avx512" and "cpuid_fault" in CPU_INFO.read_text():
        runs += [f"avx2 {run}" for run in AGAIN_ON_AVX2]
    for run in runs:
        print(f"## {run}\n", flush=True)
        subprocess.run(command_of(*run.split()), check=True)


if __name__ == "__main__":
    main()
