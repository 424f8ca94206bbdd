"""Update rules: one step on the parameters of a small convolutional network."""

import importlib
from collections.abc import Callable
from typing import Any

import numpy as np

import bigdl_lite as bl
from benchmarks.harness import Step
from bigdl_lite import nn, optim

from .row import Row, drawn

_SIZE = "1.4M weights in 12 tensors"


def _network() -> nn.Module:
    bl.manual_seed(1)
    model = nn.Sequential()
    for inputs, outputs in (3, 32), (32, 64), (64, 128), (128, 256):
        model.add(nn.SpatialConvolution(inputs, outputs, 3, 3))
    return model.add(nn.Linear(4096, 256)).add(nn.Linear(256, 10))


def _torch_parameters(torch: Any) -> list[Any]:
    return [torch.tensor(weight, requires_grad=True) for weight in _network().get_weights()]


def rule(name: str, make: Callable[[], optim.OptimMethod], counterpart: str, **arguments: Any) -> Row:
    """PyTorch's is fused, if it has that."""

    def ours() -> Step:
        model, method = _network(), make()
        weights, gradients = model.parameter_tensors()
        for gradient in gradients:
            gradient.copy(drawn(gradient.shape))

        def step() -> list[Any]:
            method.step(model)
            return list(weights)

        return step

    def theirs() -> Step:
        torch = importlib.import_module("torch")
        weights = _torch_parameters(torch)
        for weight in weights:
            weight.grad = torch.tensor(drawn(weight.shape))
        method = getattr(torch.optim, counterpart)(weights, **arguments)
        results = [w.detach() for w in weights]
        return lambda: method.step() or results

    return Row(name, _SIZE, ours, theirs)


def lbfgs(iterations: int = 10) -> Row:
    """From the same start each time, on sum(c * w ** 2) / 2, which costs little beside the rule."""

    def curvatures(weights: list[Any]) -> list[Any]:
        return [np.exp(drawn(tuple(weight.shape)) / 2) for weight in weights]

    def ours() -> Step:
        model = _network()
        weights, gradients = model.parameter_tensors()
        starts, scales = [each.clone() for each in weights], list(map(bl.Tensor, curvatures(weights)))

        def feval() -> float:
            return sum(g.cmul(c, w).dot(w) for w, g, c in zip(weights, gradients, scales, strict=True)) / 2

        def step() -> list[Any]:
            for weight, start in zip(weights, starts, strict=True):
                weight.copy(start)
            optim.LBFGS(iterations, tolfun=0.0, tolx=0.0).step(model, feval)
            return list(weights)

        return step

    def theirs() -> Step:
        torch = importlib.import_module("torch")
        weights = [each.detach() for each in _torch_parameters(torch)]
        starts, scales = [each.clone() for each in weights], list(map(torch.tensor, curvatures(weights)))

        def feval() -> Any:
            for weight, scale in zip(weights, scales, strict=True):
                weight.grad = torch.mul(scale, weight, out=weight.grad)
            return sum(weight.grad.ravel() @ weight.ravel() for weight in weights) / 2

        def step() -> list[Any]:
            for weight, start in zip(weights, starts, strict=True):
                weight.copy_(start)
            torch.optim.LBFGS(weights, max_iter=iterations, tolerance_grad=0, tolerance_change=0).step(feval)
            return weights

        return step

    return Row("LBFGS", f"{_SIZE}, {iterations} iterations", ours, theirs)


ROWS = [
    rule("SGD", optim.SGD, "SGD", fused=True),
    rule("SGD:momentum", lambda: optim.SGD(momentum=0.9, dampening=0.0), "SGD", momentum=0.9, fused=True),
    rule("Adagrad", optim.Adagrad, "Adagrad", lr=1e-3, fused=True),
    rule("Adam", optim.Adam, "Adam", fused=True),
    rule("ParallelAdam", optim.ParallelAdam, "Adam", fused=True),
    rule("Adamax", optim.Adamax, "Adamax"),
    rule("RMSprop", optim.RMSprop, "RMSprop"),
    rule("Adadelta", optim.Adadelta, "Adadelta", eps=1e-10),
    lbfgs(),
]
