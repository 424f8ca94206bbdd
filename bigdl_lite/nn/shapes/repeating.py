"""Layers that repeat their input. Their dimensions count from 1, with the batch."""

from collections.abc import Sequence

from bigdl_lite._core import Tensor
from bigdl_lite._engine import checks
from bigdl_lite._engine.declarations import argument, declared, integer, position
from bigdl_lite.nn import _dimensions
from bigdl_lite.nn.module import Module

__all__ = ["ExpandSize", "Replicate", "Tile"]


def _copies(x: Tensor, axis: int, count: int) -> Tensor:
    """A view that has x `count` times along a new axis."""
    return _dimensions.with_new_axis(x, axis).expand(*x.shape[:axis], count, *x.shape[axis:])


@declared
class Replicate(Module):
    """`n_features` copies of x along a new dimension `dim`. With over `n_dim` dimensions, x is a batch."""

    n_features: int = integer(least=1)
    dim: int = integer(least=1, default=1)
    n_dim: int = integer(default=2**31 - 1)

    def update_output(self, x: Tensor) -> Tensor:
        rank = len(_dimensions.shape_of(x))
        dimension = self.dim + 1 if rank > self.n_dim else self.dim
        return _copies(x, _dimensions.axis_of(dimension, rank + 1), self.n_features)


def _target_sizes(name: str, value: object) -> list[int]:
    sizes = checks.integers(name, value, minimum=-1)
    if 0 in sizes:
        raise ValueError(f"each of {name} must be positive or -1, but got {sizes}")
    return sizes


@declared
class ExpandSize(Module):
    """Repeats x's dimensions of size 1 to make the shape `sizes`, in which -1 keeps a size."""

    sizes: Sequence[int] = argument(_target_sizes, "list", scala="targetSizes")

    def update_output(self, x: Tensor) -> Tensor:
        shape = _dimensions.shape_of(x)
        if len(shape) != len(self.sizes):
            raise ValueError(f"expected {len(self.sizes)} dimensions")
        return x.expand([own if size == -1 else size for own, size in zip(shape, self.sizes, strict=True)])


@declared
class Tile(Module):
    """`copies` of x, one after the other along `dim`."""

    dim: int = position(default=1)
    copies: int = integer(least=1, default=2)

    def update_output(self, x: Tensor) -> Tensor:
        shape = _dimensions.shape_of(x)
        axis = _dimensions.joining_axis(shape, _dimensions.axis_of(self.dim, len(shape)))
        tiles = _copies(x, axis, self.copies).clone()
        return tiles.view(_dimensions.resized(shape, axis, self.copies * shape[axis]))
