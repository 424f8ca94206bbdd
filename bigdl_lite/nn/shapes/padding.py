"""Layers that add to their input's edges, or cut them off."""

from collections.abc import Sequence

from bigdl_lite import _ops
from bigdl_lite._core import Tensor
from bigdl_lite._engine.declarations import choice, declared, integer, layout, level, several
from bigdl_lite.nn import _dimensions, _windows
from bigdl_lite.nn.module import Module
from bigdl_lite.nn.shapes.views import Slicing

__all__ = ["Cropping2D", "Cropping3D", "Padding", "SpatialZeroPadding"]


def _cropped(tensor: Tensor, first_axis: int, margins: Sequence[Sequence[int]]) -> Tensor:
    """A view without the margins, [before, after], of the axes from `first_axis` on. A negative one is 0."""
    for axis, (before, after) in enumerate(margins, first_axis):
        before, after = max(before, 0), max(after, 0)
        size = tensor.size(axis)
        if before + after >= size:
            raise ValueError(f"cutting off {before} and {after} leaves nothing of a size of {size}")
        tensor = tensor.narrow(axis, before, size - before - after)
    return tensor


def _negated(margins: Sequence[Sequence[int]]) -> list[list[int]]:
    return [[-before, -after] for before, after in margins]


def _zero_pad(out: Tensor, images: Tensor, margins: Sequence[Sequence[int]]) -> Tensor:
    """out = the images with [[top, bottom], [left, right]] margins of zeros. A negative margin cuts off."""
    kept = _cropped(images, -2, _negated(margins))
    (top, bottom), (left, right) = margins
    *planes, height, width = images.shape
    out.resize(*planes, top + height + bottom, left + width + right)
    if kept.shape != out.shape:
        out.zero()
    _ops.scale(_cropped(out, -2, margins), kept, 1)  # unlike `copy`, it refuses another type
    return out


@declared
class Padding(Module):
    """Inserts |pad| slices of `value` into dimension `dim`: at the end, or at the start if `pad` is negative.

    `n_index` counts the place from that edge. Unless x has `n_input_dim` dimensions, `dim` skips a batch.
    """

    dim: int = integer(least=0)
    pad: int = integer()
    n_input_dim: int = integer()
    value: float = level(default=0.0)
    n_index: int = integer(least=1, default=1)

    def _geometry(self, x: Tensor) -> tuple[int, int]:
        """The axis, and how many slices come before the padding."""
        rank = len(_dimensions.shape_of(x))
        dimension = self.dim if rank == self.n_input_dim else self.dim + 1
        if dimension == 0:
            raise ValueError("dim counts from 1")
        axis = _dimensions.axis_of(dimension, rank)
        size = x.size(axis)
        if self.n_index > size + 1:
            raise ValueError(f"n_index {self.n_index} is out of range: there are {size} slices")
        return axis, size + 1 - self.n_index if self.pad > 0 else self.n_index - 1

    def _parts(self, plain: Tensor, padded: Tensor) -> list[tuple[Tensor, Tensor]]:
        """The slices before the padding and those after it, each as a view of `plain` and one of `padded`."""
        axis, before = self._geometry(plain)
        after = plain.size(axis) - before
        parts = []
        if before:
            parts.append((plain.narrow(axis, 0, before), padded.narrow(axis, 0, before)))
        if after:
            parts.append(
                (plain.narrow(axis, before, after), padded.narrow(axis, before + abs(self.pad), after))
            )
        return parts

    def update_output(self, x: Tensor) -> Tensor:
        axis, before = self._geometry(x)
        y: Tensor = self.output.resize(_dimensions.resized(x.shape, axis, x.size(axis) + abs(self.pad)))
        y.narrow(axis, before, abs(self.pad)).fill(self.value)
        for source, target in self._parts(x, y):
            _ops.scale(target, source, 1)  # unlike `copy`, it refuses another type
        return y

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        grad_input: Tensor = self.grad_input.resize_as(x)
        for target, source in self._parts(grad_input, grad_output):
            _ops.copy(target, source)
        return grad_input


@declared
class SpatialZeroPadding(Module):
    """Adds rows and columns of zeros round (C, H, W) or (N, C, H, W). A negative number cuts off."""

    pad_left: int = integer()
    pad_right: int = integer()
    pad_top: int = integer()
    pad_bottom: int = integer()

    def _margins(self) -> list[list[int]]:
        return [[self.pad_top, self.pad_bottom], [self.pad_left, self.pad_right]]

    def update_output(self, x: Tensor) -> Tensor:
        _windows.image_shape(x)
        return _zero_pad(self.output, x, self._margins())

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return _zero_pad(self.grad_input, grad_output, _negated(self._margins()))


@declared
class Cropping2D(Slicing):
    """Cuts [before, after] rows and columns off (N, C, H, W), or with "NHWC" off (N, H, W, C)."""

    heightCrop: Sequence[int] = several(2, least=0)
    widthCrop: Sequence[int] = several(2, least=0)
    data_format: str = layout(default="NCHW")

    def _slice(self, tensor: Tensor) -> Tensor:
        _dimensions.require_layout(tensor, self.data_format)
        return _cropped(tensor, self.data_format.index("H"), [self.heightCrop, self.widthCrop])


@declared
class Cropping3D(Slicing):
    """Cuts [before, after] slices off T, H and W of (N, C, T, H, W), or "channel_last" input."""

    dim1Crop: Sequence[int] = several(2, least=0)
    dim2Crop: Sequence[int] = several(2, least=0)
    dim3Crop: Sequence[int] = several(2, least=0)
    data_format: str = choice("channel_first", "channel_last", default="channel_first")

    def _slice(self, tensor: Tensor) -> Tensor:
        letters = "NCTHW" if self.data_format == "channel_first" else "NTHWC"
        _dimensions.require_layout(tensor, letters)
        return _cropped(tensor, letters.index("T"), [self.dim1Crop, self.dim2Crop, self.dim3Crop])
