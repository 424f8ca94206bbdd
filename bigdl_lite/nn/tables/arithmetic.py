"""Layers that combine a table's entries, element by element.

Entries with equal element counts pair in row-major order, and y has the first one's shape. Otherwise they
broadcast, and each gradient is summed back to its entry's shape. `inplace` is only stored.
"""

import math
from typing import Any

from bigdl_lite import _ops
from bigdl_lite._core import Op, Tensor, writable
from bigdl_lite._engine.buffers import constant, shaped_like, sum_back
from bigdl_lite._engine.calls import current_pass
from bigdl_lite._engine.declarations import argument, declared, flag, integer
from bigdl_lite._engine.tables import Activity, flat_table, joint_shape, unpack_table
from bigdl_lite.nn import _dimensions
from bigdl_lite.nn.containers.composite import Composite
from bigdl_lite.nn.containers.plain import checked_module
from bigdl_lite.nn.module import Module

__all__ = [
    "CAddTable",
    "CAveTable",
    "CMaxTable",
    "CMinTable",
    "CMulTable",
    "CSubTable",
    "MixtureTable",
    "TableOperation",
]


def _fold(op: Op, output: Tensor, entries: list[Tensor]) -> Tensor:
    """output = op(op(first, second), third) and so on."""
    partial = entries[0]
    for entry in entries[1:]:
        partial = op(output, partial, entry)
    return output if partial is output else _ops.copy(output, partial)


def _combine(op: Op, output: Tensor, x: Activity) -> Tensor:
    """`_fold` over a layer's input, into an output of the shape that the entries pair or broadcast to."""
    entries = flat_table(x)
    return _fold(op, output.resize(joint_shape(entries)), entries)


@declared
class CAddTable(Module):
    """y = a + b + ... for the table [a, b, ...], whose entries pair or broadcast."""

    inplace: bool = flag(default=False)

    def update_output(self, x: list[Tensor]) -> Tensor:
        return _combine(_ops.add, self.output, x)

    def update_grad_input(self, x: list[Tensor], grad_output: Tensor) -> list[Tensor]:
        return [sum_back(grad_entry, grad_output) for grad_entry in shaped_like(self.grad_input, x)]


class CSubTable(Module):
    """y = a - b for the table [a, b], whose entries pair or broadcast."""

    def update_output(self, x: list[Tensor]) -> Tensor:
        return _combine(_ops.sub, self.output, unpack_table(x, "minuend", "subtrahend"))


@declared
class CMulTable(Module):
    """y = a * b * ... for the table [a, b, ...], whose entries pair or broadcast."""

    def _build(self) -> None:
        self._product = self.declare_buffer("_product")

    def update_output(self, x: list[Tensor]) -> Tensor:
        return _combine(_ops.cmul, self.output, x)

    def update_grad_input(self, x: list[Tensor], grad_output: Tensor) -> list[Tensor]:
        grad_input: list[Tensor] = shaped_like(self.grad_input, x)
        for place, grad_entry in enumerate(grad_input):
            factors = [grad_output, *x[:place], *x[place + 1 :]]
            if grad_entry.n_element() == grad_output.n_element():
                _fold(_ops.cmul, grad_entry, factors)
            else:
                sum_back(grad_entry, _fold(_ops.cmul, self._product.resize_as(grad_output), factors))
        return grad_input


class CAveTable(CAddTable):
    """y = (a + b + ...) / n for a table of n entries, which pair or broadcast."""

    def update_output(self, x: list[Tensor]) -> Tensor:
        total = super().update_output(x)
        return _ops.cdiv(total, total, constant(total.dtype, len(x)))

    def update_grad_input(self, x: list[Tensor], grad_output: Tensor) -> list[Tensor]:
        grad_input = shaped_like(self.grad_input, x)
        return [sum_back(grad_entry, grad_output, 1 / len(x)) for grad_entry in grad_input]


class CMaxTable(Module):
    """y = max(a, b, ...) for the table [a, b, ...], whose entries pair or broadcast.

    The first of equals gets the gradient, and a NaN wins.
    """

    def update_output(self, x: list[Tensor]) -> Tensor:
        return _combine(_ops.larger, self.output, x)


class CMinTable(Module):
    """y = min(a, b, ...) for the table [a, b, ...], whose entries pair or broadcast.

    The first of equals gets the gradient, and a NaN wins.
    """

    def update_output(self, x: list[Tensor]) -> Tensor:
        return _combine(_ops.smaller, self.output, x)


