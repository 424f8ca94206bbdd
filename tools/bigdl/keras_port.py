"""Answers cases of Keras-style layers with the `bigdl` on the path: ours or, on Python 3.7, the real one.

    python tools/bigdl/keras_port.py VERSION REQUESTS.json ANSWERS.json

A case is the source text of a layer with an `input_shape`, or `graph(function, shape, ...)`. To choose
its input, wrap it in `on(function of a shape and a seed, case)`.
"""

from __future__ import annotations

import contextlib
import importlib
import inspect
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np

MODULES = {
    "0.13.0": ("bigdl.optim.optimizer", "bigdl.nn.keras.topology", "bigdl.nn.keras.layer"),
    "2.3.0": ("bigdl.dllib.optim.optimizer", "bigdl.dllib.keras.models", "bigdl.dllib.keras.layers"),
}
SIGNATURES, _BATCH = "signatures", 3


def numbers(shape: Any, seed: int = 0) -> Any:
    return np.random.RandomState(seed).uniform(-1, 1, shape).astype(np.float32)


def _each(convert: Any, activity: Any) -> Any:
    return [convert(entry) for entry in activity] if isinstance(activity, list) else convert(activity)


def digest(activity: Any) -> Any:
    """Of an array: its shape, its length, and its products with two fixed vectors."""

    def of(array: Any) -> Any:
        flat = np.asarray(array, float).ravel()
        sums = [np.linalg.norm(flat), *(flat @ numbers(flat.size, seed) for seed in (101, 102))]
        return [list(np.shape(array)), *(float(f"{each:.6g}") for each in sums)]

    return _each(of, activity)


class Port:
    def __init__(self, version: str) -> None:
        old = version == "0.13.0"
        self.torch = importlib.import_module("bigdl.nn.layer" if old else "bigdl.dllib.nn.layer")
        self.common = importlib.import_module("bigdl.util.common" if old else "bigdl.dllib.utils.common")
        self.names: dict[str, Any] = {}
        for name in MODULES[version]:
            self.layers = importlib.import_module(name)
            self.names.update(vars(self.layers))
        self.names.update(
            graph=self._graph,
            indices=lambda shape, seed: np.floor(numbers(shape, seed) * 2.5 + 2.5),
            l2=lambda: self.names["L2Regularizer"](0.3),
            l1=lambda: self.names["L1Regularizer"](0.2),
            nn=self.torch,
            numbers=numbers,
            on=lambda make, layer, shapes=None: (layer, make, shapes),
            positive=lambda shape, seed: numbers(shape, seed) + 1.5,
            sparse=self._sparse,
            steps_of_ones=lambda shape, seed: np.where(numbers((*shape[:2], 1), seed) > 0, 1, numbers(shape)),
            wide=lambda shape, seed: 8 * numbers(shape, seed),
        )

    def _graph(self, connect: Any, *shapes: Any) -> Any:
        inputs = [self.names["Input"](shape=shape) for shape in shapes]
        return self.names["Model"](inputs, connect(*inputs))

    def _sparse(self, shape: Any, seed: int) -> Any:
        """Whole numbers from 1 to 5, some in each row."""
        dense = np.maximum(np.floor(numbers(shape, seed) * 6), np.arange(shape[1]) == 1)
        places = np.nonzero(dense)
        return self.common.JTensor.sparse(dense[places], np.array(places), np.array(shape))

    def built(self, source: str) -> tuple[Any, Any]:
        """The case's model, and a batch for it."""
        case = eval(source, dict(self.names))
        layer, make, shapes = case if isinstance(case, tuple) else (case, numbers, None)
        model = layer
        if not isinstance(layer, self.names["Model"]):
            model = self.names["Sequential"]()
            model.add(layer)
        shapes = shapes or _each(lambda shape: shape[1:], model.get_input_shape())
        if isinstance(shapes, list):
            return model, [make((_BATCH, *shape), seed) for seed, shape in enumerate(shapes)]
        return model, make((_BATCH, *shapes), 0)

    def signature(self, name: str) -> str:
        found = inspect.signature(self.names[name]).parameters.values()
        return ", ".join(str(each) for each in found if each.name != "kwargs")

    def signatures(self) -> dict[str, str]:
        """Of the real BigDL's layers, which all have one base."""
        base, kinds = self.names["Dense"].__base__, sorted(vars(self.layers).items())
        return {name: self.signature(name) for name, kind in kinds if base in getattr(kind, "__bases__", ())}

    def answer(self, source: str) -> dict[str, Any]:
        """What it could find out. BigDL may fail half way."""
        found: dict[str, Any] = {}
        try:
            self._run(source, found)
        except Exception as error:
            found["error"] = " ".join(str(error).split()[:40])
        return json.loads(json.dumps(found))  # type: ignore[no-any-return]

    def _run(self, source: str, found: dict[str, Any]) -> None:
        self.common.RNG().set_seed(1)
        model, x = self.built(source)
        found.update(input_shape=model.get_input_shape(), output_shape=model.get_output_shape())
        first = (model.get_weights() if model.is_with_weights() else None) or []
        found["start"] = digest(first)
        weights = [numbers(each.shape, 10 + place) / 2 for place, each in enumerate(first)]
        if weights:
            model.update_parameters(0.0)  # 0.13.0 moves the weights at the first one
            model.set_weights(weights)
        self.common.RNG().set_seed(2)
        y = model.forward(x)
        found["output"] = digest(y)
        grad_output = _each(lambda each: numbers(each.shape, 3), y)
        if isinstance(x, self.common.JTensor):
            with contextlib.suppress(Exception):  # BigDL fails to hand over a sparse input's gradient
                model.backward(x, grad_output)
        else:
            found["grad_input"] = digest(model.backward(x, grad_output))
        found["evaluated"] = digest(model.training(False).forward(x))
        if weights:
            model.update_parameters(1.0)
            found["gradients"] = digest([weights[i] - new for i, new in enumerate(model.get_weights())])

    def output_of_file(self, source: str, path: str) -> Any:
        try:
            x = self.built(source)[1]
            model = self.torch.Model.loadModel(path).training(False)
            self.common.RNG().set_seed(2)
            return {"evaluated": digest(model.forward(x))}
        except Exception as error:
            return {"error": " ".join(str(error).split()[:40])}


def main(version: str, requests: str, answers: str) -> None:
    """Each request is a case, a case and a model file to run on its batch, or SIGNATURES."""
    port = Port(version)
    port.common.init_engine()
    found = [
        port.output_of_file(*each)
        if isinstance(each, list)
        else port.signatures()
        if each == SIGNATURES
        else port.answer(each)
        for each in json.loads(Path(requests).read_text())
    ]
    Path(answers).write_text(json.dumps(found))


if __name__ == "__main__":
    main(*sys.argv[1:])
