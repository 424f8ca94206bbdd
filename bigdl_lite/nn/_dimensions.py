"""BigDL's dimensions, which count from 1, and joining along them."""

from collections.abc import Iterable, Sequence

from bigdl_lite import _ops
from bigdl_lite._core import Tensor
from bigdl_lite.nn import _arguments


def position(name: str, value: object) -> int:
    """A constructor's dimension or index."""
    checked = _arguments.integer(name, value)
    if checked == 0:
        raise ValueError(f"{name} counts from 1, or back from -1, so it cannot be 0")
    return checked


def sizes(name: str, value: object, minimum: int = 1) -> list[int]:
    """A constructor's list of sizes, of which one may be -1 if `minimum` allows."""
    if isinstance(value, str) or not isinstance(value, Iterable):
        raise TypeError(f"{name} must be a list of integers, not {value!r}")
    checked = [_arguments.integer(f"each of {name}", size, minimum) for size in value]
    if not 1 <= len(checked) <= 8:
        raise ValueError(f"{name} must list from 1 to 8 sizes")
    if checked.count(-1) > 1:
        raise ValueError(f"only one of {name} may be -1, but got {checked}")
    return checked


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
