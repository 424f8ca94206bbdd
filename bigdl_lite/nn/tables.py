"""Layers that take or give a table.

In the arithmetic ones, entries with equal element counts pair in row-major order, and y has the first one's
shape. Otherwise they broadcast, and each gradient is summed back to its entry's shape.
`inplace` is only stored.
"""

from bigdl_lite import _ops
from bigdl_lite._core import Op, Tensor
from bigdl_lite.nn import _dimensions
from bigdl_lite.nn._activity import Activity, joint_shape, map_tensors, tensors_of, unpack_table
from bigdl_lite.nn._buffers import add_up, shaped_like
from bigdl_lite.nn._declaration import declared, flag, integer, position
from bigdl_lite.nn.module import Module

__all__ = [
    "BifurcateSplitTable",
    "CAddTable",
    "CMulTable",
    "CSubTable",
    "FlattenTable",
    "JoinTable",
    "NarrowTable",
    "SelectTable",
]


def _tensors(x: Activity) -> list[Tensor]:
    if isinstance(x, Tensor) or not all(isinstance(entry, Tensor) for entry in x):
        raise ValueError("expected a table of tensors: a list of arrays or Tensors")
    return list(x)


def _length(x: Activity) -> int:
    if isinstance(x, Tensor):
        raise ValueError("expected a table: a list of arrays or Tensors")
    return len(x)


def _among_zeros(
    buffer: Activity, x: list[Activity], start: int, gradients: list[Activity]
) -> list[Activity]:
    """The gradient of a table, of which only the entries from `start` on had any use."""
    grad_input: list[Activity] = shaped_like(buffer, x)
    end = start + len(gradients)
    for tensor in tensors_of(grad_input[:start] + grad_input[end:]):
        tensor.zero()
    grad_input[start:end] = add_up(grad_input[start:end], [gradients])
    return grad_input


def _fold(op: Op, output: Tensor, entries: list[Tensor]) -> Tensor:
    """output = op(op(first, second), third) and so on."""
    partial = entries[0]
    for entry in entries[1:]:
        partial = op(output, partial, entry)
    return output if partial is output else _ops.copy(output, partial)


def _sum_back(grad_entry: Tensor, gradient: Tensor, factor: float = 1) -> Tensor:
    if grad_entry.n_element() == gradient.n_element():
        return _ops.affine(grad_entry, gradient, factor, -0.0)
    return _ops.sum_to(grad_entry, gradient, 0, factor)


@declared
class CAddTable(Module):
    """y = a + b + ... for the table [a, b, ...], whose entries pair or broadcast."""

    inplace: bool = flag(default=False)

    def update_output(self, x: list[Tensor]) -> Tensor:
        entries = _tensors(x)
        return _fold(_ops.add, self.output.resize(joint_shape(entries)), entries)

    def update_grad_input(self, x: list[Tensor], grad_output: Tensor) -> list[Tensor]:
        return [_sum_back(grad_entry, grad_output) for grad_entry in shaped_like(self.grad_input, x)]


class CSubTable(Module):
    """y = a - b for the table [a, b], whose entries pair or broadcast."""

    def update_output(self, x: list[Tensor]) -> Tensor:
        entries = unpack_table(x, "minuend", "subtrahend")
        return _ops.sub(self.output.resize(joint_shape(entries)), *entries)

    def update_grad_input(self, x: list[Tensor], grad_output: Tensor) -> list[Tensor]:
        grad_a, grad_b = shaped_like(self.grad_input, x)
        return [_sum_back(grad_a, grad_output), _sum_back(grad_b, grad_output, -1)]


@declared
class CMulTable(Module):
    """y = a * b * ... for the table [a, b, ...], whose entries pair or broadcast."""

    def _build(self) -> None:
        self._product = self.declare_buffer("_product")

    def update_output(self, x: list[Tensor]) -> Tensor:
        entries = _tensors(x)
        return _fold(_ops.cmul, self.output.resize(joint_shape(entries)), entries)

    def update_grad_input(self, x: list[Tensor], grad_output: Tensor) -> list[Tensor]:
        grad_input: list[Tensor] = shaped_like(self.grad_input, x)
        for place, grad_entry in enumerate(grad_input):
            factors = [grad_output, *x[:place], *x[place + 1 :]]
            if grad_entry.n_element() == grad_output.n_element():
                _fold(_ops.cmul, grad_entry, factors)
            else:
                _sum_back(grad_entry, _fold(_ops.cmul, self._product.resize_as(grad_output), factors))
        return grad_input


@declared
class JoinTable(Module):
    """Joins the table's entries along `dimension`, which counts from 1 or back from -1.

    If `n_input_dims` is positive and the entries have one dimension more, the first is a batch and is not
    counted.
    """

    dimension: int = position()
    n_input_dims: int = integer()

    def update_output(self, x: list[Tensor]) -> Tensor:
        entries = _tensors(x)
        return _dimensions.join(self.output, entries, self._axis(entries[0]))

    def update_grad_input(self, x: list[Tensor], grad_output: Tensor) -> list[Tensor]:
        return _dimensions.split(grad_output, x, self._axis(grad_output))

    def _axis(self, entry: Tensor) -> int:
        batched = self.n_input_dims > 0 and entry.dim() == self.n_input_dims + 1
        return batched + _dimensions.from_zero("dimension", self.dimension, entry.dim() - batched)


@declared
class SelectTable(Module):
    """Entry `index` of the table, counted from 1 or back from -1. It may be a table itself."""

    index: int = position()

    def update_output(self, x: list[Activity]) -> Activity:
        return x[_dimensions.from_zero("index", self.index, _length(x))]

    def update_grad_input(self, x: list[Activity], grad_output: Activity) -> list[Activity]:
        return _among_zeros(
            self.grad_input, x, _dimensions.from_zero("index", self.index, len(x)), [grad_output]
        )


@declared
class NarrowTable(Module):
    """A table of `length` entries, from entry `offset` on. A `length` of -1 takes all the rest."""

    offset: int = integer(least=1)
    length: int = position(default=1)

    def update_output(self, x: list[Activity]) -> list[Activity]:
        start, length = _dimensions.run(self.offset, self.length, _length(x))
        return list(x[start : start + length])

    def update_grad_input(self, x: list[Activity], grad_output: list[Activity]) -> list[Activity]:
        return _among_zeros(self.grad_input, x, self.offset - 1, grad_output)


class FlattenTable(Module):
    """One table of all the tensors in a table of tables."""

    def update_output(self, x: list[Activity]) -> list[Tensor]:
        _length(x)
        return list(tensors_of(x))

    def update_grad_input(self, x: list[Activity], grad_output: list[Tensor]) -> Activity:
        gradients = iter(grad_output)
        return map_tensors(lambda _: next(gradients), x)


@declared
class BifurcateSplitTable(Module):
    """The table of x's two halves along `dimension`, which counts the batch. The first rounds down."""

    dimension: int = position()

    def update_output(self, x: Tensor) -> list[Tensor]:
        axis = _dimensions.from_zero("dimension", self.dimension, len(_dimensions.shape_of(x)))
        half = x.size(axis) // 2
        return [x.narrow(axis, 0, half), x.narrow(axis, half, x.size(axis) - half)]

    def update_grad_input(self, x: Tensor, grad_output: list[Tensor]) -> Tensor:
        axis = _dimensions.from_zero("dimension", self.dimension, x.dim())
        return _dimensions.join(self.grad_input, grad_output, axis)
