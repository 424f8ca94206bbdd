"""Recurrent cells: one step, from [x, hidden] to [y, hidden].

Each makes its parts in the order in which BigDL draws their weights. `layers` lists them in the order of
BigDL's `get_weights`, and `noise_order` in that in which they draw their dropout.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from .affine import CMul, Linear
from .base import L1L2Regularizer as Penalty
from .base import Layer
from .convolution import SpatialConvolution, VolumetricConvolution
from .elementwise import HardSigmoid, ReLU, Sigmoid, SoftMax, SoftPlus, SoftSign, Tanh
from .shapes import Identity
from .tensor import Array, bernoulli

_NAMED = {
    "tanh": Tanh,
    "sigmoid": Sigmoid,
    "hard_sigmoid": HardSigmoid,
    "relu": ReLU,
    "softmax": SoftMax,
    "softplus": SoftPlus,
    "softsign": SoftSign,
    "linear": Identity,
}


def activation_of(given: Layer | str | None, default: str) -> Layer:
    return given if isinstance(given, Layer) else _NAMED[given or default]()


class _Dropped(Linear):
    """A Linear behind a dropout that keeps its mask for a whole sequence."""

    def __init__(self, p: float, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.p = p

    def draw_noise(self, batch: int) -> None:
        """Draw the mask."""
        ones = np.ones((batch, self.weight.shape[1]))
        self.noise = bernoulli(ones, 1 - self.p) / (1 - self.p) if self.is_training else ones

    def forward(self, x: Array) -> Any:
        return super().forward(x * self.noise)

    def backward(self, x: Array, g: Array) -> Any:
        return super().backward(x * self.noise, g) * self.noise


def _side_by_side(parts: list[Any], x: Array) -> Array:
    return np.concatenate([part.forward(x) for part in parts], 1)


def _back_through(parts: list[Any], x: Array, g: Array) -> Any:
    """The gradient of `_side_by_side`'s input."""
    return sum(part.backward(x, share) for part, share in zip(parts, np.split(g, len(parts), 1), strict=True))


class Cell(Layer):
    """The base of cells."""

    state_sizes: list[int]
    noise_order: tuple[_Dropped, ...] = ()

    def begin(self, x: Array) -> Any:
        """Draw a sequence's dropout, and give the zeros that it starts from. x is its first step."""
        for part in self.noise_order:
            part.draw_noise(len(x))
        states = [np.zeros((len(x), size, *x.shape[2:])) for size in self.state_sizes]
        return states if len(states) > 1 else states[0]


class RnnCell(Cell):
    """h = activation(W x + b + U h + d)."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        activation: Layer | str,
        isInputWithBias: bool = True,
        isHiddenWithBias: bool = True,
        wRegularizer: Penalty | None = None,
        uRegularizer: Penalty | None = None,
        bRegularizer: Penalty | None = None,
    ) -> None:
        self.state_sizes, self.activation = [hidden_size], activation_of(activation, "tanh")
        self.w = Linear(input_size, hidden_size, isInputWithBias, wRegularizer, bRegularizer)
        self.u = Linear(hidden_size, hidden_size, isHiddenWithBias, uRegularizer)
        self.layers.extend([self.w, self.u])

    def forward(self, given: list[Any]) -> Any:
        self.total = self.w.forward(given[0]) + self.u.forward(given[1])
        return [self.activation.forward(self.total)] * 2

    def backward(self, given: list[Any], g: list[Any]) -> Any:
        grad_total = self.activation.backward(self.total, g[0] + g[1])
        return [self.w.backward(given[0], grad_total), self.u.backward(given[1], grad_total)]


class GRU(Cell):
    """r, z = inner(W x + b + U h); n = activation(W' x + b' + V (r * h)); h = z * h + (1 - z) * n."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        p: float = 0,
        activation: Layer | str | None = None,
        inner_activation: Layer | str | None = None,
        wRegularizer: Penalty | None = None,
        uRegularizer: Penalty | None = None,
        bRegularizer: Penalty | None = None,
    ) -> None:
        size = hidden_size
        self.state_sizes = [size]
        self.outer, self.inner = activation_of(activation, "tanh"), activation_of(inner_activation, "sigmoid")
        self.w: list[Any]
        self.u: list[Any]
        if p:
            self.w = [_Dropped(p, input_size, size, True, wRegularizer, bRegularizer) for _ in "rz"]
            self.u = [_Dropped(p, size, size, False, wRegularizer) for _ in "rz"]
            self.w.append(_Dropped(p, input_size, size, True, wRegularizer, bRegularizer))
            self.v = _Dropped(p, size, size, False, uRegularizer)
            self.noise_order = (*self.w[:2], *self.u, self.w[2], self.v)
            self.layers.extend([self.w[1], self.w[0], self.u[1], self.u[0], self.v, self.w[2]])
        else:
            self.u = [Linear(size, 2 * size, False, uRegularizer)]
            self.v = _Dropped(0, size, size, False, uRegularizer)
            self.w = [Linear(input_size, 3 * size, True, wRegularizer, bRegularizer)]
            self.noise_order = (self.v,)  # which keeps every element, but takes its random numbers
            self.layers.extend([*self.w, *self.u, self.v])

    def forward(self, given: list[Any]) -> Any:
        x, h = given
        from_x, from_h = np.split(_side_by_side(self.w, x), 3, 1), np.split(_side_by_side(self.u, h), 2, 1)
        self.sums = [from_x[0] + from_h[0], from_x[1] + from_h[1]]
        self.r, self.z = map(self.inner.forward, self.sums)
        self.sums.append(from_x[2] + self.v.forward(self.r * h))
        self.n = self.outer.forward(self.sums[2])
        return [self.z * h + (1 - self.z) * self.n] * 2

    def backward(self, given: list[Any], g: list[Any]) -> Any:
        (x, h), grad_h = given, g[0] + g[1]
        grad_n = self.outer.backward(self.sums[2], grad_h * (1 - self.z))
        grad_reset_h = self.v.backward(self.r * h, grad_n)
        grad_r = self.inner.backward(self.sums[0], grad_reset_h * h)
        grad_z = self.inner.backward(self.sums[1], grad_h * (h - self.n))
        through_gates = _back_through(self.u, h, np.concatenate([grad_r, grad_z], 1))
        grad_x = _back_through(self.w, x, np.concatenate([grad_r, grad_z, grad_n], 1))
        return [grad_x, grad_h * self.z + grad_reset_h * self.r + through_gates]


