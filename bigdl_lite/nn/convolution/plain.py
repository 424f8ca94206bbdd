"""Convolutions of images and of sequences."""

from typing import Any

from numpy.typing import ArrayLike

from bigdl_lite import _ops
from bigdl_lite._core import Tensor
from bigdl_lite._engine.buffers import shaped_like
from bigdl_lite._engine.declarations import (
    declared,
    flag,
    initial,
    integer,
    layout,
    regularizer,
)
from bigdl_lite._engine.tables import Activity, unpack_table
from bigdl_lite.nn import _dimensions, _windows
from bigdl_lite.nn._weighted import Weighted
from bigdl_lite.nn.initialization import VariableFormat

__all__ = ["SpatialConvolution", "SpatialFullConvolution", "SpatialShareConvolution", "TemporalConvolution"]


def planes_per_group(n_input_plane: int, n_output_plane: int, n_group: int) -> tuple[int, int]:
    if n_input_plane % n_group or n_output_plane % n_group:
        raise ValueError(
            f"n_group ({n_group}) must divide n_input_plane ({n_input_plane}) "
            f"and n_output_plane ({n_output_plane})"
        )
    return n_input_plane // n_group, n_output_plane // n_group


@declared
class _Convolution(Weighted):
    n_input_plane: int = integer(least=1)
    n_output_plane: int = integer(least=1)
    kernel_w: int = integer(least=1)
    kernel_h: int = integer(least=1)
    stride_w: int = integer(least=1, default=1)
    stride_h: int = integer(least=1, default=1)
    pad_w: int = integer(least=_windows.SAME, default=0)
    pad_h: int = integer(least=_windows.SAME, default=0)
    n_group: int = integer(least=1, default=1)
    propagate_back: bool = flag(default=True)
    wRegularizer: Any = regularizer(default=None)
    bRegularizer: Any = regularizer(default=None)
    init_weight: ArrayLike | None = initial(default=None)
    init_bias: ArrayLike | None = initial(default=None)
    init_grad_weight: ArrayLike | None = initial(default=None)
    init_grad_bias: ArrayLike | None = initial(default=None)
    with_bias: bool = flag(default=True)
    data_format = "NCHW"

    def _build(self) -> None:
        _windows.check_paddings(self.pad_w, self.pad_h)
        inputs, outputs = planes_per_group(self.n_input_plane, self.n_output_plane, self.n_group)
        kernel = self.kernel_h, self.kernel_w
        shape, variable_format = [self.n_group, outputs, inputs, *kernel], VariableFormat.GP_OUT_IN_KW_KH
        if self.data_format == "NHWC":
            if self.n_group > 1:
                raise ValueError("as in BigDL, n_group must be 1 with data_format='NHWC'")
            shape, variable_format = [1, *kernel, inputs, outputs], VariableFormat.GP_KH_KW_IN_OUT
        bias_size = self.n_output_plane if self.with_bias else None
        self._declare(
            shape, variable_format, bias_size, fan_in=self.n_input_plane * self.kernel_h * self.kernel_w
        )

    def _channels_first(self, images: Tensor) -> Tensor:
        return _windows.channels_first(images, self.data_format)

    def _filters(self, weight: Tensor) -> Tensor:
        """The weight, or its gradient, seen as the ops take it."""
        return weight if self.data_format == "NCHW" else _dimensions.permuted(weight, 0, 4, 3, 1, 2)

    def _geometry(self, x: Tensor) -> tuple[tuple[int, ...], _windows.Scalars]:
        """y's shape, with the channels first, and the windows."""
        _windows.image_shape(x, self.n_input_plane, self.data_format[1:])
        shape = self._channels_first(x).shape
        rows, down = _windows.slide(shape[-2], self.kernel_h, self.stride_h, self.pad_h)
        columns, across = _windows.slide(shape[-1], self.kernel_w, self.stride_w, self.pad_w)
        return (*shape[:-3], self.n_output_plane, rows, columns), down + across

    def update_output(self, x: Tensor) -> Activity:
        shape, windows = self._geometry(x)
        y = _windows.resized_images(self.output, shape, self.data_format)
        _ops.convolve(y, self._channels_first(x), self._filters(self.weight), self._bias_operand(), *windows)
        return self.output

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        grad_input: Tensor = self.grad_input.resize_as(x)
        if not self.propagate_back:
            return grad_input.zero()
        images = map(self._channels_first, (grad_input, grad_output))
        _ops.convolve_input_gradient(*images, self._filters(self.weight), *self._geometry(x)[1])
        return grad_input

    def acc_grad_parameters(self, x: Tensor, grad_output: Tensor) -> None:
        _, windows = self._geometry(x)
        images = map(self._channels_first, (x, grad_output))
        _ops.convolve_weight_gradient(self._filters(self.grad_weight), *images, *windows)
        self._accumulate_bias(self._channels_first(grad_output), -1, 1, 1)


