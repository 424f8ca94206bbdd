"""Convolution and pooling of volumes: (C, T, H, W), or a batch (N, ...) of such.

Along each axis, sizes and paddings work as in the Spatial layers. The arguments come in the order T, W, H.
"""

import math
from typing import Any

from bigdl_lite import _ops
from bigdl_lite._core import Tensor, empty
from bigdl_lite._engine.declarations import declared, flag, integer, regularizer
from bigdl_lite._engine.tables import Activity
from bigdl_lite.nn import _windows
from bigdl_lite.nn._dimensions import as_batch
from bigdl_lite.nn.convolution.plain import planes_per_group, transposed_size, with_target
from bigdl_lite.nn.convolution.staging import Runs, Staged, Staging, whole
from bigdl_lite.nn.initialization import VariableFormat
from bigdl_lite.nn.module import Module

__all__ = [
    "VolumetricAveragePooling",
    "VolumetricConvolution",
    "VolumetricFullConvolution",
    "VolumetricMaxPooling",
]


class _ThroughTime(Staged):
    """Each output frame is a plain convolution, with the input frames that it sees side by side as planes."""

    def _slides(self, image: Tensor) -> list[_windows.Scalars]:
        """The windows along T, H and W."""
        raise NotImplementedError

    def _stages(self, image: Tensor, result: Tensor) -> tuple[Staging, Staging]:
        kernel, stride, before, _ = self._slides(image)[0]
        order = 3, 5, 4, 0, 1, 2, 6, 7  # N, frame, C, tap, two unused, H and W
        taps = Runs(range(-before, kernel - before), result.size(2), stride)
        return (
            Staging([taps, *map(whole, image.shape[3:])], order),
            Staging([*map(whole, result.shape[2:])], order),
        )

    def _as_images(self, copy: Tensor) -> Tensor:
        count, frames, planes, taps, *_ = copy.shape
        return copy.view(count * frames, planes * taps, *copy.shape[-2:])

    def _plane_windows(self, image: Tensor) -> _windows.Scalars:
        _, down, across = self._slides(image)
        return down + across


@declared
class VolumetricConvolution(_ThroughTime):
    """`SpatialConvolution` in three dimensions. The weight is (outputs, inputs, k_t, k_h, k_w)."""

    n_input_plane: int = integer(least=1)
    n_output_plane: int = integer(least=1)
    k_t: int = integer(least=1)
    k_w: int = integer(least=1)
    k_h: int = integer(least=1)
    d_t: int = integer(least=1, default=1)
    d_w: int = integer(least=1, default=1)
    d_h: int = integer(least=1, default=1)
    pad_t: int = integer(least=_windows.SAME, default=0)
    pad_w: int = integer(least=_windows.SAME, default=0)
    pad_h: int = integer(least=_windows.SAME, default=0)
    with_bias: bool = flag(default=True)
    wRegularizer: Any = regularizer(default=None)
    bRegularizer: Any = regularizer(default=None)

    def _build(self) -> None:
        _windows.check_paddings(self.pad_t, self.pad_w, self.pad_h)
        shape = [self.n_output_plane, self.n_input_plane, self.k_t, self.k_h, self.k_w]
        bias_size = self.n_output_plane if self.with_bias else None
        self._declare(shape, VariableFormat.OUT_IN_KT_KH_KW, bias_size, fan_in=math.prod(shape[1:]))

    def _slides(self, image: Tensor) -> list[_windows.Scalars]:
        return [windows for _, windows in _slide(self, image)]

    def _filters(self) -> Tensor:
        return self.weight.view(1, self.n_output_plane, -1, self.k_h, self.k_w)

    def update_output(self, x: Tensor) -> Tensor:
        shape = _windows.image_shape(x, self.n_input_plane, "CTHW")
        sizes = [count for count, _ in _slide(self, x)]
        y: Tensor = self.output.resize(*shape[:-4], self.n_output_plane, *sizes)
        self._convolve(as_batch(y, 5), as_batch(x, 5))
        return y


def _slide(layer: Any, x: Tensor, ceil: bool = False) -> list[tuple[int, _windows.Scalars]]:
    """The count of the layer's windows, and the ops' scalars, along T, H and W."""
    axes = (
        (layer.k_t, layer.d_t, layer.pad_t),
        (layer.k_h, layer.d_h, layer.pad_h),
        (layer.k_w, layer.d_w, layer.pad_w),
    )
    return [_windows.slide(size, *axis, ceil) for size, axis in zip(x.shape[-3:], axes, strict=True)]


