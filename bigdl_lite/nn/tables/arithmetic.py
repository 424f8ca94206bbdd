"""Layers that combine a table's entries, element by element.

Entries with equal element counts pair in row-major order, and y has the first one's shape. Otherwise they
broadcast, and each gradient is summed back to its entry's shape. `inplace` is only stored.
"""

import math
from typing import Any, ClassVar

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


@declared
class CAddTable(Module):
    """y = a + b + ... for the table [a, b, ...], whose entries pair or broadcast."""

    inplace: bool = flag(default=False)

    def update_output(self, x: list[Tensor]) -> Tensor:
        entries = flat_table(x)
        return _fold(_ops.add, self.output.resize(joint_shape(entries)), entries)

    def update_grad_input(self, x: list[Tensor], grad_output: Tensor) -> list[Tensor]:
        return [sum_back(grad_entry, grad_output) for grad_entry in shaped_like(self.grad_input, x)]


class CSubTable(Module):
    """y = a - b for the table [a, b], whose entries pair or broadcast."""

    def update_output(self, x: list[Tensor]) -> Tensor:
        entries = unpack_table(x, "minuend", "subtrahend")
        return _ops.sub(self.output.resize(joint_shape(entries)), *entries)

    def update_grad_input(self, x: list[Tensor], grad_output: Tensor) -> list[Tensor]:
        grad_a, grad_b = shaped_like(self.grad_input, x)
        return [sum_back(grad_a, grad_output), sum_back(grad_b, grad_output, -1)]


@declared
class CMulTable(Module):
    """y = a * b * ... for the table [a, b, ...], whose entries pair or broadcast."""

    def _build(self) -> None:
        self._product = self.declare_buffer("_product")

    def update_output(self, x: list[Tensor]) -> Tensor:
        entries = flat_table(x)
        return _fold(_ops.cmul, self.output.resize(joint_shape(entries)), entries)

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
        y = super().update_output(x)
        return _ops.cdiv(y, y, constant(y.dtype, len(x)))

    def update_grad_input(self, x: list[Tensor], grad_output: Tensor) -> list[Tensor]:
        return [
            sum_back(grad_entry, grad_output, 1 / len(x)) for grad_entry in shaped_like(self.grad_input, x)
        ]


@declared
class _Extreme(Module):
    """The first of equals gets the gradient, and a NaN wins."""

    _keeps_output = True
    _op: ClassVar[Op]

    def _build(self) -> None:
        self._won, self._unclaimed = self._declare_buffers("_won _unclaimed")

    def update_output(self, x: list[Tensor]) -> Tensor:
        entries = flat_table(x)
        return _fold(self._op, self.output.resize(joint_shape(entries)), entries)

    def update_grad_input(self, x: list[Tensor], grad_output: Tensor) -> list[Tensor]:
        grad_input: list[Tensor] = shaped_like(self.grad_input, x)
        left, unclaimed = grad_output, self._unclaimed.resize_as(grad_output)
        for entry, grad_entry in zip(x, grad_input, strict=True):
            won = grad_entry if entry.shape == left.shape else self._won.resize_as(left)
            _ops.claim(won, unclaimed, entry, self.output, left)
            left = unclaimed
            if won is not grad_entry:
                sum_back(grad_entry, won)
        return grad_input


class CMaxTable(_Extreme):
    """y = max(a, b, ...) for the table [a, b, ...], whose entries pair or broadcast."""

    _op = _ops.larger


class CMinTable(_Extreme):
    """y = min(a, b, ...) for the table [a, b, ...], whose entries pair or broadcast."""

    _op = _ops.smaller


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
            axis = _dimensions.axis_of(
                gater.dim() if self.dim == _AFTER_THE_BATCH else self.dim, experts.dim()
            )
            experts = [experts.select(axis, i) for i in range(experts.size(axis))]
        shapes = {expert.shape for expert in flat_table(experts)}
        if len(experts) != count or len(shapes) != 1 or list(experts[0].shape[: len(batch)]) != batch:
            raise ValueError(
                f"a gater of shape {gater.shape} needs {count} experts of one shape, with its rows"
            )
        spread = [None] * (experts[0].dim() - len(batch))
        return [(expert, gater.select(-1, i)[(..., *spread)]) for i, expert in enumerate(experts)]

    def update_output(self, x: Activity) -> Tensor:
        first, *others = self._terms(x)
        y = _ops.cmul(self.output.resize_as(first[0]), *first)
        for term in others:
            _ops.addcmul(y, y, *term, 1)
        return y

    def update_grad_input(self, x: Activity, grad_output: Tensor) -> Activity:
        grad_input = shaped_like(self.grad_input, x)
        for (expert, gate), (grad_expert, grad_gate) in zip(
            self._terms(x), self._terms(grad_input), strict=True
        ):
            _ops.cmul(grad_expert, grad_output, gate)
            _ops.sum_product_to(grad_gate, grad_output, expert)
        return grad_input


@declared
class TableOperation(Composite):
    """Gives `operation_layer` the table [larger, smaller] of two entries, with the smaller expanded to match.

    As in BigDL, the second entry counts as the larger unless the first has more elements.
    """

    operation_layer: Module = argument(checked_module, "module")

    def _build(self) -> None:
        self._adopt_dtype(self.operation_layer)
        self._summed = self.declare_buffer("_summed")

    def _arranged(self, x: list[Tensor]) -> tuple[list[Tensor], int]:
        """The operands, and the smaller one's place in x."""
        first, second = unpack_table(x, "a", "b")
        # Empty batches go by the size of a row.
        sizes = [(each.n_element(), math.prod(each.shape[1:]) * (not each.n_element())) for each in x]
        large, small = (first, second) if sizes[0] > sizes[1] else (second, first)
        if small.dim() != large.dim() or small.dim() == 0:
            raise ValueError("the entries must have as many dimensions")
        return [large, small.expand(small.size(0), *large.shape[1:])], int(sizes[0] > sizes[1])

    def update_output(self, x: Activity) -> Activity:
        return self._forward_child(0, self.operation_layer, self._arranged(x)[0])

    def _backward(self, x: Activity, grad_output: Activity, to_input: bool, to_weights: bool) -> Any:
        operands, place = self._arranged(x)
        gradients = self._backward_child(0, self.operation_layer, operands, grad_output, to_input, to_weights)
        if not to_input:
            return None
        self._summed = shaped_like(writable(self._summed, current_pass().given), x[place])
        return [sum_back(self._summed, gradients[1]), gradients[0]][:: -1 if place else 1]