class _Memory(Cell):
    """c = f * c + i * g, and h = o * outer(c). Each of the four is an activation of its share of W x + U h.

    With peepholes, i and f add a factor times the old c to their shares, and o one times the new.
    """

    order = "ifgo"  # of the shares
    w: list[Any]
    u: list[Any]
    peepholes: dict[str, CMul]
    outer: Layer
    inner: Layer

    def forward(self, given: list[Any]) -> Any:
        x, (h, c) = given
        shares = np.split(_side_by_side(self.w, x) + _side_by_side(self.u, h), 4, 1)
        self.sums, self.gates = dict(zip(self.order, shares, strict=True)), dict[str, Array]()
        i, f, g = (self._open(name, c) for name in "ifg")
        self.c = f * c + i * g
        h = self._open("o", self.c) * self.outer.forward(self.c)
        return [h, [h, self.c]]

    def _open(self, name: str, c: Array) -> Array:
        if name in self.peepholes:
            self.sums[name] = self.sums[name] + self.peepholes[name].forward(c)
        self.gates[name] = (self.outer if name == "g" else self.inner).forward(self.sums[name])
        return self.gates[name]

    def backward(self, given: list[Any], g: list[Any]) -> Any:
        (x, (h, c)), grad_h, gates, grad_sums = given, g[0] + g[1][0], self.gates, {}

        def close(name: str, c: Array, gradient: Array) -> Any:
            """What reaches c through the gate's peephole."""
            grad_sums[name] = (self.outer if name == "g" else self.inner).backward(self.sums[name], gradient)
            return self.peepholes[name].backward(c, grad_sums[name]) if name in self.peepholes else 0

        grad_c = g[1][1] + self.outer.backward(self.c, grad_h * gates["o"])
        grad_c = grad_c + close("o", self.c, grad_h * self.outer.forward(self.c))
        peeped = (
            close("i", c, grad_c * gates["g"])
            + close("f", c, grad_c * c)
            + close("g", c, grad_c * gates["i"])
        )
        joined = np.concatenate([grad_sums[name] for name in self.order], 1)
        return [
            _back_through(self.w, x, joined),
            [_back_through(self.u, h, joined), grad_c * gates["f"] + peeped],
        ]


