"""Models whose layers form a graph: `Model(x, Tanh()(Linear(3, 2)(x)))` with `x = Input()`."""

from __future__ import annotations

import functools
import os
import textwrap
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from bigdl_lite._core import Tensor, writable
from bigdl_lite._engine.buffers import add_up, zeros_like
from bigdl_lite._engine.calls import current_pass
from bigdl_lite._engine.labels import label
from bigdl_lite._engine.state import settings
from bigdl_lite._engine.tables import Activity
from bigdl_lite._refusal import refusal
from bigdl_lite.nn.containers.plain import Concat, ConcatTable, Container, ParallelTable, Sequential
from bigdl_lite.nn.module import Module, Node, as_nodes
from bigdl_lite.nn.shapes.views import Identity
from bigdl_lite.nn.tables.structure import JoinTable, SelectTable

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["Input", "Model", "Node"]

_Names: TypeAlias = Sequence[str | Node] | str | Node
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
            raise ValueError(
                f"input {number}, {node!r}, is fed by other nodes. Model(inputs, outputs) takes first the "
                "nodes where the data enters, such as Input(); new_graph(inputs=...) cuts a model at others"
            )
        if node not in roots:
            fault = "is listed twice" if node in inputs[: number - 1] else "leads to no output"
            raise ValueError(f"input {number}, {node!r}, {fault}")
        roots.remove(node)
    if unfed := [node for node in nodes if node in roots and not node.module._is_source]:
        raise ValueError(f"the outputs need {unfed[0]!r}, which is not among the inputs")


def _new_node(kind: type[Node], module: Module, sources: list[Node]) -> Node:
    node = kind.__new__(kind)
    Node.__init__(node, module, sources)
    return node


def _pack(values: list[Activity]) -> Activity:
    """One value travels alone, and several as a table."""
    return values[0] if len(values) == 1 else values


def _unpack(value: Activity, places: Sequence[int]) -> zip[tuple[int, Activity]]:
    return zip(places, [value] if len(places) == 1 else value, strict=True)


class EdgeEntry(SelectTable):
    """What an edge in a file picks from its source's output. A tensor is its own first entry."""

    def update_output(self, x: Activity) -> Activity:
        return x if isinstance(x, Tensor) and self.index == 1 else super().update_output(x)

    def update_grad_input(self, x: Activity, grad_output: Activity) -> Activity:
        return grad_output if isinstance(x, Tensor) else super().update_grad_input(x, grad_output)


