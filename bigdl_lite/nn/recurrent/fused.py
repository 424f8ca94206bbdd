"""RnnCell, GRU and LSTM over a whole sequence in one op, which reads the weights of the cell's own layers."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from numpy.typing import DTypeLike

from bigdl_lite import _ops
from bigdl_lite._core import Tensor
from bigdl_lite._engine.buffers import add_up, reshaped, shaped_like
from bigdl_lite._engine.calls import current_pass
from bigdl_lite._engine.state import walk
from bigdl_lite._engine.tables import Activity, tensors_of
from bigdl_lite.nn import _dimensions
from bigdl_lite.nn.activations import HardSigmoid, ReLU, Sigmoid, Tanh
from bigdl_lite.nn.containers.plain import Container
from bigdl_lite.nn.dropout import Dropout
from bigdl_lite.nn.linear import Linear
from bigdl_lite.nn.module import Module, Node

_ACTIVATIONS = [Tanh, Sigmoid, ReLU, HardSigmoid]  # in the order of csrc/kernels/recurrent.h
_GRU_GATES, _LSTM_GATES = 3, 4


class Path(NamedTuple):
    """The way of the input, or of the state, into one or more gates."""

    linear: Linear
    dropout: Dropout | None = None

    def __call__(self, node: Node) -> Node:
        return self.linear(node if self.dropout is None else self.dropout(node))


class Gates(NamedTuple):
    """The parts of a cell's graph, in the order of the gates. With a projection, it has no `inputs`."""

    inputs: list[Path]
    states: list[Path]
    activation: Module
    inner_activation: Module
    peepholes: Sequence[Any] = ()

    def fuse(self) -> bool:
        kinds = type(self.activation), type(self.inner_activation)
        return not self.peepholes and kinds[0] in _ACTIVATIONS and kinds[1] in _ACTIVATIONS

    def size(self) -> int:
        return self.states[0].linear.input_size

    def count_gates(self) -> int:
        return sum(path.linear.output_size for path in self.states) // self.size()

    def scalars(self) -> tuple[int, ...]:
        kinds = type(self.activation), type(self.inner_activation)
        return self.count_gates(), *map(_ACTIVATIONS.index, kinds)


def _rows(sequences: Tensor) -> Tensor:
    """(N, T, C) as (N * T, C)."""
    return sequences.view(math.prod(sequences.shape[:2]), sequences.size(2))