_AFTER_THE_BATCH = 2**31 - 1  # BigDL's INTMAX


@declared
class MixtureTable(Module):
    """y = the sum of gater[:, i] * experts[i], for the table [gater, experts].

    The gater is (N, E), or (E,) for one sample. The experts are a table of E tensors of one shape, or one
    tensor that has them along `dim`, by default the first after the batch.
    """

    dim: int = integer(least=1, default=_AFTER_THE_BATCH)

    def _terms(self, x: Activity) -> list[tuple[Tensor, Tensor]]:
        """Each expert, with its gate in a shape that broadcasts to it."""
        if isinstance(x, Tensor) or len(x) != 2 or not isinstance(x[0], Tensor) or x[0].dim() not in (1, 2):
            raise ValueError("expected a table [gater, experts], with a gater of shape (N, E) or (E,)")
        gater, experts = x
        *batch, count = gater.shape
        if isinstance(experts, Tensor):
            dimension = gater.dim() if self.dim == _AFTER_THE_BATCH else self.dim
            axis = _dimensions.axis_of(dimension, experts.dim())
            experts = [experts.select(axis, i) for i in range(experts.size(axis))]
        shapes = {expert.shape for expert in flat_table(experts)}
        if len(experts) != count or len(shapes) != 1 or list(experts[0].shape[: len(batch)]) != batch:
            raise ValueError(
                f"a gater of shape {gater.shape} needs {count} experts of one shape, with its rows"
            )
        new_axes = [None] * (experts[0].dim() - len(batch))
        gates = [gater.select(-1, i)[(..., *new_axes)] for i in range(count)]
        return list(zip(experts, gates, strict=True))

    def update_output(self, x: Activity) -> Tensor:
        (expert, gate), *others = self._terms(x)
        y = _ops.cmul(self.output.resize_as(expert), expert, gate)
        for expert, gate in others:
            _ops.addcmul(y, y, expert, gate, 1)
        return y

    def update_grad_input(self, x: Activity, grad_output: Tensor) -> Activity:
        grad_input = shaped_like(self.grad_input, x)
        terms, grad_terms = self._terms(x), self._terms(grad_input)
        for (expert, gate), (grad_expert, grad_gate) in zip(terms, grad_terms, strict=True):
            _ops.cmul(grad_expert, grad_output, gate)
            _ops.sum_product_to(grad_gate, grad_output, expert)
        return grad_input


def _extent(entry: Tensor) -> tuple[int, int]:
    """Orders entries by their number of elements, and empty batches by the size of a row."""
    if entry.n_element():
        return entry.n_element(), 0
    return 0, math.prod(entry.shape[1:])


@declared
class TableOperation(Composite):
    """Gives `operation_layer` the table [larger, smaller] of two entries, with the smaller expanded to match.

    As in BigDL, the second entry counts as the larger unless the first has more elements.
    """

    operation_layer: Module = argument(checked_module, "module")

    def _build(self) -> None:
        self._adopt_dtype(self.operation_layer)
        self._summed = self.declare_buffer("_summed")

    def _operands(self, x: list[Tensor]) -> list[Tensor]:
        first, second = unpack_table(x, "a", "b")
        large, small = (first, second) if _extent(first) > _extent(second) else (second, first)
        if small.dim() != large.dim() or small.dim() == 0:
            raise ValueError("the entries must have as many dimensions")
        return [large, small.expand(small.size(0), *large.shape[1:])]

    def update_output(self, x: Activity) -> Activity:
        return self._forward_child(0, self.operation_layer, self._operands(x))

    def _backward(self, x: Activity, grad_output: Activity, to_input: bool, to_weights: bool) -> Any:
        operands = self._operands(x)
        gradients = self._backward_child(0, self.operation_layer, operands, grad_output, to_input, to_weights)
        if not to_input:
            return None
        grad_large, grad_expanded = gradients
        first, second = x
        if _extent(first) > _extent(second):
            return [grad_large, self._summed_back(second, grad_expanded)]
        return [self._summed_back(first, grad_expanded), grad_large]

    def _summed_back(self, small: Tensor, grad_expanded: Tensor) -> Tensor:
        self._summed = shaped_like(writable(self._summed, current_pass().given), small)
        return sum_back(self._summed, grad_expanded)
