"""Speed beside peers. `python -m benchmarks` runs everything, and `python -m benchmarks.NAME` one benchmark.

A benchmark is one file, or one folder with its cases and its peers. harness.py races the contenders, and
results.py keeps the tables. To add one, list it in __main__.py.
"""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "examples"))  # for their LeNet and IDX reader
