"""`Recurrent` as ONNX's RNN, GRU or LSTM."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigdl_lite import nn
from bigdl_lite._core import Tensor, from_numpy
from bigdl_lite._engine.tables import tensors_of
from bigdl_lite._plan.trace import BufferView
from bigdl_lite.formats._onnx.rules import rule
from bigdl_lite.formats._onnx.values import Value, constant, node
from bigdl_lite.nn.recurrent.containers import hidden_state_of
from bigdl_lite.nn.recurrent.fused import gates_of

# The first four are in the order of the op `recur`.
_ACTIVATIONS = {
    nn.Tanh: "Tanh",
    nn.Sigmoid: "Sigmoid",
    nn.ReLU: "Relu",
    nn.HardSigmoid: "HardSigmoid",
    nn.SoftSign: "Softsign",
}
_OPS = {1: "RNN", 3: "GRU", 4: "LSTM"}  # by the number of gates

# Where we keep ONNX's gates: for GRU z, r and h, and for LSTM i, o, f and c.
_PLACES = {1: [0], 3: [1, 0, 2], 4: [0, 3, 2, 1]}
_PEEPHOLE_PLACES = [0, 3, 1, 2]


def as_call(layer: Any, x: Tensor) -> tuple[str, list[Tensor], list[float]] | None:
    """The layer as one step, or None if ONNX has no operator for its cell."""
    cell = layer.get_cell()
    gates = gates_of(cell)
    if gates is None or not {type(gates.activation), type(gates.inner_activation)} <= set(_ACTIVATIONS):
        return None
    count = gates.count_gates()
    places = _PEEPHOLE_PLACES if gates.peepholes else _PLACES[count]

    def stacked(parts: list[NDArray[Any]]) -> NDArray[Any]:
        return np.concatenate(np.array(np.split(np.concatenate(parts), count))[places])[None]

    def weights(layers: list[Any]) -> NDArray[Any]:
        return stacked([each.weight.numpy() for each in layers])

    def biases(layers: list[Any]) -> NDArray[Any]:
        return stacked(
            [
                np.zeros(each.output_size, x.dtype) if each.bias is None else each.bias.numpy()
                for each in layers
            ]
        )

    sides = (
        [path.linear for path in gates.inputs] or [cell.projection],
        [path.linear for path in gates.states],
    )
    arrays = [*map(weights, sides), np.hstack(list(map(biases, sides)))]
    peepholes = [each.weight.numpy() for each in gates.peepholes]
    arrays.append(np.concatenate([peepholes[gate] for gate in (0, 2, 1)])[None] if peepholes else np.empty(0))
    given = hidden_state_of(layer)
    state = [] if given is None else tensors_of(given)
    kinds = [list(_ACTIVATIONS).index(type(each)) for each in (gates.inner_activation, gates.activation)]
    return "recurrent", [x, *map(from_numpy, arrays), *state], [*kinds]


@rule
def recurrent(
    out: BufferView, x: Value, w: Value, r: Value, b: Value | None, peepholes: Value | None, *rest: Any
) -> Value:
    *state, inner, outer = rest
    rows, steps, size = out.shape
    op = _OPS[w.shape[1] // size]
    kinds = {"RNN": [outer], "GRU": [inner, outer], "LSTM": [inner, outer, outer]}[op]
    names = [list(_ACTIVATIONS.values())[int(kind)] for kind in kinds]
    attributes: dict[str, Any] = {"hidden_size": size, "activations": names}
    if hard := names.count("HardSigmoid"):
        attributes |= {"activation_alpha": [0.2] * hard, "activation_beta": [0.5] * hard}
    first_state = [each.expand(1, rows, size) for each in state]
    h, c = [*first_state, None, None][:2]
    operands = x.transpose(1, 0, 2), w, r, b, None, h, c, peepholes
    y = node(op, *operands, shape=(steps, 1, rows, size), **attributes)
    return y.reshape(steps, rows, size).transpose(1, 0, 2)


@rule
def recur(
    out: BufferView, sums: Value, weight: Value, h: Value, c: Value | None, _: None, *scalars: float
) -> Any:
    """The fused op of a layer that isn't watched, as in a closure. W only reorders the input's shares."""
    count, outer, inner = map(int, scalars)
    rows = np.arange(weight.shape[0]).reshape(count, -1)[_PLACES[count]].reshape(1, -1)
    w = constant(np.eye(rows.size)[rows], out.dtype)
    r = node("Gather", weight, constant(rows, np.int64), shape=(1, *weight.shape))
    return recurrent(out, sums, w, r, None, None, *filter(None, (h, c)), inner, outer)
