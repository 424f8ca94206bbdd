"""The NumPy reference as a port."""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Callable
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

    def answer(self, request: Json) -> Json:
        with np.errstate(all="ignore"):
            return super().answer(request)

    def read(self, request: Json) -> Any:
        return _widened(decode(request, self.dtype))

    def seed(self, seed: int) -> None:
        streams.RNG.seed(seed)

    def construct(self, op: str, args: Json) -> Any:
        return next(getattr(family, op) for family in _FAMILIES if hasattr(family, op))(**args)

    def call_tensor_method(self, op: str, t: Array, operands: list[Any]) -> Any:
        return getattr(tensor, op)(t, *operands)

    def initialize(self, initializer: Any, shape: list[int], variable_format: str) -> Array:
        return np.asarray(initializer.draw(tuple(shape), variable_format))

    def parameters(self, layer: Any) -> list[tuple[Array, Array]]:
        return [(parameter.value, parameter.grad) for parameter in layer.parameters()]

    def stepper(self, spec: Json, module: Any) -> Callable[[], None]:
        rules = [(self.build(spec), parameter) for parameter in module.parameters()]

        def step() -> None:
            for rule, parameter in rules:
                if not parameter.frozen:
                    parameter.value = rule.step(parameter.value, parameter.grad)

        return step
