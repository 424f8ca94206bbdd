"""Layers that rearrange their input. Their dimensions and indices count from 1, or back from -1."""

import math
from collections.abc import Iterable, Sequence

from bigdl_lite import _ops
from bigdl_lite._core import Tensor
from bigdl_lite._engine import checks, declarations
from bigdl_lite._engine.batch import MixesSamples, leading_samples
from bigdl_lite._engine.buffers import reshaped, shaped_like, zeroed_like
from bigdl_lite._engine.declarations import (
    argument,
    declared,
    flag,
    integer,
    position,
    sizes,
)
from bigdl_lite._engine.tables import Activity
from bigdl_lite.nn import _dimensions
from bigdl_lite.nn.module import Module

__all__ = [
    "Contiguous",
    "Identity",
    "InferReshape",
    "Narrow",
    "Reshape",
    "Reverse",
    "Select",
    "Squeeze",
    "Transpose",
    "Unsqueeze",
    "View",
]

UNSET = -(2**31)  # BigDL's INTMIN


class Identity(Module):
    """y = x, for a tensor or a table."""

    def update_output(self, x: Activity) -> Activity:
        return x

    def update_grad_input(self, x: Activity, grad_output: Activity) -> Activity:
        return grad_output


class _Reshaping(Module):
    """Gives the same elements in the shape that `_shape_for` names. Only a strided input is copied."""

    def _shape_for(self, shape: tuple[int, ...]) -> Sequence[int]:
        raise NotImplementedError

    def update_output(self, x: Tensor) -> Tensor:
        shape = self._shape_for(_dimensions.shape_of(x))
        if math.prod(shape) != x.n_element():
            raise ValueError(f"cannot give shape {x.shape} the shape {tuple(shape)}")
        count = leading_samples(self)
        if count is not None:
            _require_whole_samples(x.shape, shape, count)
        return reshaped(self.output, x, shape)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return reshaped(self.grad_input, grad_output, x.shape)


def _require_whole_samples(old: Sequence[int], new: Sequence[int], count: int) -> None:
    """A reshape may cut each sample into several rows, but no row may hold parts of two samples."""
    if count == 0 and 0 in old and 0 in new:
        if math.prod(old[: old.index(0)]) != math.prod(new[: new.index(0)]):
            raise ValueError("it interleaves the samples")
    elif count > 1 and old and old[0] % count == 0 and (not new or new[0] % count):
        raise MixesSamples(
            f"the shape {tuple(new)} would merge {count} samples. "
            "The first dimension counts them, so pass a single one as x[None]"
        )


