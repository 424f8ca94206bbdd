"""Layers over sequences of shape (N, T, ...), and embeddings."""

from __future__ import annotations

import copy
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .base import L1L2Regularizer, Layer, Parameter, another_use, one_penalty
from .cells import Cell
from .initializers import RandomNormal
from .tables import CAddTable, zeros_like
from .tensor import Array


class Recurrent(Layer):
    """Runs its cell from the first step to the last. A regulariser applies once for all steps."""

    first_state: Any = None

    def add(self, cell: Cell) -> None:
        """Give it its cell."""
        self.cell = cell
        self.layers.append(cell)

    def set_hidden_state(self, state: Any) -> None:
        """Start from this, not from zeros."""
        self.first_state = state

    def get_hidden_state(self) -> Any:
        """The state after the last step."""
        return self.last_state

    def _run(self, first: Array, later: list[Array | None]) -> Array:
        """A later step whose input is None takes the y before it."""
        zeros = self.cell.begin(first)
        y, state, outputs = first, zeros if self.first_state is None else self.first_state, []
        self.steps: list[tuple[Layer, Any]] = []
        for x in [first, *later]:
            use, given = another_use(self.cell), [y if x is None else x, state]
            self.steps.append((use, given))
            y, state = use.forward(given)
            outputs.append(y)
        self.last_state = state
        return np.stack(outputs, 1)

    def _run_back(self, g: Array, feeds_back: bool) -> list[Array]:
        grad_state, gradients = zeros_like(self.last_state), list[Array]()
        with one_penalty(self):
            for time, (use, given) in reversed(list(enumerate(self.steps))):
                fed_back = gradients[0] if feeds_back and gradients else 0
                gradient, grad_state = use.backward(given, [g[:, time] + fed_back, grad_state])
                gradients.insert(0, gradient)
        return gradients

    def forward(self, x: Array) -> Any:
        return self._run(x[:, 0], [x[:, time] for time in range(1, x.shape[1])])

    def backward(self, x: Array, g: Array) -> Any:
        return np.stack(self._run_back(g, feeds_back=False), 1)


@dataclass
class RecurrentDecoder(Recurrent):
    """The first step takes x, and each later one the y before it."""

    output_length: int

    def forward(self, x: Array) -> Any:
        return self._run(x, [None] * (self.output_length - 1))

    def backward(self, x: Array, g: Array) -> Any:
        return self._run_back(g, feeds_back=True)[0]


@dataclass
class BiRecurrent(Layer):
    """Merges a cell's run from the first step with a copy's from the last. By default it adds them."""

    merge: Layer | None = None

    def add(self, cell: Cell) -> None:
        """Give it its cell. Both directions start with the same weights."""
        self.forwards, self.backwards, self.merger = Recurrent(), Recurrent(), self.merge or CAddTable()
        self.forwards.add(cell)
        self.backwards.add(copy.deepcopy(cell))
        self.layers.extend([self.forwards, self.backwards, self.merger])

    def forward(self, x: Array) -> Any:
        self.both = [self.forwards.forward(x), self.backwards.forward(x[:, ::-1])[:, ::-1]]
        return self.merger.forward(self.both)

    def backward(self, x: Array, g: Array) -> Any:
        first, second = self.merger.backward(self.both, g)
        return (
            self.forwards.backward(x, first) + self.backwards.backward(x[:, ::-1], second[:, ::-1])[:, ::-1]
        )


class Bottle(Layer):
    """Merges the leading dimensions into one, so that the module gets `n_input_dim`, and parts them again."""

    def __init__(self, module: Layer, n_input_dim: int = 2, n_output_dim1: int | None = None) -> None:
        self.layers.append(module)
        self.n_input_dim = n_input_dim

    def _leading(self, x: Array) -> int:
        return max(x.ndim - self.n_input_dim + 1, 1)

    def forward(self, x: Array) -> Any:
        count = self._leading(x)
        y = self.layers[0].forward(x.reshape(-1, *x.shape[count:]))
        return y.reshape(*x.shape[:count], *y.shape[1:])

    def backward(self, x: Array, g: Array) -> Any:
        x_rows, g_rows = (each.reshape(-1, *each.shape[self._leading(x) :]) for each in (x, g))
        return self.layers[0].backward(x_rows, g_rows).reshape(x.shape)


class TimeDistributed(Bottle):
    """Runs the model on all N * T steps as one batch."""

    def __init__(self, model: Layer) -> None:
        super().__init__(model)

    def _leading(self, x: Array) -> int:
        return 2


@dataclass
class Masking(Layer):
    """Zeroes each step whose elements all equal `mask_value`."""

    mask_value: float

    def forward(self, x: Array) -> Any:
        return self.backward(x, x)

    def backward(self, x: Array, g: Array) -> Any:
        kept = (x != self.mask_value).any(tuple(range(2, x.ndim)), keepdims=True)
        return np.where(kept, g, 0)


@dataclass
class LookupTable(Layer):
    """y = weight[x - 1]. The row `padding_value` isn't trained.

    Looking a row up limits its norm: in training mode, for good.
    """

    n_index: int
    n_output: int
    padding_value: float = 0
    max_norm: float = math.inf
    norm_type: float = 2
    should_scale_grad_by_freq: bool = False
    wRegularizer: L1L2Regularizer | None = None
    mask_zero: bool = False

    def __post_init__(self) -> None:
        self.table = self.weight = Parameter(
            (self.n_index, self.n_output), RandomNormal(0, 1), self.wRegularizer, "DEFAULT"
        )

    def forward(self, x: Array) -> Any:
        table = self.table.value if self.is_training else self.table.value.copy()
        if self.mask_zero and self.padding_value:
            table[int(self.padding_value) - 1] = 0
        for row in np.unique(x[x > 0]).astype(int) - 1:
            if (norm := np.linalg.norm(table[row], self.norm_type)) > self.max_norm:
                table[row] *= self.max_norm / (norm + 1e-7)
        return np.where(x[..., None] > 0, table[x.astype(int) - 1], 0)

    def backward(self, x: Array, g: Array) -> Any:
        uses = (x.reshape(-1, 1) == np.arange(1, self.n_index + 1)) & (x.reshape(-1, 1) != self.padding_value)
        shares = uses / np.maximum(uses.sum(0), 1) if self.should_scale_grad_by_freq else uses
        self.table.accumulate(shares.T @ g.reshape(-1, self.n_output))
        return np.zeros_like(x)
