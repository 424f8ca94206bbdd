"""The streaming limit of each case, with plain or non-temporal stores, whichever is quicker."""

import ctypes
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import Step, compile_library, microseconds, serve
from benchmarks.operations.cases import CASES

SMALLEST = 1 << 20  # elements; below this, memory is not the limit


def prepare(library: ctypes.CDLL, case: str, height: str, width: str, dtype: str) -> Step | None:
    count, passes = int(height) * int(width), CASES[case].passes
    if count < SMALLEST:
        return None
    size = count * np.dtype(dtype).itemsize
    # As in a module, backward reads forward's inputs again.
    reads, others = max(counts[0] for counts in passes), sum(sum(counts[1:]) for counts in passes)
    memory = [np.full(size + 8192, 0, np.uint8) for _ in range(reads + others)]
    starts = [-(-block.ctypes.data // 4096) * 4096 + 576 * index for index, block in enumerate(memory)]
    targets = iter(starts[reads:])
    buffers = [
        (ctypes.c_void_p * 8)(*starts[: counts[0]], *(next(targets) for _ in range(sum(counts[1:]))))
        for counts in passes
    ]

    def step(past_cache: bool, keep_alive: object = memory) -> list[float]:
        for pointers, counts in zip(buffers, passes, strict=True):
            library.move_bytes(pointers, ctypes.c_int64(size), *counts, past_cache)
        return []

    steps: list[Step] = [partial(step, False), partial(step, True)]
    return min(steps, key=lambda candidate: min(microseconds(candidate) for _ in range(3)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        loaded = ctypes.CDLL(
            compile_library(Path(__file__).with_suffix(".c"), folder, "-march=native", "-fopenmp")
        )
    serve(partial(prepare, loaded))