def _inferred(sizes: Sequence[int], count: int) -> list[int]:
    """The sizes, with any -1 replaced by what makes up `count` elements."""
    known = abs(math.prod(sizes))
    if -1 in sizes and (known == 0 or count % known):
        raise ValueError(f"cannot arrange {count} elements in the shape {tuple(sizes)}")
    return [count // known if size == -1 else size for size in sizes]


def _optional_flag(name: str, value: object) -> bool | None:
    return None if value is None else bool(value)


def _optional_position(name: str, value: object) -> int | None:
    return None if value is None else checks.position(name, value)


@declared
class Reshape(_Reshaping):
    """Gives the input the shape `size`, or with `batch_mode` the shape (N, *size).

    Left to guess, it sees a batch unless the input has just `size`'s elements and its first size is not 1.
    """

    size: Sequence[int] = sizes()
    batch_mode: bool | None = argument(_optional_flag, "int", default=None)

    def _shape_for(self, shape: tuple[int, ...]) -> Sequence[int]:
        batched = self.batch_mode
        if batched is None:
            batched = shape[:1] == (1,) or math.prod(shape) != math.prod(self.size)
        if batched and shape[:1] == (0,) and math.prod(shape[1:]) != math.prod(self.size):
            raise ValueError(f"cannot give rows of shape {shape[1:]} the shape {tuple(self.size)}")
        return (*shape[:1], *self.size) if batched else self.size


@declared
class View(_Reshaping):
    """Gives the input the shape `sizes`, of which one may be -1, or (N, *sizes) if it holds N > 1 of those.

    `num_input_dims` says how many dimensions one sample has; with it, a batch of 1 stays a batch.
    """

    sizes: Sequence[int] = declarations.sizes(least=-1)
    num_input_dims: int = integer(least=0, default=0, scala="", if_absent=0)

    def _build(self) -> None:
        if 0 in self.sizes:
            raise ValueError(f"each of sizes must be positive or -1, but got {self.sizes}")

    def _shape_for(self, shape: tuple[int, ...]) -> Sequence[int]:
        leading = shape[: -self.num_input_dims] if self.num_input_dims else ()
        count = math.prod(shape[len(leading) :])
        sizes = _inferred(self.sizes, count)
        repeats, left_over = (1, 0) if -1 in self.sizes else divmod(count, math.prod(sizes))
        if left_over:
            raise ValueError(f"cannot arrange {count} elements in the shape {tuple(sizes)}, or a batch of it")
        is_lone_sample = leading_samples(self) == 1 and -1 not in self.sizes
        is_batch = leading or repeats != 1 or is_lone_sample
        return (math.prod(leading) * repeats, *sizes) if is_batch else sizes


@declared
class InferReshape(_Reshaping):
    """Gives the input the shape `size`, or with `batch_mode` the shape (N, *size).

    One size may be -1, for whatever is left. A 0 at place i stands for `input.shape[i]`, in batch mode too.
    """

    size: Sequence[int] = sizes(least=-1)
    batch_mode: bool = flag(default=False)

    def _shape_for(self, shape: tuple[int, ...]) -> Sequence[int]:
        if 0 in self.size[len(shape) :]:
            raise ValueError("a size of 0 has no dimension of the input to copy")
        # A copied size cancels out, so 1 stands in for a copied 0: an empty batch infers what others do.
        copied = {place for place, size in enumerate(self.size) if size == 0}
        counted = [max(size, 1) if place in copied else size for place, size in enumerate(shape)]
        batch = shape[:1] if self.batch_mode else ()
        sizes = [counted[place] if place in copied else size for place, size in enumerate(self.size)]
        sizes = _inferred(sizes, math.prod(counted[len(batch) :]))
        for place in copied:
            sizes[place] = shape[place]
        return (*batch, *sizes)


@declared
class Squeeze(_Reshaping):
    """Drops dimension `dim` if its size is 1, or with None every dimension of size 1.

    Giving `num_input_dims`, whatever its value, says that a batch dimension comes first. It is kept and is
    not counted.
    """

    dim: int | None = argument(_optional_position, "int")
    num_input_dims: int = integer(default=UNSET, scala="")

    def _shape_for(self, shape: tuple[int, ...]) -> Sequence[int]:
        batch = shape[:1] if self.num_input_dims != UNSET else ()
        sample = shape[len(batch) :]
        only = None if self.dim is None else _dimensions.from_zero("dimension", self.dim, len(sample))
        dropped = {axis for axis, size in enumerate(sample) if size == 1 and only in (None, axis)}
        if leading_samples(self) == 1 and not batch:
            dropped.discard(0)
        return (*batch, *(size for axis, size in enumerate(sample) if axis not in dropped))


def _positions(name: str, value: object) -> list[int]:
    return checks.integers(name, value if isinstance(value, Iterable) else [value])


@declared
class Unsqueeze(_Reshaping):
    """Inserts a dimension of size 1 before dimension `pos`, or before each of a list. 0 is after the last.

    With `num_input_dims`, only so many last dimensions are counted.
    """

    pos: int | Sequence[int] = argument(_positions, "list")
    num_input_dims: int = integer(default=UNSET)

    def _shape_for(self, shape: tuple[int, ...]) -> Sequence[int]:
        counted = len(shape) if self.num_input_dims == UNSET else self.num_input_dims
        positions, sizes = _positions("pos", self.pos), list(shape)
        if not 0 <= counted <= len(shape) or not all(-counted <= each <= counted + 1 for each in positions):
            raise ValueError(f"pos {self.pos} is out of range among the last {counted} dimensions")
        axes = [len(shape) + (each - counted - 1 if each > 0 else each) for each in positions]
        while axes:
            axis = axes.pop(0)
            sizes.insert(axis, 1)
            axes = [later + 1 if later > axis else later for later in axes]
        return sizes


class Contiguous(_Reshaping):
    """y = x, with its elements adjacent in memory."""

    def _shape_for(self, shape: tuple[int, ...]) -> Sequence[int]:
        return shape


def _pairs(name: str, value: object) -> list[list[int]]:
    if not isinstance(value, Iterable):
        raise TypeError(f"{name} must be a list of pairs such as [(2, 3)], not {value!r}")
    pairs = [checks.integers(f"each of {name}", pair, count=2) for pair in value]
    return [[checks.position("a dimension", each) for each in pair] for pair in pairs]


@declared
class Transpose(Module):
    """Exchanges each of a list of pairs of dimensions in turn. They count the batch."""

    permutations: Sequence[Sequence[int]] = argument(_pairs, "list")

    def update_output(self, x: Tensor) -> Tensor:
        return _exchanged(x, self.permutations)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return _exchanged(grad_output, self.permutations[::-1])


def _exchanged(tensor: Tensor, pairs: Sequence[Sequence[int]]) -> Tensor:
    rank = len(_dimensions.shape_of(tensor))
    for pair in pairs:
        tensor = tensor.transpose(*(_dimensions.axis_of(each, rank) for each in pair))
    return tensor


class Slicing(Module):
    """Gives the view that `_slice` takes."""

    def _slice(self, tensor: Tensor) -> Tensor:
        raise NotImplementedError

    def update_output(self, x: Tensor) -> Tensor:
        return self._slice(x)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        grad_input: Tensor = zeroed_like(self.grad_input, x)
        _ops.copy(self._slice(grad_input), grad_output)
        return grad_input


@declared
class Select(Slicing):
    """Slice `index` of dimension `dim`, which counts the batch. The output has one dimension fewer."""

    dim: int = position(scala="dimension")
    index: int = position()

    def _slice(self, tensor: Tensor) -> Tensor:
        shape = _dimensions.shape_of(tensor)
        axis = _dimensions.working_axis(self.dim, shape)
        return tensor.select(axis, _dimensions.from_zero("index", self.index, shape[axis]))


@declared
class Narrow(Slicing):
    """`length` slices of `dimension`, which counts the batch, from slice `offset` on.

    A negative `length` ends that far back: -1 takes all the rest.
    """

    dimension: int = position()
    offset: int = integer(least=1)
    length: int = position(default=1)

    def _slice(self, tensor: Tensor) -> Tensor:
        shape = _dimensions.shape_of(tensor)
        axis = _dimensions.working_axis(self.dimension, shape)
        return tensor.narrow(axis, *_dimensions.run(self.offset, self.length, shape[axis]))


@declared
class Reverse(Module):
    """The slices of `dimension`, which counts the batch, in the opposite order."""

    dimension: int = position(default=1, scala="dim")
    is_inplace: bool = flag(default=False)

    def update_output(self, x: Tensor) -> Tensor:
        return self._reverse(self.output, x)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return self._reverse(self.grad_input, grad_output)

    def _reverse(self, buffer: Tensor, tensor: Tensor) -> Tensor:
        axis = _dimensions.working_axis(self.dimension, _dimensions.shape_of(tensor))
        earlier_axes = [slice(None)] * axis
        backwards = tensor[(*earlier_axes, slice(None, None, -1))]
        return _ops.copy(shaped_like(buffer, tensor), backwards)
