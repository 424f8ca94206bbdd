"""The largest or the mean of each window, or of each whole channel."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

from bigdl._lite.keras.base import Shape
from bigdl._lite.keras.shaping import reshaping
from bigdl._lite.keras.spatial import Spatial
from bigdl_lite import nn
from bigdl_lite.nn.containers.plain import chain


class _Pooling(Spatial):
    _averages: ClassVar[bool] = False
    count_include_pad = False

    def _pooling(self, *window: Any) -> nn.Module:
        options: Any = {"format": self._layout}
        if self._averages:
            return nn.SpatialAveragePooling(
                *window, **options | {"count_include_pad": self.count_include_pad}
            )
        return nn.SpatialMaxPooling(*window, **options)


class MaxPooling1D(_Pooling):
    """The largest of each `pool_length` steps. By default the windows don't overlap."""

    pool_length: int = 2
    stride: int | None = None
    border_mode: str = "valid"
    input_shape: Shape | None = None
    _axes = 1

    def _module(self, shape: Shape) -> nn.Module:
        self._split(shape)
        size = self._each_axis("pool_length", self.pool_length)
        stride = size if self.stride in (None, 0, -1) else self._each_axis("stride", self.stride)
        return self._on_images(self._pooling(*size, *stride, *self._padding()), shape)


class MaxPooling2D(_Pooling):
    """The largest of each window of an image. By default the windows don't overlap."""

    pool_size: Sequence[int] = (2, 2)
    strides: Sequence[int] | None = None
    border_mode: str = "valid"
    dim_ordering: str = "th"
    input_shape: Shape | None = None

    def _module(self, shape: Shape) -> nn.Module:
        self._split(shape)
        size = self._each_axis("pool_size", self.pool_size)
        strides = size if self.strides is None else self._each_axis("strides", self.strides)
        return self._pooling(*size, *strides, *self._padding())


class MaxPooling3D(MaxPooling2D):
    """The largest of each window of a volume. By default the windows don't overlap."""

    pool_size, _axes = (2, 2, 2), 3

    def _pooling(self, *window: Any) -> nn.Module:
        self._refuse_same()
        kind = nn.VolumetricAveragePooling if self._averages else nn.VolumetricMaxPooling
        return self._channels_first(kind(*window))


class AveragePooling1D(MaxPooling1D):
    """`MaxPooling1D` with means, in which padding doesn't count."""

    _averages = True


class AveragePooling2D(MaxPooling2D):
    """`MaxPooling2D` with means, in which padding doesn't count."""

    _averages = True


class AveragePooling3D(MaxPooling3D):
    """`MaxPooling3D` with means."""

    _averages = True


class _Global(_Pooling):
    def _module(self, shape: Shape) -> nn.Module:
        channels, sizes = self._split(shape)
        rows, columns = sizes[0], math.prod(sizes[1:])
        image = (channels, rows, columns) if self._layout == "NCHW" else (rows, columns, channels)
        layers = self._pooling(columns, rows, columns, rows), reshaping(channels)
        return chain(*layers) if image == shape else chain(reshaping(*image), *layers)


class GlobalMaxPooling1D(_Global):
    """Each channel's largest element, from (steps, channels)."""

    input_shape: Shape | None = None
    _axes = 1


class GlobalMaxPooling2D(_Global):
    """Each channel's largest element, from an image."""

    dim_ordering: str = "th"
    input_shape: Shape | None = None


class GlobalMaxPooling3D(GlobalMaxPooling2D):
    """Each channel's largest element, from a volume."""

    _axes = 3


class GlobalAveragePooling1D(GlobalMaxPooling1D):
    """Each channel's mean, from (steps, channels)."""

    _averages = True


class GlobalAveragePooling2D(GlobalMaxPooling2D):
    """Each channel's mean, from an image."""

    _averages = True


class GlobalAveragePooling3D(GlobalMaxPooling3D):
    """Each channel's mean, from a volume."""

    _averages = True