class Model(Container):
    """The graph between input and output nodes, each given as one node or a list.

    Several inputs or outputs are a table, and so is the input of a node that several others feed. A node that
    feeds several others gets the sum of their gradients. Nodes that lead to no output are left out. Without
    `dtype`, it is float64 if any of its modules is.
    """

    _lists_children = True
    _stopped: frozenset[int] = frozenset()  # the places that pass no gradient back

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
        from bigdl_lite.formats import _bigdl

        return _bigdl.load(modelPath, weightPath)

    load_caffe, load_caffe_model, load_torch = map(refusal, ("load_caffe", "load_caffe_model", "load_torch"))
    load_keras, load_tensorflow = map(refusal, ("load_keras", "load_tensorflow"))
    save_graph_topology = refusal("save_graph_topology")
    set_input_formats, set_output_formats = map(refusal, ("set_input_formats", "set_output_formats"))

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
        return self._nodes[self._places(name)[0]]

    def _places(self, names: _Names, once: bool = False) -> list[int]:
        """Of these nodes, and of all those with these names."""
        places = []
        for wanted in [names] if isinstance(names, str | Node) else names:
            found = [i for i, node in enumerate(self._nodes) if wanted in (node, node.module.name())]
            if not found:
                raise ValueError(f"{label(self)} has no node named {wanted!r}")
            if once and len(found) > 1:
                raise ValueError(f"nodes {found} are all named {wanted!r}: give one of `nodes` in its place")
            places += found
        return places

    def stop_gradient(self, stop_layers: _Names) -> Self:
        """The named nodes still train, but pass no gradient back."""
        self._stopped |= set(self._places(stop_layers))
        return self

    def new_graph(self, outputs: _Names | None = None, inputs: _Names | None = None) -> Model:
        """A part of the graph, with the same layers: it gives the outputs of the nodes that `outputs` names.

        It takes the outputs of those that `inputs` names, or else those of its own inputs that it needs.
        """
        cut = [] if inputs is None else self._places(inputs, once=True)
        nodes: list[Node] = []
        for place, (module, sources) in enumerate(zip(self.modules, self._sources, strict=True)):
            kind = type(self._nodes[place])
            nodes.append(
                Input(module.dtype) if place in cut else _new_node(kind, module, [nodes[i] for i in sources])
            )
        ends = self._output_places if outputs is None else self._places(outputs, once=True)
        last = [nodes[place] for place in ends]
        needed = set(running_order(last, lambda node: node.inputs))
        first = [nodes[place] for place in self._input_places if nodes[place] in needed and place not in cut]
        part = Model([nodes[place] for place in cut] + first, last, self.dtype)
        part._stopped = frozenset(
            part._nodes.index(nodes[i]) for i in self._stopped if nodes[i] in needed and i not in cut
        )
        part._training = self._training
        return part

    def freeze_up_to(self, names: _Names) -> Self:
        """Freeze the named nodes, and all that lead to them."""
        for place in running_order(self._places(names), self._sources.__getitem__):
            self.modules[place].freeze()
        return self

    def to_graph(self) -> Self:
        """Itself."""
        return self

    def add(self, model: Module) -> NoReturn:
        """Always raises: a graph is fixed once made."""
        raise TypeError("a Model is fixed once made; call the layer on a node, and make a new Model")

    def update_output(self, x: Activity) -> Activity:
        given = self._given(x)
        values: dict[int, Activity] = {}  # only what is yet to be read, since `predict` keeps nothing else
        for place, (module, sources) in enumerate(zip(self.modules, self._sources, strict=True)):
            values[place] = self._forward_child(
                place, module, given.get(place, _pack([values[i] for i in sources]))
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

    def _backward(self, x: Activity, grad_output: Activity, to_input: bool, to_weights: bool) -> Activity:
        modules, given, leaving = self.modules, self._given(x), {}
        needed: list[bool] = []  # whether the gradient of a node's output is
        goes_on: list[bool] = []  # and whether that of its input is
        for place, (module, sources) in enumerate(zip(modules, self._sources, strict=True)):
            is_wanted = to_input if place in given else any(needed[i] for i in sources)
            goes_on.append(is_wanted and place not in self._stopped)
            needed.append(goes_on[place] or module.is_with_weights())
        arriving: list[list[Activity]] = [[] for _ in modules]
        for place, gradient in _unpack(grad_output, self._output_places):
            arriving[place].append(gradient)
        for place in reversed(range(len(modules))):
            if not (needed[place] and arriving[place]):
                continue
            sources, gradient = self._sources[place], arriving[place][0]
            if len(arriving[place]) > 1:
                total = writable(self._sums[place], current_pass().given)
                gradient = self._sums[place] = add_up(total, arriving[place])
            node_input = given.get(place, _pack([self._output_of(i, modules[i]) for i in sources]))
            gradient = self._backward_child(
                place, modules[place], node_input, gradient, goes_on[place], to_weights
            )
            if goes_on[place]:
                leaving[place] = gradient
                for source, part in _unpack(gradient, sources) if sources else ():
                    arriving[source].append(part)
        if not to_input:
            return None
        for place in given.keys() - leaving.keys():
            leaving[place] = zeros_like(given[place])
        return _pack([leaving[place] for place in self._input_places])

    def __eq__(self, other: object) -> bool:
        wiring = attrgetter("_sources", "_input_places", "_output_places", "_stopped")
        return isinstance(other, Model) and wiring(self) == wiring(other) and super().__eq__(other)

    __hash__ = Container.__hash__

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_nodes": [type(node) for node in self._nodes]}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _nodes=[])
        for kind, module, sources in zip(state["_nodes"], self.modules, self._sources, strict=True):
            self._nodes.append(_new_node(kind, module, [self._nodes[i] for i in sources]))

    def __repr__(self) -> str:
        lines = [f"{label(self)} from {self._input_places} to {self._output_places}"]
        for place, (module, sources) in enumerate(zip(self.modules, self._sources, strict=True)):
            origin = "input" if place in self._input_places else sources
            lines.append(textwrap.indent(f"({place}) {origin} -> {module!r}", "  "))
        return "\n".join(lines)


def as_graph(model: Sequential) -> Model:
    def ends(module: Module, sources: list[Node]) -> list[Node]:
        """The nodes that give the module's output: a table, if there are several."""
        parts = getattr(module, "modules", [])
        if type(module) is Sequential:
            last = functools.reduce(lambda nodes, part: ends(part, nodes), parts, sources)
            is_named = module is not model and settings(module).name
            return [Identity(module.dtype).set_name(module.name())(last)] if is_named else last
        if len(parts) > 1 and type(module) is ParallelTable and len(sources) in (1, len(parts)):
            if len(sources) == 1:
                sources = [SelectTable(i + 1, dtype=module.dtype)(sources) for i in range(len(parts))]
            return [end(part, [source]) for part, source in zip(parts, sources, strict=True)]
        if len(parts) > 1 and type(module) in (ConcatTable, Concat):
            branches = [end(part, sources) for part in parts]
            if isinstance(module, Concat):
                return [JoinTable(module.dimension, -1, dtype=module.dtype).set_name(module.name())(branches)]
            return branches
        return [module(sources)]

    def end(module: Module, sources: list[Node]) -> Node:
        nodes = ends(module, sources)
        return nodes[0] if len(nodes) == 1 else Identity(module.dtype)(nodes)

    start = Input(model.dtype)
    graph = Model(start, ends(model, [start]), model.dtype)
    graph._training = model._training
    return graph


def wiring_of(graph: Model) -> tuple[list[list[int]], list[int], list[int], frozenset[int]]:
    """By place in `modules`: each node's sources, the inputs, the outputs, and the gradient stops."""
    return graph._sources, graph._input_places, graph._output_places, graph._stopped


def stop_gradient_at(graph: Model, places: Iterable[int]) -> None:
    graph._stopped = frozenset(places)