@declared
class SpatialConvolution(_Convolution):
    """y[o, i, j] = bias[o] + sum of weight[o, c, u, v] * x[c, i * stride_h + u - pad_h, likewise across].

    x is (n_input_plane, H, W) or a batch (N, ...) of such, and is 0 beyond its edges. y has
    (H + 2 * pad_h - kernel_h) // stride_h + 1 rows, and likewise columns. Paddings of -1 mean SAME:
    ceil(H / stride_h) rows. Each of `n_group` groups of output planes sees its own group of input planes.

    The weight is (n_group, n_output_plane / n_group, n_input_plane / n_group, kernel_h, kernel_w). It and the
    bias start uniform within 1 / sqrt(n_input_plane * kernel_h * kernel_w) of 0, or as copies of
    `init_weight` and `init_bias`. Without `propagate_back`, the input's gradient is 0.

    With `data_format="NHWC"`, the channels come last in x and y, and the weight is
    (1, kernel_h, kernel_w, n_input_plane, n_output_plane).
    """

    data_format: str = layout(default="NCHW", scala="format")


class SpatialShareConvolution(_Convolution):
    """`SpatialConvolution`. BigDL's variant shares its scratch memory, as all ours do."""


def transposed_size(size: int, kernel: int, stride: int, pad: int, extra: int, target: int | None) -> int:
    """A full convolution's output along one axis. A `target` size decides in place of `extra`."""
    if target is not None:
        extra = (target + 2 * pad - kernel) % stride
    result = (size - 1) * stride - 2 * pad + kernel + extra
    if min(size, result) < 1:
        raise ValueError(f"a size of {size} is too small to leave any output")
    return result


def with_target(x: Activity, axes: int) -> tuple[Tensor, tuple[int | None, ...]]:
    """A full convolution's input, and the last sizes of the tensor that a table has beside it."""
    if isinstance(x, Tensor):
        return x, (None,) * axes
    images, target = unpack_table(x, "x", "target")
    if target.dim() < axes:
        raise ValueError(f"the target must have {axes} dimensions or more")
    return images, target.shape[-axes:]


@declared
class SpatialFullConvolution(Weighted):
    """The transpose of a convolution: x[c, i, j] * weight[c, o, u, v] adds to y[o, i * dh + u - pad_h, ...].

    x is (n_input_plane, H, W) or a batch (N, ...) of such. y starts as the bias, and has
    (H - 1) * dh - 2 * pad_h + kh + adj_h rows, and likewise columns. `adj_h` is less than `dh`. Given the
    table [x, target], it chooses `adj_h` and `adj_w` to suit the size of the images in `target`.

    The weight is (n_group, n_input_plane / n_group, n_output_plane / n_group, kh, kw). It and the bias start
    uniform within 1 / sqrt(n_input_plane * kh * kw) of 0.
    """

    n_input_plane: int = integer(least=1)
    n_output_plane: int = integer(least=1)
    kw: int = integer(least=1, scala="kW")
    kh: int = integer(least=1, scala="kH")
    dw: int = integer(least=1, default=1, scala="dW")
    dh: int = integer(least=1, default=1, scala="dH")
    pad_w: int = integer(least=0, default=0)
    pad_h: int = integer(least=0, default=0)
    adj_w: int = integer(least=0, default=0)
    adj_h: int = integer(least=0, default=0)
    n_group: int = integer(least=1, default=1)
    no_bias: bool = flag(default=False)
    wRegularizer: Any = regularizer(default=None)
    bRegularizer: Any = regularizer(default=None)

    def _build(self) -> None:
        if self.adj_w >= self.dw or self.adj_h >= self.dh:
            raise ValueError(
                f"adj_w and adj_h {self.adj_w, self.adj_h} must be less than dw and dh {self.dw, self.dh}"
            )
        planes = planes_per_group(self.n_input_plane, self.n_output_plane, self.n_group)
        self._declare(
            [self.n_group, *planes, self.kh, self.kw],
            VariableFormat.GP_IN_OUT_KW_KH,
            bias_size=None if self.no_bias else self.n_output_plane,
            fan_in=self.n_input_plane * self.kh * self.kw,
        )

    def _output_windows(self) -> _windows.Scalars:
        """x has an element for each of these windows of y."""
        return self.kh, self.dh, self.pad_h, self.pad_h, self.kw, self.dw, self.pad_w, self.pad_w

    def update_output(self, x: Activity) -> Tensor:
        images, target = with_target(x, axes=2)
        *batch, _, height, width = _windows.image_shape(images, self.n_input_plane)
        rows = transposed_size(height, self.kh, self.dh, self.pad_h, self.adj_h, target[0])
        columns = transposed_size(width, self.kw, self.dw, self.pad_w, self.adj_w, target[1])
        y = self.output.resize(*batch, self.n_output_plane, rows, columns)
        return _ops.convolve_transposed(y, images, self.weight, self._bias_operand(), *self._output_windows())

    def update_grad_input(self, x: Activity, grad_output: Tensor) -> Activity:
        grad_input = images = shaped_like(self.grad_input, x)
        if not isinstance(x, Tensor):
            images, target = grad_input
            target.zero()
        _ops.convolve(images, grad_output, self.weight, self._no_bias, *self._output_windows())
        return grad_input

    def acc_grad_parameters(self, x: Activity, grad_output: Tensor) -> None:
        images, windows = with_target(x, axes=2)[0], self._output_windows()
        _ops.convolve_weight_gradient(self.grad_weight, grad_output, images, *windows)
        self._accumulate_bias(grad_output, -1, 1, 1)


