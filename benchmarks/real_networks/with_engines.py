"""ONNX Runtime, OpenVINO or ncnn on the real networks: float32, fixed shapes, and buffers bound once."""

import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.data import features
from benchmarks.harness import Step, serve

THREADS = len(os.sched_getaffinity(0))


def onnxruntime_step(model: str, x: Any, threads: int) -> Step:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    (y,), binding = session.run(None, {"x": x}), session.io_binding()
    binding.bind_cpu_input("x", x)
    binding.bind_ortvalue_output("y", onnxruntime.OrtValue.ortvalue_from_numpy(y))
    return lambda: session.run_with_iobinding(binding) or [y]


def with_onnxruntime(stem: Path, x: Any) -> Step:
    return onnxruntime_step(f"{stem}-{len(x)}.onnx", x, THREADS)


def with_openvino(stem: Path, x: Any) -> Step:
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # or importing it reports home
    import openvino

    settings = {
        "INFERENCE_PRECISION_HINT": "f32",
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": THREADS,
    }
    request = openvino.Core().compile_model(f"{stem}-{len(x)}.onnx", "CPU", settings).create_infer_request()
    return lambda: [request.infer([x], share_inputs=True, share_outputs=True)[0]]


def with_ncnn(stem: Path, x: Any) -> Step:
    import ncnn

    net = ncnn.Net()
    net.opt.num_threads = THREADS
    for lossy in "fp16_packed", "fp16_storage", "fp16_arithmetic", "bf16_storage", "vulkan_compute":
        setattr(net.opt, f"use_{lossy}", False)
    net.load_param(f"{stem}.param")
    net.load_model(f"{stem}.bin")
    samples = [ncnn.Mat(sample).clone() for sample in x]

    def scores(sample: Any) -> Any:
        with net.create_extractor() as extractor:
            extractor.input("in0", sample)
            y = np.array(extractor.extract("out0")[1])
        y -= y.max()
        return y - np.log(np.exp(y).sum())

    return lambda: [list(map(scores, samples))]


ENGINES: dict[str, Callable[[Path, Any], Step]] = {
    "onnxruntime": with_onnxruntime,
    "openvino": with_openvino,
    "ncnn": with_ncnn,
}


def prepare(folder: str, engine: str, work: str, network: str, rows: str) -> Step:
    return ENGINES[engine](Path(folder, network), features(network, rows))


if __name__ == "__main__":
    serve(partial(prepare, *sys.argv[1:]))
