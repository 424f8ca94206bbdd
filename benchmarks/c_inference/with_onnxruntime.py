"""ONNX Runtime on one model file. Like from_c.c, it answers `prepare` with its whole output."""

import json
import sys

import numpy as np

from benchmarks.harness import microseconds
from benchmarks.real_networks.with_engines import onnxruntime_step


def main(model: str, pixels: str) -> None:
    for line in sys.stdin:
        command, *numbers = line.split()
        if command == "prepare":
            rows, threads = map(int, numbers)
            x = np.fromfile(pixels, np.float32).reshape(-1, 1, 28, 28)[:rows]
            step = onnxruntime_step(model, x, threads)
            (y,) = step()
            print(json.dumps(y.ravel().tolist()), flush=True)
        else:
            print(microseconds(step), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
