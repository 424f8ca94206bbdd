"""Containers that run a cell over the steps of a sequence."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from bigdl_lite import _ops
from bigdl_lite._core import Tensor, as_arrays, shapes
from bigdl_lite._engine.buffers import add_up, shaped_like, zeroed_like
from bigdl_lite._engine.calls import current_pass
from bigdl_lite._engine.declarations import argument, declared, flag, integer
from bigdl_lite._engine.labels import label
from bigdl_lite._engine.state import buffer_names
from bigdl_lite._engine.tables import Activity, describe, from_user, map_tensors, tensors_of
from bigdl_lite.nn import _dimensions
from bigdl_lite.nn.containers.folding import TimeDistributed
from bigdl_lite.nn.containers.plain import ConcatTable, Container, ParallelTable, Sequential, optional_module
from bigdl_lite.nn.dropout import same_noise
from bigdl_lite.nn.module import Module
from bigdl_lite.nn.recurrent.cell import Cell
from bigdl_lite.nn.recurrent.fused import FusedSteps
from bigdl_lite.nn.shapes.views import Identity, Reverse
from bigdl_lite.nn.tables.arithmetic import CAddTable
from bigdl_lite.nn.tables.structure import BifurcateSplitTable

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["BiRecurrent", "Recurrent", "RecurrentDecoder"]


def _first_cell(container: Container, model: object) -> Cell:
    if not isinstance(model, Cell):
        raise TypeError(f"{label(container)} holds a cell, such as LSTM(4, 3), not {model!r}")
    if container.modules:
        raise ValueError(f"{label(container)} has its cell already; stack several in a Sequential")
    return model


def _step(time: int) -> str:
    return f"step {time + 1}"


@declared
class Recurrent(FusedSteps):
    """Runs the cell that is added to it over x of shape (N, T, ...), and gives its y for each step.

    Each call starts from zeros, or from what `set_hidden_state` has set.
    """

    def _build(self) -> None:
        self._given_state: Activity = None
        self._first_state: Activity = self.declare_buffer("_first_state")
        self._last_state: Activity = self.declare_buffer("_last_state")
        self._grad_last_state: Activity = self.declare_buffer("_grad_last_state")
        self._grad_steps = self.declare_buffer("_grad_steps")

    def add(self, model: Module) -> Self:
        """Give it its cell, and return the container."""
        cell = _first_cell(self, model)
        super().add(cell)
        if cell._is_its_step() and cell.projection is not None and not isinstance(self, RecurrentDecoder):
            self.modules.insert(0, TimeDistributed(cell.projection).training(cell.projection.is_training()))
        return self

    def _adopt_dtype(self, child: Module) -> None:
        self.dtype = child.dtype
        for name in buffer_names(self, persistent=False):
            self.declare_buffer(name)

    def get_cell(self) -> Cell:
        """The cell."""
        if not self.modules or not isinstance(cell := self.modules[-1], Cell):
            raise ValueError("it has no cell: add one, such as LSTM(4, 3)")
        return cell

    def get_hidden_state(self) -> Any:
        """A copy of the hidden state after the last step of the last `forward`: an array, or a list."""
        if self._last_call.input_shapes is None:
            raise RuntimeError(
                f"{label(self)}: get_hidden_state needs a forward before it; predict keeps nothing"
            )
        return as_arrays(self._last_state)

    def set_hidden_state(self, states: Any) -> Self:
        """Start each later call from a copy of this: a row a sample, or one for all. None undoes it."""
        dtype = self.dtype
        given = (
            None
            if states is None
            else map_tensors(lambda each: Tensor(each, dtype=dtype), from_user(states, dtype))
        )
        self._given_state = given
        return self

    def _start(self, x: Tensor) -> Activity:
        """The first state, for a first step whose input is x."""
        initial = self.get_cell().initial_state(x)
        self._first_state = shaped_like(self._first_state, initial)
        given = initial if self._given_state is None or len(x) == 0 else self._given_state
        if shapes(given) not in (shapes(initial), map_tensors(lambda each: (1, *each.shape[1:]), initial)):
            hint = "; predict works in batches, so give it a batch_size" if current_pass().predicts else ""
            raise ValueError(
                f"expected a hidden state of shape {shapes(initial)}, but {shapes(given)} was set{hint}"
            )
        for target, source in zip(tensors_of(self._first_state), tensors_of(given), strict=True):
            _ops.copy(target, source)
        return self._first_state

    def _fuses(self) -> bool:
        cell = self.get_cell()
        return cell._is_its_step() and hasattr(cell, "_gates") and cell._gates.fuse()

    def _stepper(self) -> Module:
        """What is left to do at each step, if the projection has been run for all."""
        cell = self.get_cell()
        return cell.step if len(self.modules) > 1 and cell.step is not None else cell

    def update_output(self, x: Activity) -> Tensor:
        if len(shape := _dimensions.shape_of(x)) < 3 or shape[1] == 0:
            raise ValueError("expected shape (N, T, features, ...), with T at least 1")
        cell: Any = self.get_cell()
        if (fuses := self._fuses()) and shape[2:] != (cell.input_size,):
            raise ValueError(f"expected shape (N, T, {cell.input_size})")
        first = self._start(x[:, 0])
        if len(self.modules) > 1:
            x = self._forward_child(0, self.modules[0], x)
        if not fuses:
            return self._forward_steps(shape[1], lambda time, _: x[:, time])
        y, self._last_state = self._fused_forward(cell, x, first)
        return y

    def _forward_steps(self, count: int, input_at: Callable[[int, Any], Tensor]) -> Tensor:
        """`input_at` takes the time, and the step before's y."""
        stepper, y, state = self._stepper(), None, self._first_state
        output: Tensor = self.output
        with same_noise():
            for time in range(count):
                result = self._forward_child(_step(time), stepper, [input_at(time, y), state])
                if isinstance(result, Tensor) or len(result) != 2 or not isinstance(result[0], Tensor):
                    raise ValueError(f"a cell must give the table [y, hidden], but gave {describe(result)}")
                y, state = result
                if time == 0:
                    output.resize(*y.shape[:1], count, *y.shape[1:])
                if shapes([y, state]) != shapes([output[:, 0], self._first_state]):
                    raise ValueError(
                        f"a cell must keep its state's shape, {shapes(self._first_state)}, "
                        f"but gave {describe(result)}"
                    )
                _ops.copy(output[:, time], y)
        self._last_state = state
        return output

    def _backward(self, x: Activity, grad_output: Activity, to_input: bool, to_weights: bool) -> Any:
        projects = len(self.modules) > 1
        steps = self._output_of(0, self.modules[0]) if projects else x
        if self._fuses():
            gradient = self._fused_backward(
                self.get_cell(), steps, self._first_state, grad_output, to_input, to_weights
            )
        else:
            gradient = (self._grad_steps if projects else self.grad_input).resize_as(steps)
            grad_state = self._no_state_gradient()
            for time in reversed(range(steps.size(1))):
                grad_step, grad_state = self._step_back(
                    time, steps[:, time], [grad_output[:, time], grad_state], to_weights
                )
                _ops.copy(gradient[:, time], grad_step)
        return (
            self._backward_child(0, self.modules[0], x, gradient, to_input, to_weights)
            if projects
            else gradient
        )

    def _no_state_gradient(self) -> Activity:
        self._grad_last_state = zeroed_like(self._grad_last_state, self._first_state)
        return self._grad_last_state

    def _step_back(self, time: int, x: Tensor, grad_output: Activity, to_weights: bool) -> Activity:
        stepper = self._stepper()
        state = self._output_of(_step(time - 1), stepper)[1] if time else self._first_state
        return self._backward_child(_step(time), stepper, [x, state], grad_output, True, to_weights)


