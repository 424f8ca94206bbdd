"""Models whose layers form a graph: `Model(x, Tanh()(Linear(3, 2)(x)))` with `x = Input()`."""

from __future__ import annotations

import os
import textwrap
from collections import Counter
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike

import bigdl_lite
from bigdl_lite._core import Tensor
from bigdl_lite.nn._activity import Activity, describe
from bigdl_lite.nn._buffers import add_up
from bigdl_lite.nn.containers import Container, _Step
from bigdl_lite.nn.module import Module
from bigdl_lite.nn.shapes import Identity

__all__ = ["Input", "Model", "Node"]


class Node:
    """A `module` and the nodes that feed it, its `inputs`. Calling a layer on nodes makes one."""

    def __init__(self, module: Module, inputs: Sequence[Node] = ()) -> None:
        self.module = module
        self.inputs = tuple(inputs)

    def element(self) -> Module:
        """The node's module."""
        return self.module

    def __repr__(self) -> str:
        return f"Node({self.module._label()})"


class Input(Node):
    """A node that stands for one of a `Model`'s inputs."""

    def __init__(self, dtype: DTypeLike = np.float32) -> None:
        super().__init__(Identity(dtype))


def _as_nodes(value: object, purpose: str) -> list[Node]:
    nodes: list[Any] = list(value) if isinstance(value, list | tuple) else [value]
    for node in nodes:
        if not isinstance(node, Node):
            raise TypeError(f"{purpose}, but got {describe(node)}")
    return nodes


def _connect(module: Module, nodes: object) -> Node:
    purpose = f"calling {type(module).__name__} links it to graph nodes (`forward` runs it on data)"
    return Node(module, () if nodes is None else _as_nodes(nodes, purpose))


def _running_order(outputs: list[Node]) -> list[Node]:
    """The nodes that the outputs need, the farthest first, with ties broken as BigDL does.

    The order decides which node draws random numbers first, and how `get_weights` lists the weights.
    """
    found = {node: rank for rank, node in enumerate(dict.fromkeys(outputs))}
    stack, readers = list(found), Counter[Node]()
    while stack:
        for source in stack.pop().inputs:
            readers[source] += 1
            if source not in found:
                found[source] = len(found)
                stack.append(source)
    order, wave = [], [node for node in found if not readers[node]]
    while wave:
        order += wave
        sources = [source for node in wave for source in node.inputs]
        readers.subtract(sources)
        wave = sorted({source for source in sources if not readers[source]}, key=found.__getitem__)
    if len(order) != len(found):
        raise ValueError("the graph has a cycle")
    return order[::-1]


def _check_inputs(inputs: list[Node], nodes: list[Node]) -> None:
    roots = {node for node in nodes if not node.inputs}
    for number, node in enumerate(inputs, 1):
        if node.inputs:
            raise ValueError(f"input {number}, {node!r}, is fed by other nodes")
        if node not in roots:
            fault = "is listed twice" if node in inputs[: number - 1] else "leads to no output"
            raise ValueError(f"input {number}, {node!r}, {fault}")
        roots.remove(node)
    if roots:
        raise ValueError(f"the outputs need {min(roots, key=nodes.index)!r}, which is not among the inputs")


def _pack(values: list[Activity]) -> Activity:
    """One value travels alone, and several as a table."""
    return values[0] if len(values) == 1 else values


def _unpack(value: Activity, places: Sequence[int]) -> zip[tuple[int, Activity]]:
    return zip(places, [value] if len(places) == 1 else value, strict=True)


