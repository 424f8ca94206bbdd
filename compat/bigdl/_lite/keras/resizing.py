"""Layers that pad, crop or enlarge sequences, images and volumes."""

from collections.abc import Iterable, Sequence
from typing import Any

from bigdl._lite.keras.base import Shape
from bigdl._lite.keras.spatial import Spatial
from bigdl_lite import nn
from bigdl_lite._engine import checks
from bigdl_lite.nn.containers.plain import chain


class _Padding(Spatial):
    def _margins(self) -> list[int]:
        """Before and after, for each axis in turn."""
        given = self.padding if isinstance(self.padding, Iterable) else [self.padding] * self._axes
        if len(margins := checks.integers("padding", given, minimum=0)) == self._axes:
            return [each for each in margins for _ in range(2)]
        if len(margins) != 2 * self._axes:
            raise ValueError(f"padding must list {self._axes} or {2 * self._axes} integers, not {given}")
        return margins

    def _module(self, shape: Shape) -> nn.Module:
        self._split(shape)
        margins, first = self._margins(), 1 + (self._layout == "NCHW")
        if self._axes == 2 and self._layout == "NCHW":  # one copy instead of four
            return nn.SpatialZeroPadding(*margins[2:], *margins[:2])
        sides = [
            nn.Padding(first + side // 2, margin if side % 2 else -margin, len(shape))
            for side, margin in enumerate(margins)
            if margin
        ]
        return chain(*sides) if sides else nn.Identity()


class ZeroPadding1D(_Padding):
    """Adds steps of zeros: as many at both ends, or (before, after)."""

    padding: int | Sequence[int] = 1
    input_shape: Shape | None = None
    _axes = 1


class ZeroPadding2D(_Padding):
    """Adds (rows, columns) of zeros on both sides, or (top, bottom, left, right)."""

    padding: Sequence[int] = (1, 1)
    dim_ordering: str = "th"
    input_shape: Shape | None = None


class ZeroPadding3D(ZeroPadding2D):
    """Adds so many zeros on both sides of each of a volume's axes."""

    padding, _axes = (1, 1, 1), 3


class Cropping1D(Spatial):
    """Cuts off (before, after) steps."""

    cropping: Sequence[int] = (1, 1)
    input_shape: Shape | None = None
    _axes = 1

    def _module(self, shape: Shape) -> nn.Module:
        self._split(shape)
        before, after = checks.integers("cropping", self.cropping, 2, minimum=0)
        return nn.SpatialZeroPadding(0, 0, -before, -after)


class Cropping2D(Spatial):
    """Cuts off ((top, bottom), (left, right))."""

    cropping: Any = ((0, 0), (0, 0))
    dim_ordering: str = "th"
    input_shape: Shape | None = None

    def _pairs(self, shape: Shape) -> Any:
        self._split(shape)
        if not isinstance(self.cropping, Sequence) or len(self.cropping) != self._axes:
            raise ValueError(f"cropping must list {self._axes} pairs, not {self.cropping!r}")
        return [checks.integers("each of cropping", pair, 2, minimum=0) for pair in self.cropping]

    def _module(self, shape: Shape) -> nn.Module:
        rows, columns = self._pairs(shape)
        return nn.Cropping2D(rows, columns, self._layout)


class Cropping3D(Cropping2D):
    """Cuts (before, after) slices off each of a volume's axes."""

    cropping, _axes = ((1, 1), (1, 1), (1, 1)), 3

    def _module(self, shape: Shape) -> nn.Module:
        depth, rows, columns = self._pairs(shape)
        return nn.Cropping3D(
            depth, rows, columns, "channel_first" if self._layout == "NCHW" else "channel_last"
        )


class UpSampling1D(Spatial):
    """Repeats each step `length` times."""

    length: int = 2
    input_shape: Shape | None = None
    _axes = 1

    def _module(self, shape: Shape) -> nn.Module:
        self._split(shape)
        return nn.UpSampling1D(self.length)


class UpSampling2D(Spatial):
    """Repeats each row `size[0]` times, and each column `size[1]` times."""

    size: Sequence[int] = (2, 2)
    dim_ordering: str = "th"
    input_shape: Shape | None = None

    def _module(self, shape: Shape) -> nn.Module:
        self._split(shape)
        return nn.UpSampling2D(self.size, self._layout)


class UpSampling3D(UpSampling2D):
    """Repeats the slices of each of a volume's axes."""

    size, _axes = (2, 2, 2), 3

    def _module(self, shape: Shape) -> nn.Module:
        self._split(shape)
        return self._channels_first(nn.UpSampling3D(self.size))


class ResizeBilinear(Spatial):
    """Interpolates an image to a new size."""

    output_height: int
    output_width: int
    align_corner: bool = False
    dim_ordering: str = "th"
    input_shape: Shape | None = None

    def _module(self, shape: Shape) -> nn.Module:
        self._split(shape)
        return nn.ResizeBilinear(self.output_height, self.output_width, self.align_corner, self._layout)