@declared
class RecurrentDecoder(Recurrent):
    """Runs its cell for `output_length` steps: on x of shape (N, ...) first, and then on its own last y.

    So the cell's y has x's shape, and the output (N, output_length, ...).
    """

    output_length: int = integer(least=1, scala="seqLength")

    def update_output(self, x: Activity) -> Tensor:
        if len(_dimensions.shape_of(x)) < 2:
            raise ValueError("expected shape (N, features, ...)")

        def input_at(time: int, y: Tensor) -> Tensor:
            if time and y.shape != x.shape:
                raise ValueError(f"each y is the next input, so it needs the input's shape, not {y.shape}")
            return y if time else x

        self._start(x)
        return self._forward_steps(self.output_length, input_at)

    def _backward(self, x: Activity, grad_output: Activity, to_input: bool, to_weights: bool) -> Any:
        fed_back: list[Tensor] = []
        grad_state, cell = self._no_state_gradient(), self.get_cell()
        for time in reversed(range(self.output_length)):
            grad_y = self._grad_steps.resize_as(grad_output)[:, time]
            add_up(grad_y, [grad_output[:, time], *fed_back])
            given = self._output_of(_step(time - 1), cell)[0] if time else x
            *fed_back, grad_state = self._step_back(time, given, [grad_y, grad_state], to_weights)
        return add_up(self.grad_input, fed_back)


@declared
class BiRecurrent(Sequential):
    """Runs the cell that is added to it from the first step, and a copy of it from the last, on (N, T, ...).

    `merge` takes the table of both outputs, each in time's order, and by default adds them. With
    `is_split_input`, each direction gets its own half of the features.
    """

    merge: Module | None = argument(optional_module, "module", default=None)
    is_split_input: bool = flag(default=False, after_dtype=True)

    _lists_children = False

    def add(self, model: Module) -> Self:
        """Give it its cell, and return the container."""
        cell = _first_cell(self, model)
        dtype = cell.dtype
        self.merge = CAddTable(True, dtype=dtype) if self.merge is None else self.merge
        both = ConcatTable().add(Identity(dtype=dtype)).add(Identity(dtype=dtype))
        backwards = Sequential().add(Reverse(2, dtype=dtype))
        backwards.add(Recurrent().add(copy.deepcopy(cell))).add(Reverse(2, dtype=dtype))
        whole = Sequential().add(BifurcateSplitTable(3, dtype=dtype) if self.is_split_input else both)
        return super().add(
            whole.add(ParallelTable().add(Recurrent().add(cell)).add(backwards)).add(self.merge)
        )

    def update_output(self, x: Activity) -> Activity:
        if not self.modules:
            raise ValueError("it has no cell: add one, such as LSTM(4, 3)")
        return super().update_output(x)


def hidden_state_of(recurrent: Any) -> Activity:
    """What `set_hidden_state` has given it, or None."""
    return recurrent._given_state
