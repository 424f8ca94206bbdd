"""Layers that repeat their input. Their dimensions count from 1, with the batch."""

from collections.abc import Sequence

from bigdl_lite import _ops
from bigdl_lite._core import Tensor
from bigdl_lite._engine import checks
from bigdl_lite._engine.buffers import reshaped, shaped_like
from bigdl_lite._engine.declarations import argument, declared, integer, position
from bigdl_lite._engine.tables import Activity
from bigdl_lite.nn import _dimensions
from bigdl_lite.nn.module import Module

__all__ = ["ExpandSize", "Replicate", "Tile"]


@declared
class Replicate(Module):
    """`n_features` copies of x along a new dimension `dim`. With over `n_dim` dimensions, x is a batch."""

    n_features: int = integer(least=1)
    dim: int = integer(least=1, default=1)
    n_dim: int = integer(default=2**31 - 1)

    def _axis(self, x: Tensor) -> int:
        rank = len(_dimensions.shape_of(x))
        return _dimensions.axis_of(self.dim + (rank > self.n_dim), rank + 1)

    def update_output(self, x: Tensor) -> Tensor:
        view = _dimensions.with_new_axis(x, axis := self._axis(x))
        return view.expand(_dimensions.resized(view.shape, axis, self.n_features))

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        grad_input: Tensor = self.grad_input.resize_as(x)
        _ops.sum_to(_dimensions.with_new_axis(grad_input, self._axis(x)), grad_output)
        return grad_input


def _target_sizes(name: str, value: object) -> list[int]:
    if 0 in (sizes := checks.integers(name, value, minimum=-1)):
        raise ValueError(f"each of {name} must be positive or -1, but got {sizes}")
    return sizes


@declared
class ExpandSize(Module):
    """Repeats x's dimensions of size 1 to make the shape `sizes`, in which -1 keeps a size."""

    sizes: Sequence[int] = argument(_target_sizes, "list", scala="targetSizes")

    def update_output(self, x: Tensor) -> Tensor:
        if len(shape := _dimensions.shape_of(x)) != len(self.sizes):
            raise ValueError(f"expected {len(self.sizes)} dimensions")
        return x.expand([own if size == -1 else size for own, size in zip(shape, self.sizes, strict=True)])

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return _ops.sum_to(self.grad_input.resize_as(x), grad_output)


@declared
class Tile(Module):
    """`copies` of x, one after the other along `dim`."""

    dim: int = position(default=1)
    copies: int = integer(least=1, default=2)

    def _build(self) -> None:
        self._gradient = self.declare_buffer("_gradient")

    def update_output(self, x: Tensor) -> Tensor:
        axis = _dimensions.axis_of(self.dim, len(shape := _dimensions.shape_of(x)))
        _dimensions.joining_axis(shape, axis)
        y: Tensor = self.output if self.output.dtype == x.dtype else x.empty_instance()
        y.resize(_dimensions.resized(shape, axis, self.copies * shape[axis]))
        tiles = y.view(_dimensions.resized(shape, axis, self.copies, shape[axis]))
        _ops.copy(tiles, _dimensions.with_new_axis(x, axis))
        return y

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Activity:
        axis, grad_input = _dimensions.axis_of(self.dim, x.dim()), shaped_like(self.grad_input, x)
        self._gradient = reshaped(
            self._gradient, grad_output, _dimensions.resized(x.shape, axis, self.copies, x.size(axis))
        )
        _ops.sum_to(_dimensions.with_new_axis(grad_input, axis), self._gradient)
        return grad_input