class FusedSteps(Container):
    """Recurrent's quick way. x is the cell's projection of the input, if it has one."""

    def __init__(self, dtype: DTypeLike | None = None) -> None:
        super().__init__(dtype)
        self._sums, self._grad_sums = self._declare_buffers("_sums _grad_sums")
        self._activated, self._cells = self._declare_buffers("_activated _cells")
        self._stacked, self._ones = self._declare_buffers("_stacked _ones")
        self._earlier, self._seen = self._declare_buffers("_earlier _seen")
        self._shares = self.declare_buffer("_shares")  # x itself, or `_sums`
        self._state_noise = self.declare_buffer("_state_noise")
        self._input_noise: Activity = self.declare_buffer("_input_noise")
        self._dropped: Activity = self.declare_buffer("_dropped")
        self._grad_dropped: Activity = self.declare_buffer("_grad_dropped")

    def _fused_forward(self, cell: Any, x: Tensor, first: Activity) -> tuple[Tensor, Activity]:
        """The output, and the last state."""
        gates: Gates = cell._gates
        training = cell.is_training() and not current_pass().predicts
        self._draw_noise(cell, x, training)
        self._shares = self._input_shares(gates, x)
        y = self._recur(gates, self._shares, first, keeps_gates=training)
        return y, [y[:, -1], self._cells[:, -1]] if gates.count_gates() == _LSTM_GATES else y[:, -1]

    def _draw_noise(self, cell: Any, x: Tensor, training: bool) -> None:
        """Each Dropout's factors, drawn in the order in which the cell's graph would."""
        gates: Gates = cell._gates
        widths = {
            path.dropout: path.linear.input_size for path in gates.inputs + gates.states if path.dropout
        }
        noise = {}
        for place, layer in enumerate(walk(cell.step) if widths and training else ()):
            if layer in widths:
                ones = self._ones.resize(1).fill(1).expand(x.size(0), widths[layer])
                noise[layer] = self._forward_child(f"dropout {place}", layer, ones)
        drops = bool(noise and gates.inputs)  # or else p is 0, and GRU only draws as in BigDL
        self._input_noise = [noise[path.dropout][:, None] for path in gates.inputs] if drops else []
        self._state_noise.resize((gates.count_gates(), x.size(0), gates.size()) if drops else 0)
        for gate, path in enumerate(gates.states if drops else ()):
            _ops.copy(self._state_noise[gate], noise[path.dropout])

    def _input_shares(self, gates: Gates, x: Tensor) -> Tensor:
        """Each gate's sum at each step, but for the product with the state."""
        sums = x
        if gates.inputs:
            if self._input_noise:
                self._dropped = shaped_like(self._dropped, [x] * len(gates.inputs))
                for dropped, noise in zip(self._dropped, self._input_noise, strict=True):
                    _ops.apply_noise(dropped, x, noise)
            shares = [
                self._forward_child(f"gate {gate + 1}", path.linear, rows)
                for gate, (path, rows) in enumerate(
                    zip(gates.inputs, self._input_rows(gates, x), strict=True)
                )
            ]
            sums = self._sums.resize(*x.shape[:2], gates.count_gates() * gates.size())
            _dimensions.join(_rows(sums), shares, 1)
        start = 0
        for linear, _ in gates.states:
            if linear.bias is not None:  # then all have one
                part, total = (
                    each.narrow(2, start, linear.output_size) for each in (sums, self._sums.resize_as(sums))
                )
                _ops.add(total, part, linear.bias)
                sums = self._sums
            start += linear.output_size
        return sums

    def _input_rows(self, gates: Gates, x: Tensor) -> list[Tensor]:
        if self._input_noise:
            return list(map(_rows, self._dropped))
        self._dropped = reshaped(self._dropped, x, x.shape)
        return [_rows(self._dropped)] * len(gates.inputs)

    def _operands(self, gates: Gates, first: Activity) -> tuple[Tensor, ...]:
        weights = [path.linear.weight for path in gates.states]
        weight = weights[0] if len(weights) == 1 else _dimensions.join(self._stacked, weights, 0)
        h, *c = tensors_of(first)
        return weight, h, c[0] if c else h.empty_instance(), self._state_noise

    def _recur(self, gates: Gates, sums: Tensor, first: Activity, keeps_gates: bool) -> Tensor:
        shape = (*sums.shape[:2], gates.size())
        cells = self._cells.resize(shape if gates.count_gates() == _LSTM_GATES else 0)
        activated = self._activated.resize(sums.shape if keeps_gates else 0)
        operands = self._operands(gates, first)
        return _ops.recur(self.output.resize(shape), cells, activated, sums, *operands, *gates.scalars())

    def _fused_backward(
        self, cell: Any, x: Tensor, first: Activity, grad_output: Tensor, to_input: bool, to_weights: bool
    ) -> Activity:
        gates: Gates = cell._gates
        if self._activated.dim() != 3:  # evaluation mode doesn't expect a backward
            self._recur(gates, self._shares, first, keeps_gates=True)
        kept = self.output, self._cells, self._activated, *self._operands(gates, first)
        grad_sums = _ops.recur_backward(
            self._grad_sums.resize_as(self._activated), *kept, grad_output, *gates.scalars()
        )
        if to_weights:
            self._accumulate_states(gates, next(tensors_of(first)))
        if not gates.inputs:
            return grad_sums
        shares = [
            self._backward_child(
                f"gate {gate + 1}", path.linear, rows, self._grad_share(gate, path), to_input, to_weights
            )
            for gate, (path, rows) in enumerate(zip(gates.inputs, self._input_rows(gates, x), strict=True))
        ]
        if not to_input:
            return None
        shares = [share.view(x.shape) for share in shares]
        if self._input_noise:  # not in place, since the second half of a backward reads the shares again
            self._grad_dropped = shaped_like(self._grad_dropped, shares)
            shares = list(map(_ops.apply_noise, self._grad_dropped, shares, self._input_noise))
        return add_up(self.grad_input, shares)

    def _grad_share(self, gate: int, path: Path) -> Tensor:
        return _rows(self._grad_sums).narrow(1, gate * self.output.size(2), path.linear.output_size)

    def _accumulate_states(self, gates: Gates, first_h: Tensor) -> None:
        """One product for all steps gives each recurrent weight's gradient."""
        earlier, gate = self._earlier.resize_as(self.output), 0
        _ops.copy(earlier[:, 0], first_h)
        _ops.copy(earlier[:, 1:], self.output[:, :-1])
        for path in gates.states:
            seen = earlier
            if gates.count_gates() == _GRU_GATES and path is gates.states[-1]:
                seen = _ops.cmul(self._seen.resize_as(seen), seen, self._activated.narrow(2, 0, gates.size()))
            if self._state_noise.n_element():
                seen = _ops.cmul(self._seen.resize_as(seen), seen, self._state_noise[gate][:, None])
            path.linear.acc_grad_parameters(_rows(seen), self._grad_share(gate, path))
            gate += path.linear.output_size // gates.size()


def gates_of(cell: Any) -> Gates | None:
    """The layers within one of our plain cells."""
    return getattr(cell, "_gates", None) if cell._is_its_step() else None
