"""One side of the rows: "ours" or "theirs"."""

import sys

from benchmarks.harness import serve
from benchmarks.sweep import rows

if __name__ == "__main__":
    by_name = rows()
    serve(lambda name: getattr(by_name[name], sys.argv[1])())
