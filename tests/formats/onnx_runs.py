"""Exports to ONNX, and holds ONNX Runtime to our numbers."""

import warnings

import numpy as np
import onnx
import onnxruntime
from nn.test_every_layer import flat

import bigdl_lite as bl


def exported(model, example, path, fixed=False, **names):
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        bl.export_onnx(model, example, path, **names)
    assert len(warned) == fixed, [str(each.message) for each in warned]
    onnx.checker.check_model(path, full_check=True)
    return onnx.load(path)


def session(path):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(path, options)


def run(runner, x):
    return runner.run(
        None, {port.name: array for port, array in zip(runner.get_inputs(), flat(x), strict=True)}
    )


def assert_same(path, model, *inputs, tolerance=2e-5):
    runner = session(path)
    for x in inputs:
        for output, wanted in zip(run(runner, x), flat(model.evaluate().forward(x)), strict=True):
            np.testing.assert_allclose(output, wanted, rtol=tolerance, atol=tolerance, strict=True)


def ops_of(file):
    return [node.op_type for node in file.graph.node]
