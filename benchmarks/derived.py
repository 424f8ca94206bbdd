"""Derived gradients beside PyTorch's autograd, on the same formulas: `python -m benchmarks.derived`."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.harness import Step, command_of, contenders, race, serve
from benchmarks.results import figure, report

Formula = Callable[[Any, Any, Any], Any]  # takes `functional` or `torch`, the input, and a weight or target
SHAPES = (32, 128), (128, 512), (512, 2048)


def swish(F: Any, x: Any, weight: Any) -> Any:
    return x * F.sigmoid(weight * x)


def mish(F: Any, x: Any, weight: Any) -> Any:
    return weight * x * F.tanh(F.log(1 + F.exp(x)))


def rms_norm(F: Any, x: Any, weight: Any) -> Any:
    return x / F.sqrt(F.mean(x * x, axis=1, keepdims=True) + 1e-6) * weight


def layer_norm(F: Any, x: Any, weight: Any) -> Any:
    centred = x - F.mean(x, axis=1, keepdims=True)
    return centred / F.sqrt(F.mean(centred**2, axis=1, keepdims=True) + 1e-5) * weight


def highway(F: Any, x: Any, matrix: Any) -> Any:
    gate = F.sigmoid(F.matmul(x, matrix))
    return gate * F.tanh(x) + (1 - gate) * x


def focal_loss(F: Any, x: Any, target: Any) -> Any:
    logs = F.sum(F.log_softmax(x, axis=1) * target, axis=1)
    return F.mean(-logs * (1 - F.exp(logs)) ** 2)


def log_cosh_loss(F: Any, x: Any, target: Any) -> Any:
    error = x - target
    return F.mean(F.log(F.exp(error) + F.exp(-error)))


LAYERS: dict[str, Formula] = {each.__name__: each for each in (swish, mish, rms_norm, layer_norm, highway)}
LOSSES: dict[str, Formula] = {each.__name__: each for each in (focal_loss, log_cosh_loss)}


def operands(name: str, rows: int, width: int) -> list[NDArray[np.float32]]:
    """The input, the weight or target, and the output's gradient."""
    random = np.random.default_rng(0)
    x, gradient = random.standard_normal((2, rows, width))
    if name in LOSSES:
        other = np.eye(width)[random.integers(width, size=rows)]
    elif name == "highway":
        other = random.standard_normal((width, width)) / width**0.5
    else:
        other = random.uniform(0.5, 1.5, width)
    return [each.astype(np.float32) for each in (x, other, gradient)]


def ours(name: str, rows: str, width: str) -> Step:
    from bigdl_lite import Tensor, functional, nn

    x, other, gradient = map(Tensor, operands(name, int(rows), int(width)))

    class Layer(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.weight, _ = self.declare_parameter("weight", other.shape)
            self.weight.copy(other)

        def update_output(self, x: Any) -> Any:
            return LAYERS[name](functional, x, self.weight)

    class Loss(nn.Criterion):
        def update_output(self, x: Any, target: Any) -> Any:
            return LOSSES[name](functional, x, target)

    if name in LOSSES:
        loss = Loss()
        return lambda: (loss.forward(x, other), loss.backward(x, other))
    layer = Layer()
    return lambda: (layer.forward(x), layer.backward(x, gradient))


def pytorch(name: str, rows: str, width: str) -> Step:
    import torch

    x, other, gradient = map(torch.from_numpy, operands(name, int(rows), int(width)))
    x.requires_grad_()
    other.requires_grad_(name in LAYERS)

    def step() -> Any:
        x.grad = None
        output = (LAYERS | LOSSES)[name](torch, x, other)
        output.backward(gradient if name in LAYERS else None)
        return output.detach(), x.grad

    return step


def main() -> None:
    commands = {name: command_of("derived", name) for name in ("ours", "pytorch")}
    rows = []
    with contenders(commands) as field:
        for name in LAYERS | LOSSES:
            for count, width in SHAPES:
                times = race(field, f"{name} {count} {width}", tolerance=1e-3)
                figures = *times.values(), times["pytorch"] / times["ours"]
                rows.append([f"{name.replace('_', ' ')}, {count} x {width}", *map(figure, figures)])
    report("derived gradients, forward and backward, µs", ["bigdl_lite", "PyTorch", "speed-up"], rows)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        serve({"ours": ours, "pytorch": pytorch}[sys.argv[1]])
    else:
        main()