class LSTM(_Memory):
    """Without peepholes. With dropout, the state's products have biases too, and take x's regularisers."""

    order = "igfo"

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        p: float = 0,
        activation: Layer | str | None = None,
        inner_activation: Layer | str | None = None,
        wRegularizer: Penalty | None = None,
        uRegularizer: Penalty | None = None,
        bRegularizer: Penalty | None = None,
    ) -> None:
        size = hidden_size
        self.state_sizes, self.peepholes = [size, size], {}
        self.outer, self.inner = activation_of(activation, "tanh"), activation_of(inner_activation, "sigmoid")
        if p:
            self.w = [_Dropped(p, input_size, size, True, wRegularizer, bRegularizer) for _ in self.order]
            self.u = [_Dropped(p, size, size, True, wRegularizer, bRegularizer) for _ in self.order]
            self.noise_order = (*self.w, *self.u)
        else:
            self.u = [Linear(size, 4 * size, False, uRegularizer)]
            self.w = [Linear(input_size, 4 * size, True, wRegularizer, bRegularizer)]
        self.layers.extend(self.w[::-1] + self.u[::-1])


class LSTMPeephole(_Memory):
    """With peepholes, tanh and the sigmoid."""

    def __init__(
        self,
        input_size: int = 4,
        hidden_size: int = 3,
        p: float = 0,
        wRegularizer: Penalty | None = None,
        uRegularizer: Penalty | None = None,
        bRegularizer: Penalty | None = None,
    ) -> None:
        size = hidden_size
        self.state_sizes, self.outer, self.inner = [size, size], Tanh(), Sigmoid()
        self.w, self.u, self.peepholes, parts = [], [], {}, {}
        for name in self.order:
            if p:
                self.w.append(_Dropped(p, input_size, size, True, wRegularizer, bRegularizer))
            self.u.append(
                _Dropped(p, size, size, False, uRegularizer) if p else Linear(size, size, False, uRegularizer)
            )
            parts[name] = [*self.w[-1:], self.u[-1]]
            if name != "g":
                self.peepholes[name] = CMul([size])
                parts[name].append(self.peepholes[name])
        if p:
            self.noise_order = tuple(part for name in "figo" for part in parts[name][:2])
        else:
            self.w = [Linear(input_size, 4 * size, True, wRegularizer, bRegularizer)]
            self.layers.extend(self.w)
        self.layers.extend(part for name in "figo" for part in parts[name][::-1])


class ConvLSTMPeephole(_Memory):
    """With convolutions for products, and a peephole factor for each channel."""

    axes = 2
    kind: Any = SpatialConvolution

    def __init__(
        self,
        input_size: int,
        output_size: int,
        kernel_i: int,
        kernel_c: int,
        stride: int = 1,
        padding: int = -1,
        activation: Layer | str | None = None,
        inner_activation: Layer | str | None = None,
        wRegularizer: Penalty | None = None,
        uRegularizer: Penalty | None = None,
        bRegularizer: Penalty | None = None,
        cRegularizer: Penalty | None = None,
        with_peephole: bool = True,
    ) -> None:
        size = output_size

        def convolution(planes: int, kernel: int, **options: Any) -> Layer:
            window = [each for each in (kernel, stride, padding) for _ in range(self.axes)]
            made: Layer = self.kind(planes, size, *window, **options)
            return made

        self.state_sizes = [size, size]
        self.outer, self.inner = activation_of(activation, "tanh"), activation_of(inner_activation, "sigmoid")
        self.w, self.u, self.peepholes, parts = [], [], {}, {}
        for name in self.order:
            self.w.append(
                convolution(input_size, kernel_i, wRegularizer=wRegularizer, bRegularizer=bRegularizer)
            )
            self.u.append(convolution(size, kernel_c, wRegularizer=uRegularizer, with_bias=False))
            parts[name] = [self.w[-1], self.u[-1]]
            if with_peephole and name != "g":
                self.peepholes[name] = CMul([1, size, *[1] * self.axes], cRegularizer)
                parts[name].append(self.peepholes[name])
        self.layers.extend(part for name in "figo" for part in parts[name])


class ConvLSTMPeephole3D(ConvLSTMPeephole):
    """The same on volumes."""

    axes, kind = 3, VolumetricConvolution


class MultiRNNCell(Cell):
    """Each cell takes the y of the one before, and `hidden` lists their states."""

    def __init__(self, cells: list[Cell]) -> None:
        self.cells = cells
        self.layers.extend(cells)

    def begin(self, x: Array) -> Any:
        return [cell.begin(x) for cell in self.cells]

    def forward(self, given: list[Any]) -> Any:
        y, self.inputs, states = given[0], [], []
        for cell, state in zip(self.cells, given[1], strict=True):
            self.inputs.append([y, state])
            y, new_state = cell.forward([y, state])
            states.append(new_state)
        return [y, states]

    def backward(self, given: list[Any], g: list[Any]) -> Any:
        grad_y, grad_states = g[0], list(g[1])
        for i in reversed(range(len(self.cells))):
            grad_y, grad_states[i] = self.cells[i].backward(self.inputs[i], [grad_y, grad_states[i]])
        return [grad_y, grad_states]
