"""NumPy's OpenBLAS on the matrix products."""

import numpy as np

from benchmarks.cases import factors
from benchmarks.harness import Step, serve


def prepare(case: str, sizes: str, transposed: str) -> Step:
    a, b = factors(sizes, transposed)
    out = np.empty((len(a), b.shape[1]), np.float32)
    return lambda: [np.matmul(a, b, out)]


if __name__ == "__main__":
    serve(prepare)
