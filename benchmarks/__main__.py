"""Runs every benchmark in turn, and prints the tables of docs/performance.md."""

import subprocess
import sys

for name in ("operations", "overheads", "neighbours", "networks", "c_inference"):
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
