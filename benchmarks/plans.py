"""What compiling costs, in time, in memory and in rounding error."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

import bigdl_lite as bl
from benchmarks import models
from benchmarks.data import features
from benchmarks.harness import peak_mebibytes
from benchmarks.results import figure, report
from bigdl_lite import nn
from bigdl_lite.nn.containers.plain import chain


def build_plan(way: str) -> None:
    """In a process of its own, it prints the seconds, the weights' MiB, and the peak before and after."""
    model, x = models.build("ResNet-50"), features("ResNet-50", 1)
    weights = sum(each.n_element() for each in model.parameter_tensors()[0]) * 4 / 2**20
    before, started = peak_mebibytes(os.getpid()), time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        if way == "compile":
            bl.compile(model, x)
        else:
            bl.export(model, x, os.path.join(folder, "model.bdl"))
    print(time.perf_counter() - started, weights, before, peak_mebibytes(os.getpid()))


def costs() -> Iterator[list[str]]:
    for way in "compile", "export":
        call = f"from benchmarks.plans import build_plan; build_plan({way!r})"
        seconds, weights, before, after = map(
            float, subprocess.check_output([sys.executable, "-c", call]).split()
        )
        yield [way, *map(figure, [seconds, weights, after, after - before, (after - before) / weights])]


def error(result: NDArray[Any], exact: NDArray[Any]) -> str:
    """The largest, in millionths of the largest result."""
    return f"{np.abs(result - exact).max() / np.abs(exact).max() * 1e6:.2f}"


def layer_errors() -> Iterator[list[str]]:
    def convolution(kernel: int, dtype: str) -> nn.Module:
        return nn.SpatialConvolution(256, 256, kernel, kernel, 1, 1, kernel // 2, kernel // 2, dtype=dtype)

    def normalized(dtype: str) -> nn.Module:
        normalization = nn.SpatialBatchNormalization(256, dtype=dtype)
        normalization.set_running_mean(np.linspace(-1, 1, 256, dtype="f")).set_running_std(
            np.linspace(0.1, 2, 256, dtype="f")
        )
        return chain(convolution(1, dtype), normalization)

    cases: list[tuple[str, Callable[[str], nn.Module]]] = [
        ("3x3 convolution", lambda dtype: convolution(3, dtype)),
        ("5x5 convolution", lambda dtype: convolution(5, dtype)),
        ("1x1 convolution and batch norm", normalized),
    ]
    x, grad_y = np.random.default_rng(0).standard_normal((2, 4, 256, 28, 28), np.float32)
    for label, make in cases:
        narrow, wide = make("float32").evaluate(), make("float64").evaluate()
        wide.set_weights(narrow.get_weights())
        exact = wide.forward(x)
        outputs = [error(y, exact) for y in (narrow.forward(x), bl.compile(narrow, x).predict(x))]
        gradients = [
            (each.backward(x, grad_y), each.parameter_tensors()[1][0].numpy()) for each in (narrow, wide)
        ]
        yield [label, *outputs, *map(error, *gradients)]


def network_errors() -> Iterator[list[str]]:
    for name in "ResNet-50", "VGG-16", "Inception", "MobileNet":
        model, x = models.build(name), features(name, 4)
        yield [name, error(bl.compile(model, x).predict(x), model.predict(x))]


def main() -> None:
    bl.manual_seed(1)
    columns = ["seconds", "weights, MiB", "the process's peak, MiB", "growth, MiB", "growth over weights"]
    report("compiling ResNet-50", columns, costs())
    columns = ["forward", "compiled", "input's gradient", "weight's gradient"]
    report("error of a layer, millionths", columns, layer_errors())
    report("error of a network, millionths", ["compiled"], network_errors())


if __name__ == "__main__":
    main()
