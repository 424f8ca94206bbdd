"""The compiled library as a port."""

from __future__ import annotations

import inspect
import json
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

import bigdl_lite as bl

from ._cases import Json
from ._port import Port
from .reference.tensor import Array


class LibraryPort(Port):
    """Uses the public API alone."""

    def forward(self, module: Any, x: Any) -> Any:
        # Arrays would be converted to the module's type; Tensors keep theirs.
        if isinstance(x, list) and isinstance(x[0], np.ndarray) and x[0].dtype.kind == "i":
            return np.array(module.forward([bl.Tensor(entry) for entry in x]))
        return module.forward(x)

    def seed(self, seed: int) -> None:
        bl.manual_seed(seed, stream="bigdl")

    def construct(self, op: str, args: Json) -> Any:
        made = getattr(bl.nn, op, None) or getattr(bl.optim, op)
        return (
            made(**args, dtype=self.dtype) if "dtype" in inspect.signature(made).parameters else made(**args)
        )

    def call_tensor_method(self, op: str, tensor: Array, operands: list[Any]) -> Any:
        return getattr(bl.Tensor(tensor), op)(
            *(bl.Tensor(x) if isinstance(x, np.ndarray) else x for x in operands)
        )

    def initialize(self, initializer: Any, shape: list[int], variable_format: str) -> Array:
        tensor = bl.Tensor(*shape, dtype=self.dtype)
        initializer.init(tensor, bl.nn.VariableFormat[variable_format])
        return tensor.numpy()

    def parameters(self, layer: Any) -> list[tuple[Array, Array]]:
        return [
            (weight.numpy(), grad.numpy()) for weight, grad in zip(*layer.parameter_tensors(), strict=True)
        ]

    def stepper(self, spec: Json, module: Any) -> Callable[[], None]:
        rule = self.build(spec)
        return lambda: rule.step(module)


def serve() -> None:
    """Answer the requests on stdin."""
    for line in sys.stdin:
        request = json.loads(line)
        try:
            reply: Json = {"result": LibraryPort().answer(request)}
        except Exception as error:
            reply = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps({"id": request["id"], **reply}), flush=True)
