"""One class's step, in our terms and in PyTorch's."""

import importlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import bigdl_lite as bl
from benchmarks.harness import Step
from bigdl_lite import nn

Shape = tuple[int, ...]


class Row(NamedTuple):
    """Each side makes a step that returns its results, which must agree."""

    name: str
    size: str
    ours: Callable[[], Step]
    theirs: Callable[[], Step]


def drawn(shape: Shape, seed: int = 0) -> NDArray[np.float32]:
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _like(outputs: Any) -> list[NDArray[np.float32]]:
    return [drawn(tuple(output.shape), seed=99) for output in _listed(outputs)]


def layer(
    name: str,
    make: Callable[[], nn.Module],
    formula: Callable[..., Any],
    *inputs: Shape | Callable[[], NDArray[Any]],
    compared: bool = True,
) -> Row:
    """`formula` takes the package torch, the inputs, and then our layer's starting weights.

    An input that is made by a function has no gradient. A layer that draws random numbers isn't `compared`.
    """

    def arrays() -> list[NDArray[Any]]:
        return [each() if callable(each) else drawn(each, seed) for seed, each in enumerate(inputs)]

    def seeded() -> nn.Module:
        bl.manual_seed(1)
        return make()

    def results(outputs: Any, gradients: Sequence[Any]) -> list[Any]:
        if not compared:
            return []
        return _listed(outputs) if callable(inputs[0]) else [*_listed(outputs), gradients[0]]

    def ours() -> Step:
        module, tensors = seeded(), [bl.Tensor(array, dtype=np.float32) for array in arrays()]
        x = tensors if len(tensors) > 1 else tensors[0]
        output = module.forward(x)
        gradients = list(map(bl.Tensor, _like(output)))
        gradient = gradients if isinstance(output, list) else gradients[0]
        return lambda: results(module.forward(x), _listed(module.backward(x, gradient)))

    def theirs() -> Step:
        torch = importlib.import_module("torch")
        given = [
            torch.tensor(x, requires_grad=not callable(each))
            for x, each in zip(arrays(), inputs, strict=True)
        ]
        given += [torch.tensor(weight, requires_grad=True) for weight in seeded().get_weights()]
        leaves = [each for each in given if each.requires_grad]
        gradients = list(map(torch.tensor, _like(formula(torch, *given))))

        def step() -> list[Any]:
            outputs = _listed(formula(torch, *given))
            return results(
                [each.detach() for each in outputs], torch.autograd.grad(outputs, leaves, gradients)
            )

        return step

    size = ", ".join("x".join(map(str, each)) for each in inputs if not callable(each))
    return Row(name, size, ours, theirs)