def _as_image(sequence: Tensor) -> Tensor:
    """(..., T, C) seen as (..., C, 1, T)."""
    image: Tensor = sequence[..., None, :]
    return image.transpose(-1, -3)


@declared
class TemporalConvolution(Weighted):
    """y[t] = weight @ (the `kernel_w` frames from x[t * stride_w], laid end to end) + bias.

    x is (T, input_frame_size) or a batch (N, ...) of such, and y has (T - kernel_w) // stride_w + 1 frames.
    The weight is (output_frame_size, kernel_w * input_frame_size). It and the bias start uniform within
    1 / sqrt(kernel_w * input_frame_size) of 0, or as copies of `init_weight` and `init_bias`. Without
    `propagate_back`, the input's gradient is 0.
    """

    input_frame_size: int = integer(least=1)
    output_frame_size: int = integer(least=1)
    kernel_w: int = integer(least=1)
    stride_w: int = integer(least=1, default=1)
    propagate_back: bool = flag(default=True)
    weight_regularizer: Any = regularizer(default=None, attribute="wRegularizer")
    bias_regularizer: Any = regularizer(default=None, attribute="bRegularizer")
    init_weight: ArrayLike | None = initial(default=None)
    init_bias: ArrayLike | None = initial(default=None)
    init_grad_weight: ArrayLike | None = initial(default=None)
    init_grad_bias: ArrayLike | None = initial(default=None)

    def _build(self) -> None:
        inputs, outputs = self.kernel_w * self.input_frame_size, self.output_frame_size
        self._declare([outputs, inputs], VariableFormat.OUT_IN, bias_size=outputs, fan_in=inputs)

    def _as_filters(self, weight: Tensor) -> Tensor:
        """The weight, or its gradient, seen as a SpatialConvolution's."""
        return _as_image(weight.view(1, self.output_frame_size, self.kernel_w, self.input_frame_size))

    def _frame_windows(self) -> _windows.Scalars:
        return (*_windows.SINGLE, self.kernel_w, self.stride_w, 0, 0)

    def update_output(self, x: Tensor) -> Tensor:
        *batch, length, _ = _windows.sequence_shape(x, self.input_frame_size)
        frames = _windows.slide(length, self.kernel_w, self.stride_w, 0)[0]
        y: Tensor = self.output.resize(*batch, frames, self.output_frame_size)
        filters = self._as_filters(self.weight)
        _ops.convolve(_as_image(y), _as_image(x), filters, self._bias_operand(), *self._frame_windows())
        return y

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        grad_input: Tensor = self.grad_input.resize_as(x)
        if not self.propagate_back:
            return grad_input.zero()
        images, filters = map(_as_image, (grad_input, grad_output)), self._as_filters(self.weight)
        _ops.convolve_input_gradient(*images, filters, *self._frame_windows())
        return grad_input

    def acc_grad_parameters(self, x: Tensor, grad_output: Tensor) -> None:
        images, filters = map(_as_image, (x, grad_output)), self._as_filters(self.grad_weight)
        _ops.convolve_weight_gradient(filters, *images, *self._frame_windows())
        self._accumulate_bias(grad_output, -1)
