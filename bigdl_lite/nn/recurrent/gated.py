"""BigDL's recurrent cells, each a graph of plain layers.

A graph's shape decides the order of its weights and of its random draws, so these have the shapes of BigDL's.
An activation is a layer, or the name that Keras has for one. Dropout drops the same elements at every step.
"""

from __future__ import annotations

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from bigdl_lite._engine.declarations import argument, declared, flag, integer, number, regularizer
from bigdl_lite._engine.labels import label
from bigdl_lite.nn import activations
from bigdl_lite.nn.arithmetic import CMul
from bigdl_lite.nn.containers.graph import Input, Model
from bigdl_lite.nn.containers.plain import ConcatTable, Sequential
from bigdl_lite.nn.dropout import Dropout
from bigdl_lite.nn.linear import Linear
from bigdl_lite.nn.module import Module, Node
from bigdl_lite.nn.recurrent.cell import DeclaredCell
from bigdl_lite.nn.recurrent.fused import Gates, Path
from bigdl_lite.nn.shapes.views import Identity, Narrow
from bigdl_lite.nn.tables.arithmetic import CAddTable, CMulTable
from bigdl_lite.nn.tables.structure import FlattenTable, JoinTable, NarrowTable, SelectTable

__all__ = ["GRU", "LSTM", "LSTMPeephole", "RnnCell"]

_BY_NAME: dict[str, Callable[..., Module]] = {
    "tanh": activations.Tanh,
    "sigmoid": activations.Sigmoid,
    "hard_sigmoid": activations.HardSigmoid,
    "relu": activations.ReLU,
    "softmax": activations.SoftMax,
    "softplus": activations.SoftPlus,
    "softsign": activations.SoftSign,
    "linear": partial(activations.MulConstant, 1),  # BigDL's cells don't take an Identity
}


def checked_activation(name: str, value: object) -> object:
    if isinstance(value, str) and value not in _BY_NAME:
        raise ValueError(f"{name} must be a layer or one of {', '.join(map(repr, _BY_NAME))}, not {value!r}")
    if not isinstance(value, str | Module | None):
        raise TypeError(f"{name} must be a layer such as Tanh(), or its name, not {value!r}")
    return value


def activation_layer(activation: Module | str, dtype: np.dtype[Any]) -> Module:
    checked_activation("activation", activation)
    if not isinstance(activation, Module):
        return _BY_NAME[activation](dtype=dtype)
    if activation.dtype != dtype:
        raise TypeError(f"the layer is {dtype}, so its activation {label(activation)} needs that dtype=")
    return activation


class GraphCell(DeclaredCell):
    """Shorthands for writing a cell's graph."""

    uRegularizer: Any

    def _layer_for(self, activation: Module | str | None, default: str) -> Module:
        return activation_layer(activation or default, self.dtype)

    def _on(self, nodes: Node | list[Node], kind: Callable[..., Module], *arguments: Any) -> Node:
        return kind(*arguments, dtype=self.dtype)(nodes)

    def _sum(self, *nodes: Node) -> Node:
        return self._on(list(nodes), CAddTable)

    def _product(self, *nodes: Node) -> Node:
        return self._on(list(nodes), CMulTable)

    def _from_input(self, inputs: int, outputs: int, with_bias: bool = True) -> Linear:
        return Linear(inputs, outputs, with_bias, self.wRegularizer, self.bRegularizer, dtype=self.dtype)

    def _from_state(self, inputs: int, outputs: int, with_bias: bool = False) -> Linear:
        return Linear(inputs, outputs, with_bias, self.uRegularizer, dtype=self.dtype)

    def _dropped(self, p: float, linear: Linear) -> Path:
        return Path(linear, Dropout(p, dtype=self.dtype))

    def _with_state(self, x: Node, h: Node, new_h: Node) -> None:
        # With an Identity for the state, BigDL may add gradients into its first state after loading our file.
        self.step = Model([x, h], [self._on(new_h, Identity), self._on(new_h, activations.MulConstant, 1)])

    def _with_two_states(self, inputs: list[Node], new_h: Node, new_c: Node) -> None:
        """The graph takes and gives three tensors, and the step [x, [h, c]]."""
        graph = Model(inputs, [self._on(new_h, Identity), self._on(new_h, Identity), new_c])
        nested = ConcatTable().add(SelectTable(1, dtype=self.dtype)).add(NarrowTable(2, 2, dtype=self.dtype))
        self.step = Sequential().add(FlattenTable(self.dtype)).add(graph).add(nested)

    def setWRegularizer(self, wRegularizer: object) -> None:
        """Always raises: the layers within a cell get their regularisers when it is made."""
        raise ValueError(f"{label(self)} takes its regularisers only when it is made")

    def setBRegularizer(self, bRegularizer: object) -> None:
        """Always raises, as `setWRegularizer` does."""
        self.setWRegularizer(bRegularizer)


