"""Layers that make, split and rearrange tables."""

from bigdl_lite import _ops
from bigdl_lite._core import Tensor
from bigdl_lite._engine.buffers import add_up, shaped_like
from bigdl_lite._engine.declarations import declared, flag, integer, position
from bigdl_lite._engine.tables import Activity, flat_table, map_tensors, tensors_of
from bigdl_lite.nn import _dimensions
from bigdl_lite.nn.module import Module

__all__ = [
    "BifurcateSplitTable",
    "FlattenTable",
    "JoinTable",
    "NarrowTable",
    "Pack",
    "SelectTable",
    "SplitTable",
]


def _table(x: Activity) -> list[Activity]:
    if isinstance(x, Tensor):
        raise ValueError("expected a table: a list of arrays or Tensors")
    return list(x)


def _among_zeros(
    buffer: Activity, x: list[Activity], start: int, gradients: list[Activity]
) -> list[Activity]:
    """The gradient of the table x: `gradients` from entry `start` on, and zeros for the other entries."""
    grad_input: list[Activity] = shaped_like(buffer, x)
    end = start + len(gradients)
    for tensor in tensors_of(grad_input[:start] + grad_input[end:]):
        tensor.zero()
    grad_input[start:end] = add_up(grad_input[start:end], [gradients])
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
        entries = flat_table(x)
        return _dimensions.join(self.output, entries, self._axis(entries[0]))

    def update_grad_input(self, x: list[Tensor], grad_output: Tensor) -> list[Tensor]:
        return _dimensions.split(grad_output, x, self._axis(grad_output))

    def _axis(self, entry: Tensor) -> int:
        return _dimensions.axis_of(self.dimension, entry.dim(), self.n_input_dims)


@declared
class SelectTable(Module):
    """Entry `index` of the table, counted from 1 or back from -1. It may be a table itself."""

    index: int = position()

    def update_output(self, x: list[Activity]) -> Activity:
        return x[_dimensions.from_zero("index", self.index, len(_table(x)))]

    def update_grad_input(self, x: list[Activity], grad_output: Activity) -> list[Activity]:
        place = _dimensions.from_zero("index", self.index, len(x))
        return _among_zeros(self.grad_input, x, place, [grad_output])


@declared
class NarrowTable(Module):
    """A table of `length` entries, from entry `offset` on. A `length` of -1 takes all the rest."""

    offset: int = integer(least=1)
    length: int = position(default=1)

    def update_output(self, x: list[Activity]) -> list[Activity]:
        start, length = _dimensions.run(self.offset, self.length, len(_table(x)))
        return list(x[start : start + length])

    def update_grad_input(self, x: list[Activity], grad_output: list[Activity]) -> list[Activity]:
        return _among_zeros(self.grad_input, x, self.offset - 1, grad_output)


class FlattenTable(Module):
    """One table of all the tensors in a table of tables."""

    def update_output(self, x: list[Activity]) -> list[Tensor]:
        return list(tensors_of(_table(x)))

    def update_grad_input(self, x: list[Activity], grad_output: list[Tensor]) -> Activity:
        gradients = iter(grad_output)
        return map_tensors(lambda _: next(gradients), x)


@declared
class BifurcateSplitTable(Module):
    """The table of x's two halves along `dimension`, which counts the batch. The first rounds down."""

    dimension: int = position()

    def update_output(self, x: Tensor) -> list[Tensor]:
        axis = _dimensions.from_zero("dimension", self.dimension, len(_dimensions.shape_of(x)))
        half = x.size(_dimensions.joining_axis(x.shape, axis)) // 2
        return [x.narrow(axis, 0, half), x.narrow(axis, half, x.size(axis) - half)]

    def update_grad_input(self, x: Tensor, grad_output: list[Tensor]) -> Tensor:
        axis = _dimensions.from_zero("dimension", self.dimension, x.dim())
        return _dimensions.join(self.grad_input, grad_output, axis)


@declared
class SplitTable(Module):
    """The table of x's slices along `dimension`, which they lose unless `keep_dim`.

    If x has one dimension more than a positive `n_input_dims`, the first is a batch and is not counted.
    """

    dimension: int = position()
    n_input_dims: int = integer(default=-1)
    keep_dim: bool = flag(default=False, after_dtype=True, if_absent=False)

    def update_output(self, x: Tensor) -> list[Tensor]:
        axis = _dimensions.working_axis(self.dimension, _dimensions.shape_of(x), self.n_input_dims)
        if x.size(axis) == 0:
            raise ValueError(f"dimension {self.dimension} has no slices")
        return [x.narrow(axis, i, 1) if self.keep_dim else x.select(axis, i) for i in range(x.size(axis))]

    def update_grad_input(self, x: Tensor, grad_output: list[Tensor]) -> Tensor:
        grad_input: Tensor = shaped_like(self.grad_input, x)
        for target, gradient in zip(self.update_output(grad_input), grad_output, strict=True):
            _ops.copy(target, gradient)
        return grad_input


@declared
class Pack(Module):
    """Stacks a table's entries, or one tensor, along a new `dimension`. -1 puts it before their last."""

    dimension: int = position()

    def update_output(self, x: Activity) -> Tensor:
        entries = [x] if isinstance(x, Tensor) else flat_table(x)
        shape, axis = entries[0].shape, self._axis(entries[0].dim())
        if any(entry.shape != shape for entry in entries):
            raise ValueError("the entries must have one shape")
        slices = [_dimensions.with_new_axis(entry, axis) for entry in entries]
        return _dimensions.join(self.output, slices, axis)

    def update_grad_input(self, x: Activity, grad_output: Tensor) -> Activity:
        axis = self._axis(grad_output.dim() - 1)
        slices = [grad_output.select(axis, i) for i in range(grad_output.size(axis))]
        return slices[0] if isinstance(x, Tensor) else slices

    def _axis(self, rank: int) -> int:
        """The new axis, for entries of this rank. As in BigDL, a negative dimension counts their axes."""
        return _dimensions.axis_of(self.dimension, rank + 1 if self.dimension > 0 else rank)
