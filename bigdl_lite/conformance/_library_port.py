"""The compiled library as a port."""

from __future__ import annotations

import inspect
import json
import sys
import warnings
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

    def sparse(self, x: Any) -> Any:
        return (
            list(map(self.sparse, x)) if isinstance(x, list) else (np.array(x.nonzero()), x[x != 0], x.shape)
        )

    def seed(self, seed: int) -> None:
        bl.manual_seed(seed, stream="bigdl")

    def construct(self, op: str, args: Json, *positional: Any) -> Any:
        made = getattr(bl.nn, op, None) or getattr(bl.optim, op)
        typed = {"dtype": self.dtype} if "dtype" in inspect.signature(made).parameters else {}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # some cases give an argument that has no effect
            return made(*positional, **args, **typed)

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

    def step(self, rule: Any, module: Any, evaluate: Callable[[], float] | None = None) -> None:
        rule.step(module, *filter(None, [evaluate]))

    def validate(self, method: Any, output: Array, target: Array, batch_size: int) -> float:
        results = bl.nn.Identity(dtype=self.dtype).evaluate((output, target), batch_size, [method])
        return float(results[0].result)

    def draw_fast(self, seed: int, module: Json | None, draws: list[Json]) -> list[Array]:
        bl.manual_seed(seed, stream="fast")
        layer: Any = module and self.build(module)
        return [
            np.array(
                self.call_tensor_method(draw["method"], np.zeros(draw["size"], self.dtype), draw["operands"])
                if "method" in draw
                else layer.forward([draw["size"]])
            )
            for draw in draws
        ]


def serve() -> None:
    """Answer the requests on stdin."""
    for line in sys.stdin:
        request = json.loads(line)
        try:
            reply: Json = {"result": LibraryPort().answer(request)}
        except Exception as error:
            reply = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps({"id": request["id"], **reply}), flush=True)