@declared
class VolumetricFullConvolution(_ThroughTime):
    """`SpatialFullConvolution` in three dimensions, with its table input too.

    The weight is (n_group, n_input_plane / n_group, n_output_plane / n_group, kt, kh, kw).
    """

    n_input_plane: int = integer(least=1)
    n_output_plane: int = integer(least=1)
    kt: int = integer(least=1, scala="kT")
    kw: int = integer(least=1, scala="kW")
    kh: int = integer(least=1, scala="kH")
    dt: int = integer(least=1, default=1, scala="dT")
    dw: int = integer(least=1, default=1, scala="dW")
    dh: int = integer(least=1, default=1, scala="dH")
    pad_t: int = integer(least=0, default=0)
    pad_w: int = integer(least=0, default=0)
    pad_h: int = integer(least=0, default=0)
    adj_t: int = integer(least=0, default=0)
    adj_w: int = integer(least=0, default=0)
    adj_h: int = integer(least=0, default=0)
    n_group: int = integer(least=1, default=1)
    no_bias: bool = flag(default=False)
    wRegularizer: Any = regularizer(default=None)
    bRegularizer: Any = regularizer(default=None)

    def _build(self) -> None:
        if any(extra >= stride for _, stride, _, extra in self._axes()):
            raise ValueError("adj_t, adj_w and adj_h must be less than dt, dw and dh")
        kernel = self.kt, self.kh, self.kw
        planes = planes_per_group(self.n_input_plane, self.n_output_plane, self.n_group)
        bias_size = None if self.no_bias else self.n_output_plane
        fan_in = self.n_input_plane * math.prod(kernel)
        self._declare([self.n_group, *planes, *kernel], VariableFormat.OUT_IN_KT_KH_KW, bias_size, fan_in)

    def _axes(self) -> list[tuple[int, int, int, int]]:
        return [
            (self.kt, self.dt, self.pad_t, self.adj_t),
            (self.kh, self.dh, self.pad_h, self.adj_h),
            (self.kw, self.dw, self.pad_w, self.adj_w),
        ]

    def _slides(self, image: Tensor) -> list[_windows.Scalars]:
        return [(kernel, stride, pad, pad) for kernel, stride, pad, _ in self._axes()]

    def _filters(self) -> Tensor:
        return self.weight.view(*self.weight.shape[:2], -1, self.kh, self.kw)

    def update_output(self, x: Activity) -> Tensor:
        volumes, targets = with_target(x, axes=3)
        shape = _windows.image_shape(volumes, self.n_input_plane, "CTHW")
        axes = zip(shape[-3:], self._axes(), targets, strict=True)
        sizes = [transposed_size(size, *axis, target) for size, axis, target in axes]
        y: Tensor = self.output.resize(*shape[:-4], self.n_output_plane, *sizes)
        self._convolve_transposed(as_batch(y, 5), as_batch(volumes, 5))
        return y if self.bias is None else _ops.add(y, y, self.bias.view(-1, 1, 1, 1))


@declared
class _Pooling(Module):
    """Pools each frame, and then each pixel's run of frames."""

    k_t: int = integer(least=1)
    k_w: int = integer(least=1)
    k_h: int = integer(least=1)
    d_t: int = integer(least=1)
    d_w: int = integer(least=1)
    d_h: int = integer(least=1)
    pad_t: int = integer(least=0, default=0)
    pad_w: int = integer(least=0, default=0)
    pad_h: int = integer(least=0, default=0)
    ceil_mode = False

    def _build(self) -> None:
        if self.pad_t > self.k_t // 2 or self.pad_w > self.k_w // 2 or self.pad_h > self.k_h // 2:
            raise ValueError("pad_t, pad_w and pad_h must be at most half of k_t, k_w and k_h")

    def _pool(self, y: Tensor, x: Tensor, windows: _windows.Scalars) -> None:
        raise NotImplementedError

    def update_output(self, x: Tensor) -> Tensor:
        shape = _windows.image_shape(x, letters="CTHW")
        (frames, along), (rows, down), (columns, across) = _slide(self, x, self.ceil_mode)
        pooled_frames = empty((*shape[:-2], rows, columns), self.dtype)
        self._pool(pooled_frames, x, down + across)
        y: Tensor = self.output.resize(*shape[:-3], frames, rows, columns)
        self._pool(_by_pixel(y), _by_pixel(pooled_frames), along + _windows.SINGLE)
        return y


def _by_pixel(volumes: Tensor) -> Tensor:
    """(..., T, H, W) seen as images of (T, H * W)."""
    return volumes.view(*volumes.shape[:-2], volumes.size(-2) * volumes.size(-1))


@declared
class VolumetricMaxPooling(_Pooling):
    """`SpatialMaxPooling` in three dimensions."""

    ceil_mode: bool = flag(default=False, after_dtype=True)

    def _pool(self, y: Tensor, x: Tensor, windows: _windows.Scalars) -> None:
        _ops.max_pool(y, x, *windows)


@declared
class VolumetricAveragePooling(_Pooling):
    """`SpatialAveragePooling` in three dimensions."""

    count_include_pad: bool = flag(default=True)
    ceil_mode: bool = flag(default=False)

    def _pool(self, y: Tensor, x: Tensor, windows: _windows.Scalars) -> None:
        _ops.average_pool(y, x, *windows, self.count_include_pad, True)


def windows_of(volumetric: Any, x: Activity) -> list[float]:
    """A convolution's scalars along T, H and W."""
    return [number for window in volumetric._slides(x) for number in window]
