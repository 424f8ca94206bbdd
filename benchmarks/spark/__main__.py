"""python -m benchmarks.spark [lenet|scaling|projection]"""

import sys

import bigdl_lite as bl
from benchmarks.spark.training import lenet, projection, scaling

if __name__ == "__main__":
    bl.manual_seed(1)
    for part in projection, lenet, scaling:
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
