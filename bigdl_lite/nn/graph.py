"""Models whose layers form a graph: `Model(x, Tanh()(Linear(3, 2)(x)))` with `x = Input()`."""

from __future__ import annotations

import os
import textwrap
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from operator import attrgetter
from typing import Any, NoReturn, TypeVar

import numpy as np
from numpy.typing import DTypeLike

import bigdl_lite
from bigdl_lite._core import Tensor, current_pass, writable
from bigdl_lite.nn._activity import Activity
from bigdl_lite.nn._buffers import add_up
from bigdl_lite.nn._value import label
from bigdl_lite.nn.containers import Container
from bigdl_lite.nn.module import Module, Node, as_nodes
from bigdl_lite.nn.shapes import Identity

__all__ = ["Input", "Model", "Node"]

_Node = TypeVar("_Node", bound=Hashable)


class Input(Node):
    """A node that stands for one of a `Model`'s inputs."""

    def __init__(self, dtype: DTypeLike = np.float32) -> None:
        super().__init__(Identity(dtype))


def running_order(outputs: list[_Node], sources_of: Callable[[_Node], Sequence[_Node]]) -> list[_Node]:
    """The nodes that the outputs need, the farthest first, with ties broken as BigDL does.

    The order decides which node draws random numbers first, and how `get_weights` lists the weights.
    """
    found = {node: rank for rank, node in enumerate(dict.fromkeys(outputs))}
    stack, readers = list(found), Counter[_Node]()
    while stack:
        for source in sources_of(stack.pop()):
            readers[source] += 1
            if source not in found:
                found[source] = len(found)
                stack.append(source)
    order, wave = [], [node for node in found if not readers[node]]
    while wave:
        order += wave
        sources = [source for node in wave for source in sources_of(node)]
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
        first = as_nodes(inputs, "a Model's inputs are nodes, such as Input()")
        last = as_nodes(outputs, "a Model's outputs are nodes, such as Tanh()(node)")
        if not first or not last:
            raise ValueError("a Model needs at least one input and one output")
        self._nodes = nodes = running_order(last, lambda node: node.inputs)
        _check_inputs(first, nodes)
        super().__init__(np.result_type(*{node.module.dtype for node in nodes}) if dtype is None else dtype)
        self.modules = [node.module for node in nodes]

        # The wiring is kept flat, as places in `modules`, so that nothing recurses along a long chain.
        place = {node: index for index, node in enumerate(nodes)}
        self._sources = [[place[source] for source in node.inputs] for node in nodes]
        self._input_places = [place[node] for node in first]
        self._output_places = [place[node] for node in last]
        self._last_reader = {source: reader for reader, each in enumerate(self._sources) for source in each}
        self._last_reader.update(dict.fromkeys(self._output_places, len(nodes)))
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
        raise ValueError(f"{label(self)} has no node named {name!r}")

    def add(self, model: Module) -> NoReturn:
        """Always raises: a graph is fixed once made."""
        raise TypeError("a Model is fixed once made; call the layer on a node, and make a new Model")

    def _compose(self, x: Activity) -> Activity:
        given = self._given(x)
        values: dict[int, Activity] = {}  # only what is yet to be read, since `predict` keeps nothing else
        for place, (module, sources) in enumerate(zip(self.modules, self._sources, strict=True)):
            values[place] = self._forward_child(
                place, module, _pack([values[i] for i in sources]) if sources else given[place]
            )
            for source in sources:
                if self._last_reader[source] == place:
                    values.pop(source, None)
        return _pack([values[place] for place in self._output_places])

    def _given(self, x: Activity) -> dict[int, Activity]:
        count = len(self._input_places)
        if count > 1 and (isinstance(x, Tensor) or len(x) != count):
            raise ValueError(f"expected a table of {count} inputs: a list of arrays or Tensors")
        return dict(_unpack(x, self._input_places))

    def _differentiate(
        self, x: Activity, grad_output: Activity, to_input: bool, to_weights: bool
    ) -> Activity:
        modules, given, leaving = self.modules, self._given(x), {}
        needed: list[bool] = []  # whether the gradient of a node's output is
        for module, sources in zip(modules, self._sources, strict=True):
            needed.append(to_input or any(needed[i] for i in sources) or module.is_with_weights())
        arriving: list[list[Activity]] = [[] for _ in modules]
        for place, gradient in _unpack(grad_output, self._output_places):
            arriving[place].append(gradient)
        for place in filter(needed.__getitem__, reversed(range(len(modules)))):
            sources, gradient = self._sources[place], arriving[place][0]
            if len(arriving[place]) > 1:
                total = writable(self._sums[place], current_pass().given)
                gradient = self._sums[place] = add_up(total, arriving[place])
            node_input = _pack([self._output_of(i, modules[i]) for i in sources]) if sources else given[place]
            goes_on = to_input or any(needed[i] for i in sources)
            leaving[place] = self._backward_child(
                place, modules[place], node_input, gradient, goes_on, to_weights
            )
            for source, part in _unpack(leaving[place], sources) if sources and goes_on else ():
                arriving[source].append(part)
        return _pack([leaving[place] for place in self._input_places]) if to_input else None

    def __eq__(self, other: object) -> bool:
        wiring = attrgetter("_sources", "_input_places", "_output_places")
        return isinstance(other, Model) and wiring(self) == wiring(other) and super().__eq__(other)

    __hash__ = Container.__hash__

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_nodes": [type(node) for node in self._nodes]}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _nodes=[])
        for kind, module, sources in zip(state["_nodes"], self.modules, self._sources, strict=True):
            node = kind.__new__(kind)
            Node.__init__(node, module, [self._nodes[i] for i in sources])
            self._nodes.append(node)

    def __repr__(self) -> str:
        lines = [f"{label(self)} from {self._input_places} to {self._output_places}"]
        for place, (module, sources) in enumerate(zip(self.modules, self._sources, strict=True)):
            lines.append(textwrap.indent(f"({place}) {sources or 'input'} -> {module!r}", "  "))
        return "\n".join(lines)
