"""Layers that give a view of their input. Their dimensions and indices count from 1, or back from -1."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from bigdl_lite import _ops
from bigdl_lite._core import Tensor
from bigdl_lite.nn import _arguments, _dimensions
from bigdl_lite.nn._activity import Activity
from bigdl_lite.nn._buffers import shaped_like
from bigdl_lite.nn.module import Module

__all__ = ["Identity", "InferReshape", "Reshape", "Select", "Squeeze", "View"]

_UNSET = -(2**31)  # BigDL's INTMIN


class Identity(Module):
    """y = x, for a tensor or a table."""

    def update_output(self, x: Activity) -> Activity:
        return x

    def update_grad_input(self, x: Activity, grad_output: Activity) -> Activity:
        return grad_output


class _Reshaping(Module):
    """Gives the same elements in the shape that `_shape_for` names. Only a strided input is copied."""

    def __init__(self, dtype: DTypeLike) -> None:
        super().__init__(dtype)
        self.declare_buffer("_packed_output")
        self.declare_buffer("_packed_grad_input")

    def _shape_for(self, shape: tuple[int, ...]) -> Sequence[int]:
        raise NotImplementedError

    def update_output(self, x: Tensor) -> Tensor:
        shape = self._shape_for(_dimensions.shape_of(x))
        if math.prod(shape) != x.n_element():
            raise ValueError(f"cannot give shape {x.shape} the shape {tuple(shape)}")
        return self._contiguous(x, "_packed_output").view(shape)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return self._contiguous(grad_output, "_packed_grad_input").view(x.shape)

    def _contiguous(self, tensor: Tensor, buffer: str) -> Tensor:
        if tensor.is_contiguous():
            return tensor
        setattr(self, buffer, shaped_like(getattr(self, buffer), tensor))
        return _ops.copy(getattr(self, buffer), tensor)

    def _spare(self, given: Activity, buffer: str) -> None:
        super()._spare(given, f"_packed_{buffer}")


def _inferred(sizes: Sequence[int], count: int) -> list[int]:
    """The sizes, with any -1 replaced by what makes up `count` elements."""
    known = abs(math.prod(sizes))
    if -1 in sizes and (known == 0 or count % known):
        raise ValueError(f"cannot arrange {count} elements in the shape {tuple(sizes)}")
    return [count // known if size == -1 else size for size in sizes]


class Reshape(_Reshaping):
    """Gives the input the shape `size`, or with `batch_mode` the shape (N, *size).

    Left to guess, it sees a batch unless the input has just `size`'s elements and its first size is not 1.
    """

    def __init__(
        self, size: Sequence[int], batch_mode: bool | None = None, dtype: DTypeLike = np.float32
    ) -> None:
        super().__init__(dtype)
        self.size = _dimensions.sizes("size", size)
        self.batch_mode = None if batch_mode is None else bool(batch_mode)

    def _shape_for(self, shape: tuple[int, ...]) -> Sequence[int]:
        batched = self.batch_mode
        if batched is None:
            batched = shape[:1] == (1,) or math.prod(shape) != math.prod(self.size)
        return (*shape[:1], *self.size) if batched else self.size


class View(_Reshaping):
    """Gives the input the shape `sizes`, of which one may be -1, or (N, *sizes) if it holds N > 1 of those.

    `num_input_dims` says how many dimensions one sample has; with it, a batch of 1 stays a batch.
    """

    def __init__(self, sizes: Sequence[int], num_input_dims: int = 0, dtype: DTypeLike = np.float32) -> None:
        super().__init__(dtype)
        self.sizes = _dimensions.sizes("sizes", sizes, minimum=-1)
        if 0 in self.sizes:
            raise ValueError(f"each of sizes must be positive or -1, but got {self.sizes}")
        self.num_input_dims = _arguments.integer("num_input_dims", num_input_dims, minimum=0)

    def _shape_for(self, shape: tuple[int, ...]) -> Sequence[int]:
        leading = shape[: -self.num_input_dims]
        count = math.prod(shape[len(leading) :])
        sizes = _inferred(self.sizes, count)
        repeats, left_over = (1, 0) if -1 in self.sizes else divmod(count, math.prod(sizes))
        if left_over:
            raise ValueError(f"cannot arrange {count} elements in the shape {tuple(sizes)}, or a batch of it")
        return (math.prod(leading) * repeats, *sizes) if leading or repeats != 1 else sizes


class InferReshape(_Reshaping):
    """Gives the input the shape `size`, or with `batch_mode` the shape (N, *size).

    One size may be -1, for whatever is left. A 0 at place i stands for `input.shape[i]`, in batch mode too.
    """

    def __init__(self, size: Sequence[int], batch_mode: bool = False, dtype: DTypeLike = np.float32) -> None:
        super().__init__(dtype)
        self.size = _dimensions.sizes("size", size, minimum=-1)
        self.batch_mode = bool(batch_mode)

    def _shape_for(self, shape: tuple[int, ...]) -> Sequence[int]:
        if 0 in self.size[len(shape) :]:
            raise ValueError("a size of 0 has no dimension of the input to copy")
        sizes = [size or shape[place] for place, size in enumerate(self.size)]
        batch = shape[:1] if self.batch_mode else ()
        return (*batch, *_inferred(sizes, math.prod(shape[len(batch) :])))


class Squeeze(_Reshaping):
    """Drops dimension `dim` if its size is 1, or with None every dimension of size 1.

    Giving `num_input_dims`, whatever its value, says that a batch dimension comes first. It is kept and is
    not counted.
    """

    def __init__(self, dim: int | None, num_input_dims: int = _UNSET, dtype: DTypeLike = np.float32) -> None:
        super().__init__(dtype)
        self.dim = None if dim is None else _dimensions.position("dim", dim)
        self.num_input_dims = _arguments.integer("num_input_dims", num_input_dims)

    def _shape_for(self, shape: tuple[int, ...]) -> Sequence[int]:
        batch = shape[:1] if self.num_input_dims != _UNSET else ()
        sample = shape[len(batch) :]
        only = None if self.dim is None else _dimensions.from_zero("dimension", self.dim, len(sample))
        return (*batch, *(size for axis, size in enumerate(sample) if size != 1 or only not in (None, axis)))


class Select(Module):
    """Slice `index` of dimension `dim`, which counts the batch. The output has one dimension fewer."""

    _lends_grad_input = True

    def __init__(self, dim: int, index: int, dtype: DTypeLike = np.float32) -> None:
        super().__init__(dtype)
        self.dim = _dimensions.position("dim", dim)
        self.index = _dimensions.position("index", index)

    def update_output(self, x: Tensor) -> Tensor:
        return self._slice(x)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        grad_input: Tensor = shaped_like(self.grad_input, x).zero()
        _ops.copy(self._slice(grad_input), grad_output)
        return grad_input

    def _slice(self, tensor: Tensor) -> Tensor:
        shape = _dimensions.shape_of(tensor)
        axis = _dimensions.from_zero("dimension", self.dim, len(shape))
        return tensor.select(axis, _dimensions.from_zero("index", self.index, shape[axis]))
