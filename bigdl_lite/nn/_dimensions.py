"""BigDL's dimensions, which count from 1, and joining along them."""

import math
from collections.abc import Sequence

from bigdl_lite import _ops
from bigdl_lite._core import Tensor
from bigdl_lite._engine.batch import counts_samples, within_samples


def shape_of(x: object) -> tuple[int, ...]:
    """The shape of a layer's input, which must not be a table."""
    if not isinstance(x, Tensor):
        raise TypeError("expected a Tensor, but got a table")
    return x.shape


def from_zero(name: str, place: int, count: int) -> int:
    """The index from 0 of one of `count` things."""
    if abs(place) > count:
        raise ValueError(f"{name} {place} is out of range: there {'is' if count == 1 else 'are'} {count}")
    return place - 1 if place > 0 else place + count


def axis_of(dimension: int, rank: int, sample_rank: int = 0) -> int:
    """From 0. A batch isn't counted, and there is one if `rank` is one more than a positive `sample_rank`."""
    batched = sample_rank > 0 and rank == sample_rank + 1
    return batched + from_zero("dimension", dimension, rank - batched)


def working_axis(dimension: int, shape: Sequence[int], sample_rank: int = 0) -> int:
    """`axis_of`, for a layer that reduces, reorders or chooses along it."""
    return within_samples(shape, axis_of(dimension, len(shape), sample_rank))


def joining_axis(shape: Sequence[int], axis: int) -> int:
    """The axis along which a layer joins or halves. Rows that are joined may be parted again further on."""
    if counts_samples(shape, axis):
        raise ValueError("it joins or splits along the samples")
    return axis


def channel_axis(x: Tensor) -> int:
    if not 1 <= len(shape_of(x)) <= 4:
        raise ValueError("expected shape (C,), (N, C), (C, H, W) or (N, C, H, W)")
    return 1 - x.dim() % 2


def around(shape: Sequence[int], axis: int) -> tuple[int, int, int]:
    """The shape with all before the axis merged, and all after it."""
    return math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :])


def resized(shape: Sequence[int], axis: int, *sizes: int) -> tuple[int, ...]:
    """The shape with these in place of the axis's size."""
    return (*shape[:axis], *sizes, *shape[axis + 1 :])


def permuted(tensor: Tensor, *order: int) -> Tensor:
    """A view whose dimension i is the tensor's `order[i]`."""
    now = list(range(len(order)))
    for place, axis in enumerate(order):
        if (other := now.index(axis)) != place:
            tensor, now[other], now[place] = tensor.transpose(place, other), now[place], axis
    return tensor


def run(offset: int, length: int, count: int) -> tuple[int, int]:
    """The start from 0, and the length, of a run among `count` things. A length of -1 ends with the last."""
    taken = length if length > 0 else count - offset + length + 2
    if not 0 < taken <= count - offset + 1:
        raise ValueError(f"offset {offset} and length {length} are out of range: there are {count}")
    return offset - 1, taken


def join(output: Tensor, parts: Sequence[Tensor], axis: int) -> Tensor:
    """Resize the output to hold the parts side by side, and copy them in."""
    shapes = [part.shape for part in parts]
    before, after = shapes[0][:axis], shapes[0][axis + 1 :]
    for shape in shapes:
        if len(shape) <= axis or shape[:axis] != before or shape[axis + 1 :] != after:
            raise ValueError(f"cannot join shapes {shapes[0]} and {shape} along dimension {axis + 1}")
    joining_axis(shapes[0], axis)
    output.resize(*before, sum(shape[axis] for shape in shapes), *after)
    for target, part in zip(split(output, parts, axis), parts, strict=True):
        if part.dtype != output.dtype:
            raise TypeError(f"expected {output.dtype}, but got {part.dtype}")
        _ops.copy(target, part)
    return output


def split(joined: Tensor, parts: Sequence[Tensor], axis: int) -> list[Tensor]:
    """Views of where `join` puts each part."""
    views, start = [], 0
    for part in parts:
        views.append(joined.narrow(axis, start, part.size(axis)))
        start += part.size(axis)
    return views


def require_layout(x: Tensor, letters: str) -> None:
    """x must have a dimension for each letter."""
    if len(shape_of(x)) != len(letters):
        raise ValueError(f"expected shape ({', '.join(letters)})")


def as_batch(tensor: Tensor, rank: int) -> Tensor:
    """One sample as a batch of one. A batch has `rank` dimensions."""
    return tensor if tensor.dim() == rank else tensor[None]


def with_new_axis(tensor: Tensor, axis: int) -> Tensor:
    view: Tensor = tensor[(*[slice(None)] * axis, None)]
    return view
