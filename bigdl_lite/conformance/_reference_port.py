"""The NumPy reference as a port."""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import reference
from ._cases import Json, decode
from ._port import Port
from .reference import streams, tensor
from .reference.tensor import Array

_FAMILIES = [
    importlib.import_module(found.name)
    for found in pkgutil.iter_modules(reference.__path__, f"{reference.__name__}.")
]


def _widened(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _widened(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_widened(item) for item in value]
    return value.astype(float) if isinstance(value, np.ndarray) and value.dtype.kind == "f" else value


class ReferencePort(Port):
    """Rounds its inputs and results to the request's type, and computes in float64 between them."""

    def run(self, request: Json) -> Any:
        with np.errstate(all="ignore"):
            return super().run(request)

    def read(self, request: Json) -> Any:
        return _widened(decode(request, self.dtype))

    def seed(self, seed: int) -> None:
        streams.RNG.seed(seed)

    def construct(self, op: str, args: Json, *positional: Any) -> Any:
        # BigDL zeroes the starting gradients that it is given.
        args = {name: value for name, value in args.items() if not name.startswith("init_grad_")}
        given = {name: args.pop(f"init_{name}", None) for name in ("weight", "bias") if "BatchNorm" in op}
        built = next(getattr(family, op) for family in _FAMILIES if hasattr(family, op))(*positional, **args)
        for name, value in given.items():
            if value is not None:
                getattr(built, name).value = value
        return built

    def call_tensor_method(self, op: str, t: Array, operands: list[Any]) -> Any:
        return getattr(tensor, op)(t, *operands)

    def initialize(self, initializer: Any, shape: list[int], variable_format: str) -> Array:
        return np.asarray(initializer.draw(tuple(shape), variable_format))

    def parameters(self, layer: Any) -> list[tuple[Array, Array]]:
        return [(parameter.value, parameter.grad) for parameter in layer.parameters()]

    def step(self, rule: Any, module: Any, evaluate: Callable[[], float] | None = None) -> None:
        """As in BigDL, a rule sees all the weights as one vector."""
        parameters = module.parameters()

        def joined(name: str) -> Array:
            return np.concatenate([getattr(each, name).ravel() for each in parameters])

        def assign(weights: Array) -> None:
            parts = np.split(weights, np.cumsum([each.value.size for each in parameters]))
            for each, part in zip(parameters, parts, strict=False):
                if not each.frozen:
                    each.value = part.reshape(each.value.shape)

        if evaluate is None:
            assign(rule.step(joined("value"), joined("grad")))
            return

        def loss_and_gradient(weights: Array) -> tuple[float, Array]:
            assign(weights)
            return evaluate(), joined("grad")

        assign(rule.minimize(joined("value"), loss_and_gradient))

    def validate(self, method: Any, output: Array, target: Array, batch_size: int) -> float:
        return float(method(output, target, batch_size))

    def draw_fast(self, seed: int, module: Json | None, draws: list[Json]) -> list[Array]:
        args = dict(module["args"]) if module else {}
        shared, own_seed = streams.FastStream(seed), args.pop("seed", 0)
        own = streams.FastStream(own_seed) if own_seed else shared
        layer = self.construct("TruncatedNormal", args)

        def draw(size: int, method: str = "", operands: Sequence[float] = ()) -> Any:
            if method == "bernoulli":
                return shared.bernoulli(size, operands[0], self.dtype)
            a, b = operands or (0, 1)
            if method == "rand":
                return a + shared.uniform(size, self.dtype) * (b - a)
            if method == "randn":
                return a + shared.normal(size, self.dtype) * b
            normal = own.truncated_normal if layer.truncate else own.normal
            return layer.mean + normal(size, self.dtype) * layer.stddev

        return [draw(**each) for each in draws]