@declared
class RnnCell(GraphCell):
    """h = y = activation(W x + b + U h + d), for x of shape (N, input_size).

    The weights are W, b, U and d. `wRegularizer`, `bRegularizer` and `uRegularizer` apply to the first three.
    """

    input_size: int = integer(least=1)
    hidden_size: int = integer(least=1)
    activation: Any = argument(checked_activation, "module")
    isInputWithBias: bool = flag(default=True)
    isHiddenWithBias: bool = flag(default=True)
    wRegularizer: Any = regularizer(default=None)
    uRegularizer: Any = regularizer(default=None)
    bRegularizer: Any = regularizer(default=None)

    def _build(self) -> None:
        size, self.activation = self.hidden_size, self._layer_for(self.activation, "tanh")
        self.hidden_sizes = [size]
        self.projection = self._from_input(self.input_size, size, self.isInputWithBias)
        recurrence = self._from_state(size, size, self.isHiddenWithBias)
        x, h = Input(self.dtype), recurrence()
        self._with_state(x, h, self.activation(self._sum(x, h)))
        self._gates = Gates([], [Path(recurrence)], self.activation, self.activation)


@declared
class LSTM(GraphCell):
    """Long short-term memory, for x of shape (N, input_size). `hidden` is [h, c].

    W x + b + U h has four parts: i, g, f and o. g goes through `activation` (tanh), and the others through
    `inner_activation` (sigmoid). Then c = f * c + i * g, and h = y = o * activation(c).

    The weights are W, b and U. With dropout `p`, each part has a W and b for x, and another for h.
    """

    input_size: int = integer(least=1)
    hidden_size: int = integer(least=1)
    p: float = number(0, 1, default=0.0)
    activation: Any = argument(checked_activation, "module", default=None)
    inner_activation: Any = argument(checked_activation, "module", default=None)
    wRegularizer: Any = regularizer(default=None)
    uRegularizer: Any = regularizer(default=None)
    bRegularizer: Any = regularizer(default=None)

    def _build(self) -> None:
        size, (x, h, c) = self.hidden_size, [Input(self.dtype) for _ in range(3)]
        outer = self.activation = self._layer_for(self.activation, "tanh")
        inner = self.inner_activation = self._layer_for(self.inner_activation, "sigmoid")
        self.hidden_sizes = [size, size]
        if self.p:
            inputs, states = (
                [self._dropped(self.p, self._from_input(width, size)) for _ in range(4)]
                for width in (self.input_size, size)
            )
            shares = [
                self._on([path(node) for path in paths], JoinTable, 1, 1)
                for paths, node in ((inputs, x), (states, h))
            ]
        else:
            inputs, states = [], [Path(self._from_state(size, 4 * size))]
            self.projection, shares = self._from_input(self.input_size, 4 * size), [x, states[0](h)]
        sums = self._sum(*shares)
        i, g, f, o = (
            squash(self._on(sums, Narrow, 2, 1 + part * size, size))
            for part, squash in enumerate([inner, outer, copy.deepcopy(inner), copy.deepcopy(inner)])
        )
        new_c = self._sum(self._product(i, g), self._product(f, c))
        self._with_two_states([x, h, c], self._product(copy.deepcopy(outer)(new_c), o), new_c)
        self._gates = Gates(inputs, states, outer, inner)


