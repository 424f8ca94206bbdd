"""ONNX Runtime on one model file, with its input and output bound once: the least that Python can add."""

import json
import sys
from functools import partial

import numpy as np
import onnxruntime

from benchmarks.harness import microseconds


def main(model: str, pixels: str) -> None:
    for line in sys.stdin:
        command, *numbers = line.split()
        if command == "prepare":
            rows, threads = map(int, numbers)
            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads = threads
            session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
            x = np.fromfile(pixels, np.float32).reshape(-1, 1, 28, 28)[:rows]
            (y,) = session.run(None, {"x": x})
            binding = session.io_binding()
            binding.bind_cpu_input("x", x)
            binding.bind_ortvalue_output("y", onnxruntime.OrtValue.ortvalue_from_numpy(y))
            step = partial(session.run_with_iobinding, binding)
            print(json.dumps(y.ravel().tolist()), flush=True)
        else:
            print(microseconds(step), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
