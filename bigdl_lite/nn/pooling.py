"""Pooling of images and of sequences."""

import numpy as np
from numpy.typing import DTypeLike

from bigdl_lite import _ops
from bigdl_lite._core import Tensor
from bigdl_lite.nn import _windows
from bigdl_lite.nn._arguments import integer
from bigdl_lite.nn.module import Module

__all__ = ["SpatialAveragePooling", "SpatialMaxPooling", "TemporalMaxPooling"]


class _SpatialPooling(Module):
    def _take_windows(
        self, kw: int, kh: int, dw: int, dh: int, pad_w: int, pad_h: int, format: str, least: int = 1
    ) -> None:
        self.kw, self.kh = integer("kw", kw, least), integer("kh", kh, least)
        self.dw, self.dh = integer("dw", dw, minimum=1), integer("dh", dh, minimum=1)
        self.pad_w, self.pad_h = _windows.paddings(pad_w, pad_h)
        if pad_w > kw // 2 or pad_h > kh // 2:
            raise ValueError(
                f"pad_w and pad_h ({pad_w}, {pad_h}) must be at most half of kw and kh ({kw}, {kh})"
            )
        self.format = _windows.channels_first("format", format)

    def _geometry(
        self, x: Tensor, ceil: bool, whole: bool = False
    ) -> tuple[tuple[int, ...], _windows.Scalars]:
        shape = _windows.image_shape(x)
        kh, kw = shape[-2:] if whole else (self.kh, self.kw)
        rows, down = _windows.slide(shape[-2], kh, self.dh, self.pad_h, ceil)
        columns, across = _windows.slide(shape[-1], kw, self.dw, self.pad_w, ceil)
        return (*shape[:-2], rows, columns), down + across


class SpatialMaxPooling(_SpatialPooling):
    """Each kh x kw window's largest element, or NaN if it holds one. The first of equals gets the gradient.

    x is (C, H, W) or (N, C, H, W). y has (H + 2 * pad_h - kh) / dh + 1 rows, and likewise columns, rounded
    down or, with `to_ceil`, up. Paddings of -1 mean SAME: ceil(H / dh) rows. Padding never wins.
    """

    _lends_output = _lends_grad_input = True

    def __init__(
        self,
        kw: int,
        kh: int,
        dw: int,
        dh: int,
        pad_w: int = 0,
        pad_h: int = 0,
        to_ceil: bool = False,
        format: str = "NCHW",
        dtype: DTypeLike = np.float32,
    ) -> None:
        super().__init__(dtype)
        self._take_windows(kw, kh, dw, dh, pad_w, pad_h, format)
        self.to_ceil = bool(to_ceil)

    def update_output(self, x: Tensor) -> Tensor:
        shape, windows = self._geometry(x, self.to_ceil)
        return _ops.max_pool(self.output.resize(shape), x, *windows)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        _, windows = self._geometry(x, self.to_ceil)
        return _ops.max_pool_backward(self.grad_input.resize_as(x), x, grad_output, *windows)


class SpatialAveragePooling(_SpatialPooling):
    """Each kh x kw window's mean; with `global_pooling`, the window has the image's size.

    Shapes are as in SpatialMaxPooling, with `ceil_mode` for `to_ceil`. Padding counts as zeros or, without
    `count_include_pad`, not at all. Without `divide`, y is the mean times kh * kw.
    """

    _lends_output = _lends_grad_input = True

    def __init__(
        self,
        kw: int,
        kh: int,
        dw: int = 1,
        dh: int = 1,
        pad_w: int = 0,
        pad_h: int = 0,
        global_pooling: bool = False,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divide: bool = True,
        format: str = "NCHW",
        dtype: DTypeLike = np.float32,
    ) -> None:
        super().__init__(dtype)
        self._take_windows(kw, kh, dw, dh, pad_w, pad_h, format, least=0 if global_pooling else 1)
        self.global_pooling = bool(global_pooling)
        self.ceil_mode = bool(ceil_mode)
        self.count_include_pad = bool(count_include_pad)
        self.divide = bool(divide)

    def update_output(self, x: Tensor) -> Tensor:
        shape, windows = self._geometry(x, self.ceil_mode, self.global_pooling)
        return _ops.average_pool(self.output.resize(shape), x, *windows, self.count_include_pad, self.divide)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        _, windows = self._geometry(x, self.ceil_mode, self.global_pooling)
        return _ops.average_pool_backward(
            self.grad_input.resize_as(x), grad_output, *windows, self.count_include_pad, self.divide
        )


class TemporalMaxPooling(Module):
    """y[t, c] = the largest of x[t * d_w : t * d_w + k_w, c]. A `d_w` of -1 stands for `k_w`.

    x is (T, C) or (N, T, C), and y has (T - k_w) // d_w + 1 frames.
    """

    _lends_output = _lends_grad_input = True

    def __init__(self, k_w: int, d_w: int = -1, dtype: DTypeLike = np.float32) -> None:
        super().__init__(dtype)
        self.k_w = integer("k_w", k_w, minimum=1)
        self.d_w = self.k_w if d_w == -1 else integer("d_w", d_w, minimum=1)

    def update_output(self, x: Tensor) -> Tensor:
        *batch, length, channels = _windows.sequence_shape(x)
        frames, windows = _windows.slide(length, self.k_w, self.d_w, 0)
        return _ops.max_pool(self.output.resize(*batch, frames, channels), x, *windows, *_windows.SINGLE)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        windows = self.k_w, self.d_w, 0, 0, *_windows.SINGLE
        return _ops.max_pool_backward(self.grad_input.resize_as(x), x, grad_output, *windows)
