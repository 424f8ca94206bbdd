"""One side of the sweep's rows: "ours" or "theirs"."""

import sys

from benchmarks.harness import serve
from benchmarks.sweep import rows

ROWS = rows()
serve(lambda name: getattr(ROWS[name], sys.argv[1])())
