"""The geometry of sliding windows, for convolution and pooling."""

import functools
from collections.abc import Sequence
from typing import TypeAlias

from bigdl_lite._core import Tensor

SAME = -1

# What the ops take for each axis: the kernel's size, the stride, and the padding before and after.
Scalars: TypeAlias = tuple[int, ...]
SINGLE: Scalars = (1, 1, 0, 0)


@functools.lru_cache(maxsize=1024)
def slide(size: int, kernel: int, stride: int, pad: int, ceil: bool = False) -> tuple[int, Scalars]:
    """How many windows an axis has, and the ops' scalars for it. SAME puts an odd padding's extra after."""
    if pad == SAME:
        count = -(-size // stride)
        before = (total := max(0, (count - 1) * stride + kernel - size)) // 2
        after = total - before
    else:
        whole, rest = divmod(size + 2 * pad - kernel, stride)
        count, before, after = whole + 1 + (ceil and rest > 0), pad, pad
        if (count - 1) * stride >= size + pad:  # as in BigDL, one last window that starts past the image goes
            count -= 1
            after = pad if ceil else max(0, (count - 1) * stride + kernel - size - pad)
    if size == 0 or count < 1:
        padded = f" with padding {pad}" if pad > 0 else ""
        raise ValueError(f"a window of size {kernel} doesn't fit in a size of {size}{padded}")
    return count, (kernel, stride, before, after)


def check_paddings(*pads: int) -> None:
    if 0 < pads.count(SAME) < len(pads):
        raise ValueError(f"SAME padding needs every padding to be -1, not {' and '.join(map(str, pads))}")


def image_shape(x: object, planes: int | None = None, letters: str = "CHW") -> tuple[int, ...]:
    """x's shape, which must be an image's or a batch of them."""
    shape = x.shape if isinstance(x, Tensor) else ()
    if len(shape) - len(letters) not in (0, 1) or planes not in (
        None,
        shape[letters.index("C") - len(letters)],
    ):
        sample = ", ".join(letters).replace("C", str(planes or "C"))
        raise ValueError(f"expected shape ({sample}) or (N, {sample})")
    return shape


def channels_first(images: Tensor, layout: str) -> Tensor:
    """A view of images in this layout, as the ops take them."""
    return images if layout == "NCHW" else images.transpose(-1, -3).transpose(-1, -2)


def resized_images(buffer: Tensor, shape: Sequence[int], layout: str) -> Tensor:
    """Resizes the buffer for images of (..., C, H, W) in this layout, and gives the view for the ops."""
    if layout == "NCHW":
        return buffer.resize(shape)
    return channels_first(buffer.resize(*shape[:-3], *shape[-2:], shape[-3]), layout)


def sequence_shape(x: object, frame_size: int | None = None) -> tuple[int, ...]:
    """x's shape, which must be a sequence's or a batch of them."""
    shape = x.shape if isinstance(x, Tensor) else ()
    if len(shape) not in (2, 3) or frame_size not in (None, shape[-1]):
        raise ValueError(f"expected shape (T, {frame_size or 'C'}) or (N, T, {frame_size or 'C'})")
    return shape
