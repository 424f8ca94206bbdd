"""Layers that take a table.

In the arithmetic ones, entries with equal element counts pair in row-major order, and y has the first one's
shape. Otherwise they broadcast, and each gradient is summed back to its entry's shape.
`inplace` is only stored.
"""

import numpy as np
from numpy.typing import DTypeLike

from bigdl_lite import _ops
from bigdl_lite._core import Op, Tensor
from bigdl_lite.nn import _arguments, _dimensions
from bigdl_lite.nn._activity import Activity, joint_shape, tensors_of, unpack_table
from bigdl_lite.nn._buffers import add_up, shaped_like
from bigdl_lite.nn.module import Module

__all__ = ["CAddTable", "CMulTable", "CSubTable", "JoinTable", "SelectTable"]


def _tensors(x: Activity) -> list[Tensor]:
    if isinstance(x, Tensor) or not all(isinstance(entry, Tensor) for entry in x):
        raise ValueError("expected a table of tensors: a list of arrays or Tensors")
    return list(x)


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


class CAddTable(Module):
    """y = a + b + ... for the table [a, b, ...], whose entries pair or broadcast."""

    _lends_output = _lends_grad_input = True

    def __init__(self, inplace: bool = False, dtype: DTypeLike = np.float32) -> None:
        super().__init__(dtype)
        self.inplace = bool(inplace)

    def update_output(self, x: list[Tensor]) -> Tensor:
        entries = _tensors(x)
        return _fold(_ops.add, self.output.resize(joint_shape(entries)), entries)

    def update_grad_input(self, x: list[Tensor], grad_output: Tensor) -> list[Tensor]:
        return [_sum_back(grad_entry, grad_output) for grad_entry in shaped_like(self.grad_input, x)]


class CSubTable(Module):
    """y = a - b for the table [a, b], whose entries pair or broadcast."""

    _lends_output = _lends_grad_input = True

    def update_output(self, x: list[Tensor]) -> Tensor:
        entries = unpack_table(x, "minuend", "subtrahend")
        return _ops.sub(self.output.resize(joint_shape(entries)), *entries)

    def update_grad_input(self, x: list[Tensor], grad_output: Tensor) -> list[Tensor]:
        grad_a, grad_b = shaped_like(self.grad_input, x)
        return [_sum_back(grad_a, grad_output), _sum_back(grad_b, grad_output, -1)]


class CMulTable(Module):
    """y = a * b * ... for the table [a, b, ...], whose entries pair or broadcast."""

    _lends_output = _lends_grad_input = True

    def __init__(self, dtype: DTypeLike = np.float32) -> None:
        super().__init__(dtype)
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


class JoinTable(Module):
    """Joins the table's entries along `dimension`, which counts from 1 or back from -1.

    If `n_input_dims` is positive and the entries have one dimension more, the first is a batch and is not
    counted.
    """

    _lends_output = True

    def __init__(self, dimension: int, n_input_dims: int, dtype: DTypeLike = np.float32) -> None:
        super().__init__(dtype)
        self.dimension = _dimensions.position("dimension", dimension)
        self.n_input_dims = _arguments.integer("n_input_dims", n_input_dims)

    def update_output(self, x: list[Tensor]) -> Tensor:
        entries = _tensors(x)
        return _dimensions.join(self.output, entries, self._axis(entries[0]))

    def update_grad_input(self, x: list[Tensor], grad_output: Tensor) -> list[Tensor]:
        return _dimensions.split(grad_output, x, self._axis(grad_output))

    def _axis(self, entry: Tensor) -> int:
        batched = self.n_input_dims > 0 and entry.dim() == self.n_input_dims + 1
        return batched + _dimensions.from_zero("dimension", self.dimension, entry.dim() - batched)


class SelectTable(Module):
    """Entry `index` of the table, counted from 1 or back from -1. It may be a table itself."""

    _lends_grad_input = True

    def __init__(self, index: int, dtype: DTypeLike = np.float32) -> None:
        super().__init__(dtype)
        self.index = _dimensions.position("index", index)

    def update_output(self, x: list[Activity]) -> Activity:
        if isinstance(x, Tensor):
            raise ValueError("expected a table: a list of arrays or Tensors")
        return x[_dimensions.from_zero("index", self.index, len(x))]

    def update_grad_input(self, x: list[Activity], grad_output: Activity) -> list[Activity]:
        grad_input: list[Activity] = shaped_like(self.grad_input, x)
        chosen = _dimensions.from_zero("index", self.index, len(x))
        for tensor in tensors_of(grad_input[:chosen] + grad_input[chosen + 1 :]):
            tensor.zero()
        grad_input[chosen] = add_up(grad_input[chosen], [grad_output])
        return grad_input