@declared
class GRU(GraphCell):
    """A gated recurrent unit, for x of shape (N, input_size).

    W x + b has three parts. The first two, plus U h, go through `inner_activation` (sigmoid) to give r and z.
    The third, plus V (r * h), goes through `activation` (tanh) to give g. Then h = y = z * h + (1 - z) * g.

    The weights are W, b, U and V. With dropout `p`, each part has its own.
    """

    input_size: int = integer(least=1)
    hidden_size: int = integer(least=1, scala="outputSize")
    p: float = number(0, 1, default=0.0)
    activation: Any = argument(checked_activation, "module", default=None)
    inner_activation: Any = argument(checked_activation, "module", default=None)
    wRegularizer: Any = regularizer(default=None)
    uRegularizer: Any = regularizer(default=None)
    bRegularizer: Any = regularizer(default=None)

    def _build(self) -> None:
        size, p, x, h = self.hidden_size, self.p, Input(self.dtype), Input(self.dtype)
        outer = self.activation = self._layer_for(self.activation, "tanh")
        inner = self.inner_activation = self._layer_for(self.inner_activation, "sigmoid")
        self.hidden_sizes = [size]
        if p:
            inputs = [self._dropped(p, self._from_input(self.input_size, size)) for _ in range(2)]
            states = [
                self._dropped(p, Linear(size, size, False, self.wRegularizer, dtype=self.dtype))
                for _ in range(2)
            ]
            shares = [
                self._on([path(node) for path in paths], JoinTable, 2, 0)
                for paths, node in ((inputs, x), (states, h))
            ]
            inputs.append(self._dropped(p, self._from_input(self.input_size, size)))
            third = inputs[2](x)
        else:
            inputs, states = [], [Path(self._from_state(size, 2 * size))]
            shares = [self._on(x, Narrow, 2, 1, 2 * size), states[0](h)]
            third = self._on(x, Narrow, 2, 1 + 2 * size, size)
        states.append(self._dropped(p, self._from_state(size, size)))  # which draws even if p is 0
        self.projection = None if p else self._from_input(self.input_size, 3 * size)
        sums = self._sum(*shares)
        r = inner(self._on(sums, Narrow, 2, 1, size))
        z = copy.deepcopy(inner)(self._on(sums, Narrow, 2, 1 + size, size))
        g = outer(self._sum(third, states[-1](self._product(h, r))))
        rest = self._on(self._on(z, activations.MulConstant, -1), activations.AddConstant, 1)
        self._with_state(x, h, self._sum(self._product(g, rest), self._product(h, z)))
        self._gates = Gates(inputs, states, outer, inner)


@declared
class LSTMPeephole(GraphCell):
    """An LSTM whose gates also see c, for x of shape (N, input_size). `hidden` is [h, c].

    W x + b has four parts: i, f, g and o. Each adds a U h of its own. i and f add a trained vector times the
    old c, and o one times the new. With dropout `p`, each part has its own W and b too.
    """

    input_size: int = integer(least=1, default=4)
    hidden_size: int = integer(least=1, default=3)
    p: float = number(0, 1, default=0.0)
    wRegularizer: Any = regularizer(default=None)
    uRegularizer: Any = regularizer(default=None)
    bRegularizer: Any = regularizer(default=None)

    def _build(self) -> None:
        size, p, (x, h, c) = self.hidden_size, self.p, [Input(self.dtype) for _ in range(3)]
        self.hidden_sizes = [size, size]
        inputs: list[Path] = []
        states: list[Path] = []
        peepholes: list[Module] = []

        def shares(part: int) -> tuple[Node, Node]:
            if not p:
                states.append(Path(self._from_state(size, size)))
                return self._on(x, Narrow, 2, 1 + part * size, size), states[-1](h)
            inputs.append(self._dropped(p, self._from_input(self.input_size, size)))
            states.append(self._dropped(p, self._from_state(size, size)))
            return inputs[-1](x), states[-1](h)

        def gate(part: int, seen: Node) -> Node:
            terms = *shares(part), self._on(seen, CMul, [size])
            peepholes.append(terms[-1].module)
            return self._on(self._sum(*terms), activations.Sigmoid)

        i, f, g = gate(0, c), gate(1, c), self._on(self._sum(*shares(2)), activations.Tanh)
        new_c = self._sum(self._product(f, c), self._product(i, g))
        self._with_two_states(
            [x, h, c], self._product(gate(3, new_c), self._on(new_c, activations.Tanh)), new_c
        )
        self.projection = None if p else self._from_input(self.input_size, 4 * size)
        self._gates = Gates(inputs, states, g.module, i.module, peepholes)