class Model(Container):
    """The graph between input and output nodes, each given as one node or a list.

    Several inputs or outputs are a table, and so is the input of a node that several others feed. A node that
    feeds several others gets the sum of their gradients. Nodes that lead to no output are left out. Without
    `dtype`, it is float64 if any of its modules is.
    """

    def __init__(
        self, inputs: Node | Sequence[Node], outputs: Node | Sequence[Node], dtype: DTypeLike | None = None
    ) -> None:
        first = _as_nodes(inputs, "a Model's inputs are nodes, such as Input()")
        last = _as_nodes(outputs, "a Model's outputs are nodes, such as Tanh()(node)")
        if not first or not last:
            raise ValueError("a Model needs at least one input and one output")
        self._nodes = nodes = _running_order(last)
        _check_inputs(first, nodes)
        super().__init__(np.result_type(*{node.module.dtype for node in nodes}) if dtype is None else dtype)
        self.modules = [node.module for node in nodes]

        # The wiring is kept flat, as places in `modules`, so that nothing recurses along a long chain.
        place = {node: index for index, node in enumerate(nodes)}
        self._sources = [[place[source] for source in node.inputs] for node in nodes]
        self._input_places = [place[node] for node in first]
        self._output_places = [place[node] for node in last]
        self.declare_buffer("_sums")
        self._sums: list[Activity] = [Tensor() for _ in nodes]

    @staticmethod
    def loadModel(
        modelPath: str | os.PathLike[str], weightPath: str | os.PathLike[str] | None = None
    ) -> Module:
        """Open a BigDL model file, as `bigdl_lite.load` does."""
        return bigdl_lite.load(modelPath, weightPath)

    @property
    def nodes(self) -> list[Node]:
        """All its nodes, in the order in which they run."""
        return list(self._nodes)

    @property
    def inputs(self) -> list[Node]:
        """Its input nodes."""
        return [self._nodes[place] for place in self._input_places]

    @property
    def outputs(self) -> list[Node]:
        """Its output nodes."""
        return [self._nodes[place] for place in self._output_places]

    def node(self, name: str) -> Node:
        """The node whose module has this name."""
        for node in self._nodes:
            if node.module.name() == name:
                return node
        raise ValueError(f"{self._label()} has no node named {name!r}")

    def add(self, model: Module) -> NoReturn:
        """Always raises: a graph is fixed once made."""
        raise TypeError("a Model is fixed once made; call the layer on a node, and make a new Model")

    def update_output(self, x: Activity) -> Activity:
        given, forward = self._given(x), self._forward_step()
        values: list[Activity] = []
        for place, (module, sources) in enumerate(zip(self.modules, self._sources, strict=True)):
            values.append(forward(module, _pack([values[i] for i in sources]) if sources else given[place]))
        return _pack([values[place] for place in self._output_places])

    def _given(self, x: Activity) -> dict[int, Activity]:
        count = len(self._input_places)
        if count > 1 and (isinstance(x, Tensor) or len(x) != count):
            raise ValueError(f"expected a table of {count} inputs: a list of arrays or Tensors")
        return dict(_unpack(x, self._input_places))

    def _propagate(
        self, x: Activity, grad_output: Activity, step: _Step, needed: list[bool] | None = None
    ) -> Activity:
        """With `needed`, only those nodes get a gradient, and there is none for the input."""
        modules, given, leaving = self.modules, self._given(x), {}
        arriving: list[list[Activity]] = [[] for _ in modules]
        for place, gradient in _unpack(grad_output, self._output_places):
            arriving[place].append(gradient)
        for place in reversed(range(len(modules))):
            if needed and not needed[place]:
                continue
            sources, gradient = self._sources[place], arriving[place][0]
            if len(arriving[place]) > 1:
                gradient = self._sums[place] = add_up(self._sums[place], arriving[place])
            node_input = _pack([modules[i].output for i in sources]) if sources else given[place]
            if needed and not any(needed[i] for i in sources):
                modules[place]._backward_parameters(node_input, gradient)
                continue
            leaving[place] = step(modules[place], node_input, gradient)
            for source, part in _unpack(leaving[place], sources) if sources else ():
                arriving[source].append(part)
        return None if needed else _pack([leaving[place] for place in self._input_places])

    def _backward_parameters(self, x: Activity, grad_output: Activity) -> None:
        needed: list[bool] = []
        for weighted, sources in zip(self._backward_survey().weighted, self._sources, strict=True):
            needed.append(weighted or any(needed[i] for i in sources))
        self._propagate(x, grad_output, Module._backward, needed)

    def _spare(self, given: Activity, buffer: str) -> None:
        super()._spare(given, buffer)
        if buffer == "grad_input":  # which may be one of the sums
            Module._spare(self, given, "_sums")

    def _value(self) -> dict[str, Any]:
        return super()._value() | {"wiring": (self._sources, self._input_places, self._output_places)}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_nodes": [type(node) for node in self._nodes]}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _nodes=[])
        for kind, module, sources in zip(state["_nodes"], self.modules, self._sources, strict=True):
            node = kind.__new__(kind)
            Node.__init__(node, module, [self._nodes[i] for i in sources])
            self._nodes.append(node)

    def __repr__(self) -> str:
        lines = [f"{self._label()} from {self._input_places} to {self._output_places}"]
        for place, (module, sources) in enumerate(zip(self.modules, self._sources, strict=True)):
            lines.append(textwrap.indent(f"({place}) {sources or 'input'} -> {module!r}", "  "))
        return "\n".join(lines)
