"""Convolutions of (C, H, W) or (N, C, H, W) with gaps in the kernel, or with fewer connections."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigdl_lite import _ops
from bigdl_lite._core import Tensor, empty, from_numpy
from bigdl_lite._engine.declarations import argument, declared, flag, integer, layout, regularizer
from bigdl_lite._engine.state import new_constant, skip_draws
from bigdl_lite.nn import _dimensions, _windows
from bigdl_lite.nn._dimensions import as_batch
from bigdl_lite.nn._weighted import Weighted
from bigdl_lite.nn.convolution.staging import Runs, Staged, Staging
from bigdl_lite.nn.initialization import InitializationMethod, RandomUniform, VariableFormat

__all__ = ["SpatialConvolutionMap", "SpatialDilatedConvolution", "SpatialSeparableConvolution"]


@declared
class SpatialDilatedConvolution(Staged):
    """`SpatialConvolution` with a kernel whose rows lie `dilation_h` apart, and its columns `dilation_w`.

    The weight is (n_output_plane, n_input_plane, kh, kw).
    """

    n_input_plane: int = integer(least=1)
    n_output_plane: int = integer(least=1)
    kw: int = integer(least=1, scala="kW")
    kh: int = integer(least=1, scala="kH")
    dw: int = integer(least=1, default=1, scala="dW")
    dh: int = integer(least=1, default=1, scala="dH")
    pad_w: int = integer(least=_windows.SAME, default=0)
    pad_h: int = integer(least=_windows.SAME, default=0)
    dilation_w: int = integer(least=1, default=1)
    dilation_h: int = integer(least=1, default=1)
    wRegularizer: Any = regularizer(default=None)
    bRegularizer: Any = regularizer(default=None)

    def _build(self) -> None:
        shape = [self.n_output_plane, self.n_input_plane, self.kh, self.kw]
        self._declare(shape, VariableFormat.OUT_IN_KW_KH, self.n_output_plane, fan_in=math.prod(shape[1:]))

    def _axes(self) -> list[tuple[int, int, int, int]]:
        """Down and across: the kernel's size, the stride, the padding and the dilation."""
        return [
            (self.kh, self.dh, self.pad_h, self.dilation_h),
            (self.kw, self.dw, self.pad_w, self.dilation_w),
        ]

    def _stages(self, image: Tensor, result: Tensor) -> tuple[Staging, Staging]:
        """Every few outputs see one phase of the input: a smaller image, on which the kernel has no gaps."""
        of_image, of_result = [], []
        for size, (kernel, stride, pad, dilation) in zip(result.shape[2:], self._axes(), strict=True):
            common = math.gcd(stride, dilation)
            period = dilation // common
            phases = min(period, size)
            outputs = -(-size // period)  # of one phase
            inputs = (outputs - 1) * (stride // common) + kernel
            of_image.append(Runs(range(-pad, phases * stride - pad, stride), inputs, dilation))
            of_result.append(Runs(range(phases), outputs, period))
        order = 2, 0, 1, 3, 4, 5  # N, the phases down and across, C, H and W
        return Staging(of_image, order), Staging(of_result, order)

    def _as_images(self, copy: Tensor) -> Tensor:
        return copy.view(math.prod(copy.shape[:3]), *copy.shape[3:])

    def _filters(self) -> Tensor:
        return as_batch(self.weight, 5)

    def _plane_windows(self, image: Tensor) -> _windows.Scalars:
        windows: _windows.Scalars = ()
        for kernel, stride, _, dilation in self._axes():
            windows += kernel, stride // math.gcd(stride, dilation), 0, 0
        return windows

    def update_output(self, x: Tensor) -> Tensor:
        shape, sizes = _windows.image_shape(x, self.n_input_plane), []
        for size, (kernel, stride, pad, dilation) in zip(shape[-2:], self._axes(), strict=True):
            padded = max(size + 2 * pad, 0) if size else 0
            count, _ = _windows.slide(padded, (kernel - 1) * dilation + 1, stride, 0)
            sizes.append(count)
        y: Tensor = self.output.resize(*shape[:-3], self.n_output_plane, *sizes)
        self._convolve(as_batch(y, 4), as_batch(x, 4))
        return y


_POINTWISE = _windows.SINGLE * 2


@declared
class SpatialSeparableConvolution(Weighted):
    """`depth_multiplier` filters on each channel alone, and then a 1 x 1 convolution of them all.

    As in BigDL, `depth_weight` has the shape (depth_multiplier, n_input_channel, kernel_w, kernel_h), or for
    "NHWC" (kernel_w, kernel_h, n_input_channel, depth_multiplier), but holds each kernel row by row. It and
    `point_weight`, to which `p_regularizer` applies, start uniform from 0 to 1. Without `with_bias`, the bias
    is there but unused.
    """

    n_input_channel: int = integer(least=1)
    n_output_channel: int = integer(least=1)
    depth_multiplier: int = integer(least=1)
    kernel_w: int = integer(least=1, scala="kW")
    kernel_h: int = integer(least=1, scala="kH")
    stride_w: int = integer(least=1, default=1, scala="sW")
    stride_h: int = integer(least=1, default=1, scala="sH")
    pad_w: int = integer(least=_windows.SAME, default=0, scala="pW")
    pad_h: int = integer(least=_windows.SAME, default=0, scala="pH")
    with_bias: bool = flag(default=True, scala="hasBias")
    data_format: str = layout(default="NCHW")
    w_regularizer: Any = regularizer(default=None, attribute="wRegularizer")
    b_regularizer: Any = regularizer(default=None, attribute="bRegularizer")
    p_regularizer: Any = regularizer(default=None)

    def _build(self) -> None:
        _windows.check_paddings(self.pad_w, self.pad_h)
        depth = [self.depth_multiplier, self.n_input_channel, self.kernel_w, self.kernel_h]
        point = [self.n_output_channel, self.n_input_channel * self.depth_multiplier, 1, 1]
        if self.data_format == "NHWC":
            depth, point = [*depth[2:], *depth[1::-1]], point[::-1]
        skip_draws(math.prod(depth) * self.n_input_channel)
        self.depth_weight, _ = self.declare_parameter("depth_weight", depth, RandomUniform(0, 1))
        self.point_weight, _ = self.declare_parameter("point_weight", point, RandomUniform(0, 1))
        self.declare_parameter("bias", [self.n_output_channel])
        self._no_bias = Tensor(dtype=self.dtype)

    def _depthwise_filters(self) -> Tensor:
        kernel = self.kernel_h, self.kernel_w
        channels, filters = self.n_input_channel, self.depth_multiplier
        if self.data_format == "NCHW":
            return self.depth_weight.view(filters, channels, 1, *kernel).transpose(0, 1)
        return _dimensions.permuted(self.depth_weight.view(*kernel, channels, filters, 1), 2, 3, 4, 0, 1)

    def _pointwise_filters(self) -> Tensor:
        filters = as_batch(self.point_weight, 5)
        return filters if self.data_format == "NCHW" else _dimensions.permuted(filters, 0, 4, 3, 1, 2)

    def update_output(self, x: Tensor) -> Tensor:
        _windows.image_shape(x, self.n_input_channel, self.data_format[1:])
        images = _windows.channels_first(x, self.data_format)
        *batch, channels, height, width = images.shape
        rows, down = _windows.slide(height, self.kernel_h, self.stride_h, self.pad_h)
        columns, across = _windows.slide(width, self.kernel_w, self.stride_w, self.pad_w)

        filtered = empty((*batch, channels * self.depth_multiplier, rows, columns), self.dtype)
        _ops.convolve(filtered, images, self._depthwise_filters(), self._no_bias, *down, *across)

        output: Tensor = self.output
        y = _windows.resized_images(output, (*batch, self.n_output_channel, rows, columns), self.data_format)
        bias = self._bias_operand() if self.with_bias else self._no_bias
        _ops.convolve(y, filtered, self._pointwise_filters(), bias, *_POINTWISE)
        return output

    _has_third_regularizer = True

    def _regularizer_of(self, name: str, is_bias: bool) -> Any:
        if is_bias:
            return self.bRegularizer if self.with_bias else None
        return self.p_regularizer if name == "point_weight" else self.wRegularizer


_MOST_PAIRS = 1 << 22  # of planes, since the convolution is computed with a kernel for each


def _connections(name: str, value: Any) -> NDArray[Any]:
    table = np.asarray(value)
    is_pairs = table.dtype.kind in "iuf" and table.shape[1:] == (2,)
    if not is_pairs or not 0 < len(table) <= _MOST_PAIRS:
        raise ValueError(
            f"{name} must have a row [input plane, output plane] for each connection, not shape {table.shape}"
        )
    names_planes = table.min() >= 1 and (table == table.round()).all()
    if not names_planes or math.prod(map(float, table.max(0))) > _MOST_PAIRS:
        raise ValueError(f"{name} must hold whole numbers from 1, for at most {_MOST_PAIRS} pairs of planes")
    return table.astype(np.int64)


@dataclass
class _WithinBounds(InitializationMethod):
    """Uniform, with a bound of its own for each slice."""

    bounds: NDArray[Any]

    def init(self, tensor: Tensor, variable_format: VariableFormat = VariableFormat.DEFAULT) -> None:
        tensor.rand(-1, 1).cmul(self.bounds.astype(tensor.dtype).reshape(-1, *[1] * (tensor.dim() - 1)))


@declared
class SpatialConvolutionMap(Weighted):
    """A convolution with a kernel for each row [input plane, output plane] of `conn_table`, from 1.

    The weight is (rows, kh, kw). It and the bias start uniform within 1 / sqrt(an output's inputs) of 0. As
    in BigDL, `pad_w` and `pad_h` are only stored.
    """

    conn_table: Any = argument(_connections, "constant")
    kw: int = integer(least=1, scala="kW")
    kh: int = integer(least=1, scala="kH")
    dw: int = integer(least=1, default=1, scala="dW")
    dh: int = integer(least=1, default=1, scala="dH")
    pad_w: int = integer(default=0)
    pad_h: int = integer(default=0)
    wRegularizer: Any = regularizer(default=None)
    bRegularizer: Any = regularizer(default=None)

    def _build(self) -> None:
        outputs = self.conn_table[:, 1] - 1
        bounds = 1 / np.sqrt(np.maximum(np.bincount(outputs), 1) * float(self.kw * self.kh))
        self.declare_parameter("weight", [len(outputs), self.kh, self.kw], _WithinBounds(bounds[outputs]))
        self.declare_parameter("bias", [len(bounds)], _WithinBounds(bounds))
        self.declare_buffer("conn_table", new_constant(self.conn_table, self.dtype), persistent=True)

    def update_output(self, x: Tensor) -> Tensor:
        *batch, planes, height, width = _windows.image_shape(x)
        filters = self._dense_filters()
        _, outputs, inputs, *_ = filters.shape
        if planes < inputs:
            raise ValueError(f"conn_table needs {inputs} planes")
        rows, down = _windows.slide(height, self.kh, self.dh, 0)
        columns, across = _windows.slide(width, self.kw, self.dw, 0)
        y = self.output.resize(*batch, outputs, rows, columns)
        return _ops.convolve(y, x.narrow(-3, 0, inputs), filters, self._bias_operand(), *down, *across)

    def _dense_filters(self) -> Tensor:
        """A kernel for each pair of planes: zeros, unless the table connects them."""
        sources, targets = _connections("conn_table", self.conn_table).T
        inputs, outputs, area = int(sources.max()), len(self._bias_operand()), self.kh * self.kw
        places = from_numpy((targets - 1) * inputs + sources)
        kernels = empty((1, outputs * inputs, area), self.dtype)
        _ops.put(kernels, self.weight.view(1, -1, area), places, False)
        return kernels.view(1, outputs, inputs, self.kh, self.kw)
