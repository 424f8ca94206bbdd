"""Layers made of layers."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from .base import Layer, Node, another_use, one_penalty
from .shapes import Identity
from .tables import split_like


def _total(grads: list[Any]) -> Any:
    """The sum of arrays, or of Tables entry by entry."""
    if isinstance(grads[0], list):
        return [_total(list(entries)) for entries in zip(*grads, strict=True)]
    return sum(grads)


class _Container(Layer):
    def add(self, layer: Layer) -> None:
        """Append a child."""
        self.layers.append(layer)


class Sequential(_Container):
    """Each child takes the output of the one before."""

    def forward(self, x: Any) -> Any:
        self.inputs = []
        for layer in self.layers:
            self.inputs.append(x)
            x = layer.forward(x)
        return x

    def backward(self, x: Any, g: Any) -> Any:
        for layer, layer_input in zip(self.layers[::-1], self.inputs[::-1], strict=True):
            g = layer.backward(layer_input, g)
        return g


def chain(*layers: Layer) -> Sequential:
    """A Sequential of these."""
    model = Sequential()
    model.layers.extend(layers)
    return model


class ParallelTable(_Container):
    """Child i takes entry i."""

    def forward(self, x: list[Any]) -> Any:
        return [layer.forward(x[i]) for i, layer in enumerate(self.layers)]

    def backward(self, x: list[Any], g: list[Any]) -> Any:
        return [layer.backward(x[i], g[i]) for i, layer in enumerate(self.layers)]


class MapTable(Layer):
    """The one module takes each entry."""

    def __init__(self, module: Layer) -> None:
        self.layers.append(module)

    def forward(self, x: list[Any]) -> Any:
        self.uses = [another_use(self.layers[0]) for _ in x]
        return [use.forward(x[i]) for i, use in enumerate(self.uses)]

    def backward(self, x: list[Any], g: list[Any]) -> Any:
        with one_penalty(self):
            return [use.backward(x[i], g[i]) for i, use in enumerate(self.uses)]


class ConcatTable(_Container):
    """Every child takes the input, and their outputs form a Table."""

    def forward(self, x: Any) -> Any:
        return [layer.forward(x) for layer in self.layers]

    def backward(self, x: Any, g: Any) -> Any:
        return _total([layer.backward(x, g[i]) for i, layer in enumerate(self.layers)])


@dataclass
class Concat(ConcatTable):
    """Every child takes the input, and their outputs are joined along `dimension`, counted from 1."""

    dimension: int

    def forward(self, x: Any) -> Any:
        self.outputs = super().forward(x)
        return np.concatenate(self.outputs, self.dimension - 1)

    def backward(self, x: Any, g: Any) -> Any:
        return super().backward(x, split_like(g, self.outputs, self.dimension - 1))


def Input() -> Node:
    """A graph's input."""
    return Node(Identity(), [])


def _packed(values: list[Any]) -> Any:
    """One value travels alone, and several as a Table."""
    return values[0] if len(values) == 1 else values


def _unpacked(value: Any, nodes: list[Node]) -> list[tuple[Node, Any]]:
    return list(zip(nodes, [value] if len(nodes) == 1 else value, strict=True))


def _running_order(outputs: list[Node]) -> list[Node]:
    """BigDL's order, which decides who draws random numbers first, and the order of the weights."""
    waiting = list(dict.fromkeys(outputs))
    stack = waiting.copy()
    while stack:
        found = [source for source in dict.fromkeys(stack.pop().sources) if source not in waiting]
        waiting += found
        stack += found
    last_first: list[Node] = []
    while waiting:
        last_first += [node for node in waiting if not any(node in other.sources for other in waiting)]
        waiting = [node for node in waiting if node not in last_first]
    return last_first[::-1]


class Model(Layer):
    """A graph. A node that feeds several others gets the sum of their gradients."""

    def __init__(self, inputs: list[Node], outputs: list[Node]) -> None:
        self.inputs, self.outputs = inputs, outputs
        self.order = _running_order(outputs)
        self.layers.extend(node.layer for node in self.order)

    def forward(self, x: Any) -> Any:
        self.taken, self.given = dict(_unpacked(x, self.inputs)), dict[Node, Any]()
        for node in self.order:
            if node.sources:
                self.taken[node] = _packed([self.given[source] for source in node.sources])
            self.given[node] = node.layer.forward(self.taken[node])
        return _packed([self.given[node] for node in self.outputs])

    def backward(self, x: Any, g: Any) -> Any:
        arriving, leaving = defaultdict(list), {}
        for node, grad in _unpacked(g, self.outputs):
            arriving[node].append(grad)
        for node in reversed(self.order):
            leaving[node] = node.layer.backward(self.taken[node], _total(arriving[node]))
            for source, grad in _unpacked(leaving[node], node.sources) if node.sources else ():
                arriving[source].append(grad)
        return _packed([leaving[node] for node in self.inputs])
