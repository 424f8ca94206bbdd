"""Pooling of images and of sequences."""

from bigdl_lite import _ops
from bigdl_lite._core import Tensor
from bigdl_lite._engine import checks
from bigdl_lite._engine.declarations import declared, flag, integer, layout
from bigdl_lite._engine.tables import Activity
from bigdl_lite.nn import _windows
from bigdl_lite.nn._dimensions import as_batch
from bigdl_lite.nn.module import Module

__all__ = ["SpatialAveragePooling", "SpatialMaxPooling", "TemporalMaxPooling"]


class _SpatialPooling(Module):
    kw: int
    kh: int
    dw: int
    dh: int
    pad_w: int
    pad_h: int
    format: str

    def _build(self) -> None:
        _windows.check_paddings(self.pad_w, self.pad_h)
        if self.pad_w > self.kw // 2 or self.pad_h > self.kh // 2:
            raise ValueError(
                f"pad_w and pad_h {self.pad_w, self.pad_h} "
                f"must be at most half of kw and kh {self.kw, self.kh}"
            )

    def _geometry(
        self, x: Tensor, ceil: bool, whole: bool = False
    ) -> tuple[tuple[int, ...], _windows.Scalars]:
        """y's shape, with the channels first, and the windows. With `whole`, the image is one window."""
        _windows.image_shape(x, letters=self.format[1:])
        shape = self._channels_first(x).shape
        kh, kw = shape[-2:] if whole else (self.kh, self.kw)
        rows, down = _windows.slide(shape[-2], kh, self.dh, self.pad_h, ceil)
        columns, across = _windows.slide(shape[-1], kw, self.dw, self.pad_w, ceil)
        return (*shape[:-2], rows, columns), down + across

    def _channels_first(self, images: Tensor) -> Tensor:
        return _windows.channels_first(images, self.format)


@declared
class SpatialMaxPooling(_SpatialPooling):
    """Each kh x kw window's largest element, or NaN if it holds one. The first of equals gets the gradient.

    x is (C, H, W) or (N, C, H, W). y has (H + 2 * pad_h - kh) / dh + 1 rows, and likewise columns, rounded
    down or, with `to_ceil`, up. Paddings of -1 mean SAME: ceil(H / dh) rows. Padding never wins.
    With `format="NHWC"`, the channels come last in x and y.
    """

    kw: int = integer(least=1, scala="kW")
    kh: int = integer(least=1, scala="kH")
    dw: int = integer(least=1, scala="dW")
    dh: int = integer(least=1, scala="dH")
    pad_w: int = integer(least=_windows.SAME, default=0)
    pad_h: int = integer(least=_windows.SAME, default=0)
    to_ceil: bool = flag(default=False, scala="ceil_mode")
    format: str = layout(default="NCHW")

    def update_output(self, x: Tensor) -> Activity:
        shape, windows = self._geometry(x, self.to_ceil)
        _ops.max_pool(
            _windows.resized_images(self.output, shape, self.format), self._channels_first(x), *windows
        )
        return self.output

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Activity:
        _, windows = self._geometry(x, self.to_ceil)
        _ops.max_pool_backward(
            *map(self._channels_first, (self.grad_input.resize_as(x), x, grad_output)), *windows
        )
        return self.grad_input


@declared
class SpatialAveragePooling(_SpatialPooling):
    """Each kh x kw window's mean; with `global_pooling`, the window has the image's size.

    Shapes are as in SpatialMaxPooling, with `ceil_mode` for `to_ceil`. Padding counts as zeros or, without
    `count_include_pad`, not at all. Without `divide`, y is the mean times kh * kw.
    """

    kw: int = integer(least=0, scala="kW")
    kh: int = integer(least=0, scala="kH")
    dw: int = integer(least=1, default=1, scala="dW")
    dh: int = integer(least=1, default=1, scala="dH")
    pad_w: int = integer(least=_windows.SAME, default=0)
    pad_h: int = integer(least=_windows.SAME, default=0)
    global_pooling: bool = flag(default=False)
    ceil_mode: bool = flag(default=False)
    count_include_pad: bool = flag(default=True)
    divide: bool = flag(default=True)
    format: str = layout(default="NCHW")

    def _build(self) -> None:
        if not self.global_pooling and 0 in (self.kw, self.kh):
            raise ValueError(f"{'kh' if self.kw else 'kw'} must be at least 1, without global_pooling")
        super()._build()

    def update_output(self, x: Tensor) -> Activity:
        shape, windows = self._geometry(x, self.ceil_mode, self.global_pooling)
        y = _windows.resized_images(self.output, shape, self.format)
        _ops.average_pool(y, self._channels_first(x), *windows, self.count_include_pad, self.divide)
        return self.output

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Activity:
        _, windows = self._geometry(x, self.ceil_mode, self.global_pooling)
        gradients = map(self._channels_first, (self.grad_input.resize_as(x), grad_output))
        _ops.average_pool_backward(*gradients, *windows, self.count_include_pad, self.divide)
        return self.grad_input


@declared
class TemporalMaxPooling(Module):
    """y[t, c] = the largest of x[t * d_w : t * d_w + k_w, c]. A `d_w` of -1 stands for `k_w`.

    x is (T, C) or (N, T, C), and y has (T - k_w) // d_w + 1 frames.
    """

    k_w: int = integer(least=1)
    d_w: int = integer(default=-1)

    def _build(self) -> None:
        self.d_w = self.k_w if self.d_w == -1 else checks.integer("d_w", self.d_w, minimum=1)

    def update_output(self, x: Tensor) -> Tensor:
        *batch, length, channels = _windows.sequence_shape(x)
        frames, windows = _windows.slide(length, self.k_w, self.d_w, 0)
        return _ops.max_pool(self.output.resize(*batch, frames, channels), x, *windows, *_windows.SINGLE)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        grad_input: Tensor = self.grad_input.resize_as(x)
        # The sequences pass as channels-last images one pixel wide, which are vectorised along the channels.
        images = (as_batch(each, 3).transpose(1, 2)[..., None] for each in (grad_input, x, grad_output))
        _ops.max_pool_backward(*images, self.k_w, self.d_w, 0, 0, *_windows.SINGLE)
        return grad_input
