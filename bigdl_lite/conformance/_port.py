"""What each kind of request asks for, written once for the library and the reference."""

from __future__ import annotations

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from ._cases import Json, decode, encode
from .reference.tensor import Array


class Port(ABC):
    """Answers requests with an implementation that has BigDL's Python names."""

    def answer(self, request: Json) -> Json:
        """The result of one request."""
        result: Json = encode(self.run(request), request["dtype"])
        return result

    def run(self, request: Json) -> Any:
        """The result, with arrays in it."""
        self.begin(request)
        return getattr(self, f"_run_{request['kind']}")(self.read(request))

    def begin(self, request: Json) -> None:
        """Take up a request's type and seed."""
        self.dtype: str = request["dtype"]
        self.leaves: list[Any] = []
        if "seed" in request:
            self.seed(request["seed"])

    def read(self, request: Json) -> Any:
        """The request with arrays in it."""
        return decode(request, self.dtype)

    def forward(self, module: Any, x: Any) -> Any:
        """A layer's output."""
        return module.forward(x)

    def sparse(self, x: Any) -> Any:
        """A matrix, or a table of them, with no entry where there is a 0."""
        return x

    @abstractmethod
    def seed(self, seed: int) -> None:
        """Seed BigDL's stream."""

    @abstractmethod
    def construct(self, op: str, args: Json, *positional: Any) -> Any:
        """Call the class named `op`."""

    @abstractmethod
    def call_tensor_method(self, op: str, tensor: Array, operands: list[Any]) -> Any:
        """The method's result, as an array or a number."""

    @abstractmethod
    def initialize(self, initializer: Any, shape: list[int], variable_format: str) -> Array:
        """An initialiser's draw."""

    @abstractmethod
    def parameters(self, layer: Any) -> list[tuple[Array, Array]]:
        """Live views of a layer's weights, each with its gradient."""

    @abstractmethod
    def step(self, rule: Any, module: Any, evaluate: Callable[[], float] | None = None) -> None:
        """Move the module's weights by one step. `evaluate` renews the gradients, and gives the loss."""

    @abstractmethod
    def validate(self, method: Any, output: Array, target: Array, batch_size: int) -> float:
        """A validation method's result."""

    @abstractmethod
    def draw_fast(self, seed: int, module: Json | None, draws: list[Json]) -> list[Array]:
        """Draws from the fast stream, each by its Tensor `method` or else by the TruncatedNormal `module`."""

    def build(self, spec: Json) -> Any:
        """The object that `spec` describes. Layers are constructed in the order in which they are listed."""
        if "nodes" in spec:
            nodes: list[Any] = []
            for node in spec["nodes"]:
                layer = self.build(node)
                nodes.append(layer if node["op"] == "Input" else layer([nodes[i] for i in node["from"]]))
            return self.construct(
                "Model", {end: [nodes[i] for i in spec[end]] for end in ("inputs", "outputs")}
            )
        known = len(self.leaves)
        args = {k: self._argument(v) for k, v in spec.get("args", {}).items()}
        built = self.construct(spec["op"], args, *map(self.build, spec.get("triggers", ())))
        if "cell" in spec:
            built.add(self.build(spec["cell"]))
        del self.leaves[known:]  # it lists the weights of its arguments and its cell itself
        if "hidden_state" in spec:
            built.set_hidden_state(spec["hidden_state"])
        for child in spec.get("layers", ()):
            built.add(self.build(child))
        for term in spec.get("criteria", ()):
            built.add(self.build(term), term["weight"])
        for part in spec.get("schedules", ()):
            built.add(self.build(part), part["max_iteration"])
        if "init" in spec:
            built.set_init_method(*(method and self.build(method) for method in spec["init"]))
        for scale in {"scale_w", "scale_b"} & spec.keys():
            getattr(built, f"set_{scale}")(spec[scale])
        if spec.get("frozen"):
            built.freeze()
        if hasattr(built, "training") and "layers" not in spec:
            self.leaves.append(built)
        return built

    def _argument(self, value: Any) -> Any:
        if isinstance(value, list):
            return list(map(self._argument, value))
        return self.build(value) if isinstance(value, dict) else value

    def _all_parameters(self) -> list[tuple[Array, Array]]:
        return [pair for layer in self.leaves for pair in self.parameters(layer)]

    def _weights(self) -> list[Array]:
        return [weight.copy() for weight, _ in self._all_parameters()]

    def _run_tensor(self, request: Json) -> Json:
        return {
            "value": np.asarray(self.call_tensor_method(request["op"], request["self"], request["operands"]))
        }

    def _run_initializer(self, request: Json) -> Json:
        return {
            "value": self.initialize(self.build(request["initializer"]), request["shape"], request["format"])
        }

    def layer_with_weights(self, request: Json) -> Any:
        """The module of a request that has been read."""
        module = self.build(request["module"])
        if request["weights"] is not None:
            for (weight, _), given in zip(self._all_parameters(), request["weights"], strict=True):
                weight[...] = given
        return module

    def _run_layer(self, request: Json) -> Json:
        if "steps" not in request:
            self.build(request["module"])
            return {"weights": self._weights()}
        module = self.layer_with_weights(request)
        if "seed" in request:
            self.seed(request["seed"])
        steps = []
        for step in request["steps"]:
            module.training(step.get("training", True))
            x = self.sparse(step["input"]) if step.get("sparse") else step["input"]
            steps.append({"output": self.forward(module, x)})
            if step.get("get_hidden_state"):
                steps[-1]["hidden_state"] = module.get_hidden_state()
            if "grad_output" in step:
                gradient = module.backward(x, step["grad_output"])
                steps[-1].update({} if step.get("sparse") else {"grad_input": gradient})
        return {"steps": steps, "grad_weights": [grad for _, grad in self._all_parameters()]}

    def _run_criterion(self, request: Json) -> Json:
        criterion, pair = self.build(request["criterion"]), (request["input"], request["target"])
        return {"loss": np.asarray(criterion.forward(*pair)), "grad_input": criterion.backward(*pair)}

    def _run_update(self, request: Json) -> Json:
        holder = self.construct("Add", {"input_size": request["weights"].size})
        rule = self.build(request["update"])
        self.parameters(holder)[0][0][...] = request["weights"]
        history = []
        for gradient, figures in itertools.zip_longest(request["gradients"], request.get("epoch_ends", ())):
            self.parameters(holder)[0][1][...] = gradient
            self.step(rule, holder)
            if figures:
                rule.end_epoch(**figures)
            history.append(self.parameters(holder)[0][0].copy())
        return {"weights": history}

    def _run_network(self, request: Json) -> Json:
        module, criterion = self.build(request["module"]), self.build(request["criterion"])
        initial, losses = self._weights(), []
        rule = self.build(request["update"])

        def evaluate(batch: Json) -> Any:
            for _, grad in self._all_parameters():
                grad[...] = 0
            output = module.forward(batch["input"])
            losses.append(criterion.forward(output, batch["target"]))
            module.backward(batch["input"], criterion.backward(output, batch["target"]))
            return losses[-1]

        for batch in request["batches"]:
            if request.get("reevaluates"):
                self.step(rule, module, partial(evaluate, batch))
            else:
                evaluate(batch)
                self.step(rule, module)
        module.training(False)
        output = module.forward(request["batches"][0]["input"])
        return {
            "initial_weights": initial,
            "losses": np.array(losses),
            "weights": self._weights(),
            "output": output,
        }

    def _run_validation(self, request: Json) -> Json:
        data = request["output"], request["target"], request["batch_size"]
        return {"value": np.asarray(self.validate(self.build(request["method"]), *data), float)}

    def _run_fast_stream(self, request: Json) -> Json:
        return {"values": self.draw_fast(request["seed"], request.get("module"), request["draws"])}

    def _run_trigger(self, request: Json) -> Json:
        trigger = self.build(request["trigger"])
        return {"value": np.array([trigger(SimpleNamespace(**state)) for state in request["states"]], float)}
