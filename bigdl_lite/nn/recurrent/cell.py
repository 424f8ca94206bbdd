"""The base of recurrent cells, and a stack of them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from bigdl_lite._core import Tensor
from bigdl_lite._engine import checks
from bigdl_lite._engine.declarations import argument, declared
from bigdl_lite._engine.tables import Activity
from bigdl_lite.nn.containers.composite import Composite
from bigdl_lite.nn.containers.plain import optional_module
from bigdl_lite.nn.module import Module

__all__ = ["Cell", "MultiRNNCell"]


def _input_and_state(x: Activity) -> list[Activity]:
    if isinstance(x, Tensor) or len(x) != 2:
        raise ValueError(
            "expected a table [input, hidden state]; Recurrent().add(cell) takes whole sequences"
        )
    return list(x)


class Cell(Composite):
    """One step of a recurrent network: from the table [x, hidden] to the table [y, hidden].

    `hidden` is a tensor of shape (N, size, ...) for each of `hidden_sizes`: a table if there are several.
    Either give a `step`, any module that maps those tables, or write the three methods in a subclass.
    A `projection` comes before `step`, on x alone, so `Recurrent` can run it once for all steps.
    """

    def __init__(
        self,
        hidden_sizes: Sequence[int],
        step: Module | None = None,
        projection: Module | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        super().__init__(dtype)
        self.hidden_sizes = checks.sizes("hidden_sizes", hidden_sizes)
        self.projection = optional_module("projection", projection)
        self.step = optional_module("step", step)
        if step is None and projection is not None:
            raise ValueError("a projection needs a step; a cell with its own methods runs its own layers")
        self._adopt_dtype(self.projection or self.step or self)
        self._zero = Tensor(1, dtype=self.dtype)

    def initial_state(self, x: Tensor) -> Activity:
        """The hidden state before the first step, whose input is x: zeros, unless overridden."""
        states = [self._zero.expand(x.size(0), size, *x.shape[2:]) for size in self.hidden_sizes]
        return states if len(states) > 1 else states[0]

    def update_output(self, x: Activity) -> Activity:
        if self.step is None:
            raise NotImplementedError("it has neither a step nor an update_output")
        given, state = _input_and_state(x)
        if self.projection is not None:
            given = self._forward_child("projection", self.projection, given)
        return self._forward_child("step", self.step, [given, state])

    def _backward(self, x: Activity, grad_output: Activity, to_input: bool, to_weights: bool) -> Any:
        if self.step is None:
            return super()._backward(x, grad_output, to_input, to_weights)
        if self.projection is None:
            return self._backward_child("step", self.step, x, grad_output, True, to_weights)
        projected = [self._output_of("projection", self.projection), x[1]]
        gradient, grad_state = self._backward_child(
            "step", self.step, projected, grad_output, True, to_weights
        )
        return [
            self._backward_child("projection", self.projection, x[0], gradient, True, to_weights),
            grad_state,
        ]

    def _is_its_step(self) -> bool:
        """Whether it only runs `projection` and `step`, so that a container may run those itself."""
        methods = "forward", "update_output", "update_grad_input", "acc_grad_parameters", "_backward"
        return all(getattr(type(self), name) is getattr(Cell, name) for name in methods)

    def _runs_children_back(self) -> bool:
        return self.step is not None


class DeclaredCell(Cell):
    """One of ours, whose `_build` sets the sizes and the modules."""

    def __init__(self, dtype: DTypeLike | None = np.float32) -> None:
        super().__init__([1], dtype=dtype)


def _checked_cells(name: str, value: object) -> list[Cell]:
    if not isinstance(value, list | tuple) or not value or not all(isinstance(each, Cell) for each in value):
        raise TypeError(f"{name} must be a list of cells, such as [LSTM(4, 4), GRU(4, 4)], not {value!r}")
    return list(value)


@declared
class MultiRNNCell(DeclaredCell):
    """A stack of cells as one: each takes the y of the one before. `hidden` is the table of their states."""

    cells: Sequence[Cell] = argument(_checked_cells, "modules")

    def _build(self) -> None:
        self.dtype, self.hidden_sizes = self.cells[0].dtype, self.cells[-1].hidden_sizes

    def initial_state(self, x: Tensor) -> Activity:
        return [cell.initial_state(x) for cell in self.cells]

    def update_output(self, x: Activity) -> Activity:
        y, states = _input_and_state(x)
        if isinstance(states, Tensor) or len(states) != len(self.cells):
            raise ValueError(f"expected a table of {len(self.cells)} hidden states, one for each cell")
        states = list(states)
        for place, cell in enumerate(self.cells):
            y, states[place] = self._forward_child(place, cell, [y, states[place]])
        return [y, states]

    def _backward(self, x: Activity, grad_output: Activity, to_input: bool, to_weights: bool) -> Any:
        gradient, grad_states = grad_output[0], list(grad_output[1])
        for place, cell in reversed(list(enumerate(self.cells))):
            given = self._output_of(place - 1, self.cells[place - 1])[0] if place else x[0]
            gradient, grad_states[place] = self._backward_child(
                place, cell, [given, x[1][place]], [gradient, grad_states[place]], True, to_weights
            )
        return [gradient, grad_states]
