"""BigDL's dimensions, which count from 1, and joining along them."""

from collections.abc import Sequence

from bigdl_lite import _ops
from bigdl_lite._core import Tensor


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
