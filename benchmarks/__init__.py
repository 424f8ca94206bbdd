"""Speed beside peers. `python -m benchmarks` runs everything; each module also runs alone."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "examples"))  # for their LeNet and IDX reader
