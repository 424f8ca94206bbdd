"""Layers that rearrange a sample, or choose from it. Dimensions count from 0, which is the batch."""

import math
from collections.abc import Sequence
from typing import Any

from bigdl._lite.helpers import INTMIN
from bigdl._lite.keras.base import KerasLayer, Shape, Shapes, expect
from bigdl._lite.keras.dense import OnVectors
from bigdl_lite import nn
from bigdl_lite._engine import checks
from bigdl_lite.nn import _keras
from bigdl_lite.nn.containers.plain import chain


def index_in(what: str, given: object, count: int, least: int = 0) -> int:
    """From 0, for one that may count back from -1."""
    index = checks.integer(what, given)
    if not least <= index + count * (index < 0) < count:
        raise ValueError(f"{what} must be from {least} to {count - 1}, or count back from -1, not {index}")
    return index % count


def reshaping(*sizes: int) -> nn.Module:
    return nn.Reshape(sizes, batch_mode=True)


def permuting(dims: Sequence[int]) -> nn.Module:
    """Puts a sample's dimensions, which count from 1, in this order."""
    order, exchanges = sorted(dims), []
    for place, dim in enumerate(dims):
        if (found := order.index(dim)) != place:
            order[place], order[found] = dim, order[place]
            exchanges.append((place + 2, found + 2))
    return nn.Transpose(exchanges) if exchanges else nn.Identity()


class InputLayer(KerasLayer):
    """Gives a Sequential its `input_shape`, and changes nothing."""

    input_shape: Any = None

    def _module(self, shape: Any) -> nn.Module:
        return nn.Identity()


class Identity(InputLayer):
    """Changes nothing."""


class Reshape(KerasLayer):
    """Gives each sample this shape, in which one size may be -1."""

    target_shape: Shape
    input_shape: Shape | None = None

    def _module(self, shape: Shape) -> nn.Module:
        wanted, count = checks.sizes("target_shape", self.target_shape, -1), math.prod(expect(shape))
        rest = count // (abs(math.prod(wanted)) or 1)
        if math.prod(sizes := [rest if size == -1 else size for size in wanted]) != count:
            raise ValueError(f"{count} elements don't make the shape {tuple(wanted)}")
        return reshaping(*sizes)


class Flatten(KerasLayer):
    """Makes each sample a vector."""

    input_shape: Shape | None = None

    def _module(self, shape: Shape) -> nn.Module:
        return reshaping(math.prod(expect(shape)))


class Permute(KerasLayer):
    """Puts a sample's dimensions in the order `dims`."""

    dims: Sequence[int]
    input_shape: Shape | None = None

    def _module(self, shape: Shape) -> nn.Module:
        if sorted(dims := checks.integers("dims", self.dims)) != [*range(1, len(expect(shape)) + 1)]:
            raise ValueError(f"dims must list each of 1 to {len(shape)} once, not {self.dims}")
        return permuting(dims)


class RepeatVector(OnVectors):
    """From (features,) to (n, features)."""

    n: int
    input_dim: int | None = None
    input_shape: Shape | None = None

    def _module(self, shape: Shape) -> nn.Module:
        expect(shape, "features")
        return nn.Replicate(self.n, 1, 1)


class Select(KerasLayer):
    """Slice `index` of dimension `dim`, which the output lacks."""

    dim: int
    index: int
    input_shape: Shape | None = None

    def _module(self, shape: Shape) -> nn.Module:
        dim = index_in("dim", self.dim, len(expect(shape)) + 1, least=1)
        return nn.Select(dim + 1, index_in("index", self.index, shape[dim - 1]) + 1)


class Narrow(KerasLayer):
    """`length` slices of dimension `dim`, from `offset` on. A `length` of -1 takes all the rest."""

    dim: int
    offset: int
    length: int = 1
    input_shape: Shape | None = None

    def _module(self, shape: Shape) -> nn.Module:
        dim = index_in("dim", self.dim, len(expect(shape)) + 1)
        offset = checks.integer("offset", self.offset, minimum=0)
        left = shape[dim - 1] - offset if dim else 0
        if dim and not 0 < (self.length if self.length >= 0 else left + self.length + 1) <= left:
            raise ValueError(f"offset {offset} and length {self.length} don't fit a size of {shape[dim - 1]}")
        return nn.Narrow(dim + 1, offset + 1, self.length)

    def _infer(self, module: nn.Module, shapes: Shapes) -> Shapes:
        if self.dim % len(shapes) == 0 and shapes[0] is None:  # an empty batch has no such slices
            return (self.length if self.length > 0 else None, *shapes[1:])
        return super()._infer(module, shapes)


class Squeeze(KerasLayer):
    """Drops the dimension of size 1 that `dim` names, or several; by default all of a sample's."""

    dim: int | Sequence[int] | None = None
    input_shape: Shape | None = None

    def _module(self, shape: Shape) -> nn.Module:
        sizes = (1, *expect(shape))
        given = [dim for dim, size in enumerate(shape, 1) if size == 1] if self.dim is None else self.dim
        dims = {
            index_in("dim", dim, len(sizes)) for dim in (given if isinstance(given, Sequence) else [given])
        }
        if any(sizes[dim] != 1 for dim in dims):
            raise ValueError(f"dim {self.dim} names a size other than 1")
        return chain(*(nn.Squeeze(dim + 1) for dim in sorted(dims, reverse=True))) if dims else nn.Identity()


class ExpandDim(KerasLayer):
    """Inserts a dimension of size 1, which becomes dimension `dim`."""

    dim: int
    input_shape: Shape | None = None

    def _module(self, shape: Shape) -> nn.Module:
        return nn.Unsqueeze(index_in("dim", self.dim, len(expect(shape)) + 2) + 1)


class Max(KerasLayer):
    """The largest along `dim`, which the output lacks; without `return_value`, its place, from 1."""

    dim: int
    num_input_dims: int = INTMIN
    return_value: bool = True
    input_shape: Shape | None = None

    def _module(self, shape: Shape) -> nn.Module:
        skips_batch = self.num_input_dims == len(expect(shape)) and self.dim >= 0
        dim = index_in("dim", self.dim + skips_batch, len(shape) + 1, least=1)
        return nn.Max(dim + 1) if self.return_value else _keras.InternalMax(dim + 1, return_value=False)


class GetShape(KerasLayer):
    """The vector of the input's sizes, the batch's included."""

    input_shape: Shape | None = None

    def _module(self, shape: Shape) -> nn.Module:
        return _keras.InternalGetShape()


class SelectTable(KerasLayer):
    """One of several inputs."""

    index: int
    input_shape: Any = None

    def _module(self, shape: Any) -> nn.Module:
        if not isinstance(shape, list):
            raise ValueError("expected several inputs")
        return nn.SelectTable(index_in("index", self.index, len(shape)) + 1)
