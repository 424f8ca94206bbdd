"""The geometry of sliding windows, for convolution and pooling."""

import functools
from typing import TypeAlias

from bigdl_lite._core import Tensor

SAME = -1

# What the ops take for each axis: the kernel's size, the stride, and the padding before and after.
Scalars: TypeAlias = tuple[int, ...]
SINGLE: Scalars = (1, 1, 0, 0)


@functools.lru_cache(maxsize=1024)
def slide(size: int, kernel: int, stride: int, pad: int, ceil: bool = False) -> tuple[int, Scalars]:
    """How many windows an axis has, and the ops' scalars for it. SAME puts an odd padding's extra after."""
    if size == 0 or (pad != SAME and size + 2 * pad < kernel):
        padded = f" with padding {pad}" if pad > 0 else ""
        raise ValueError(f"a window of size {kernel} doesn't fit in a size of {size}{padded}")
    if pad == SAME:
        count = -(-size // stride)
        total = max(0, (count - 1) * stride + kernel - size)
        return count, (kernel, stride, total // 2, total - total // 2)
    whole, rest = divmod(size + 2 * pad - kernel, stride)
    count = whole + 1
    if ceil and rest and count * stride < size + pad:
        count += 1
    return count, (kernel, stride, pad, pad)


def check_paddings(pad_w: int, pad_h: int) -> None:
    if (pad_w, pad_h).count(SAME) == 1:
        raise ValueError(f"SAME padding needs both pad_w and pad_h to be -1, not {pad_w} and {pad_h}")


def image_shape(x: object, planes: int | None = None) -> tuple[int, ...]:
    """x's shape, which must be an image's or a batch of them."""
    shape = x.shape if isinstance(x, Tensor) else ()
    if len(shape) not in (3, 4) or planes not in (None, shape[-3]):
        raise ValueError(f"expected shape ({planes or 'C'}, H, W) or (N, {planes or 'C'}, H, W)")
    return shape


def sequence_shape(x: object, frame_size: int | None = None) -> tuple[int, ...]:
    """x's shape, which must be a sequence's or a batch of them."""
    shape = x.shape if isinstance(x, Tensor) else ()
    if len(shape) not in (2, 3) or frame_size not in (None, shape[-1]):
        raise ValueError(f"expected shape (T, {frame_size or 'C'}) or (N, T, {frame_size or 'C'})")
    return shape
