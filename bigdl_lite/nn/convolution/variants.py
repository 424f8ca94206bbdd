"""Convolutions of (C, H, W) or (N, C, H, W) with gaps in the kernel, or with fewer connections."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigdl_lite import _ops
from bigdl_lite._core import Tensor, from_numpy
from bigdl_lite._engine.declarations import argument, declared, flag, integer, layout, regularizer
from bigdl_lite._engine.state import new_constant, skip_draws
from bigdl_lite._engine.tables import Activity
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
    _overlaps = False

    def _build(self) -> None:
        shape = [self.n_output_plane, self.n_input_plane, self.kh, self.kw]
        self._declare(shape, VariableFormat.OUT_IN_KW_KH, self.n_output_plane, fan_in=math.prod(shape[1:]))
        self._declare_stages()

    def _axes(self) -> list[tuple[int, int, int, int]]:
        return [
            (self.kh, self.dh, self.pad_h, self.dilation_h),
            (self.kw, self.dw, self.pad_w, self.dilation_w),
        ]

    def _stages(self, large: Tensor, small: Tensor) -> tuple[Staging, Staging]:
        """Every few outputs see one comb of inputs: an image, on which the kernel has no gaps."""
        outer, inner = [], []
        for size, (kernel, stride, pad, dilation) in zip(small.shape[2:], self._axes(), strict=True):
            common = math.gcd(stride, dilation)
            period = dilation // common
            combs, count = min(period, size), -(-size // period)
            outer.append(
                Runs(
                    range(-pad, combs * stride - pad, stride),
                    (count - 1) * (stride // common) + kernel,
                    dilation,
                )
            )
            inner.append(Runs(range(combs), count, period))
        order = 2, 0, 1, 3, 4, 5
        return Staging(outer, order), Staging(inner, order)

    def _images(self, copy: Tensor) -> Tensor:
        return copy.view(math.prod(copy.shape[:3]), *copy.shape[3:])

    def _filters(self, weight: Tensor) -> Tensor:
        filters: Tensor = weight[None]
        return filters

    def _plane_windows(self, large: Tensor) -> _windows.Scalars:
        return tuple(
            n
            for k, stride, _, dilation in self._axes()
            for n in (k, stride // math.gcd(stride, dilation), 0, 0)
        )

    def update_output(self, x: Tensor) -> Tensor:
        shape, sizes = _windows.image_shape(x, self.n_input_plane), []
        for size, (kernel, stride, pad, dilation) in zip(shape[-2:], self._axes(), strict=True):
            sizes.append(
                _windows.slide(size and max(size + 2 * pad, 0), (kernel - 1) * dilation + 1, stride, 0)[0]
            )
        y: Tensor = self.output.resize(*shape[:-3], self.n_output_plane, *sizes)
        self._convolve(as_batch(y, 4), as_batch(x, 4), self._bias_operand())
        return y

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Activity:
        self._spread(as_batch(self.grad_input.resize_as(x), 4), as_batch(grad_output, 4))
        return self.grad_input

    def acc_grad_parameters(self, x: Tensor, grad_output: Tensor) -> None:
        self._correlate(as_batch(x, 4), as_batch(grad_output, 4))
        self._accumulate_bias(grad_output, -1, 1, 1)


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
        self.depth_weight, self.grad_depth_weight = self.declare_parameter(
            "depth_weight", depth, RandomUniform(0, 1)
        )
        self.point_weight, self.grad_point_weight = self.declare_parameter(
            "point_weight", point, RandomUniform(0, 1)
        )
        self.declare_parameter("bias", [self.n_output_channel])
        self._no_bias = Tensor(dtype=self.dtype)
        self._between, self._grad_between = self._declare_buffers("_between _grad_between")

    def _seen(self, images: Tensor) -> Tensor:
        return _windows.channels_first(images, self.data_format)

    def _depthwise(self, weight: Tensor) -> Tensor:
        kernel = self.kernel_h, self.kernel_w
        channels = self.n_input_channel
        filters = self.depth_multiplier
        if self.data_format == "NCHW":
            return weight.view(filters, channels, 1, *kernel).transpose(0, 1)
        return _dimensions.permuted(weight.view(*kernel, channels, filters, 1), 2, 3, 4, 0, 1)

    def _pointwise(self, weight: Tensor) -> Tensor:
        return (
            weight[None] if self.data_format == "NCHW" else _dimensions.permuted(weight[None], 0, 4, 3, 1, 2)
        )

    def _geometry(self, x: Tensor) -> tuple[tuple[int, int], _windows.Scalars]:
        _windows.image_shape(x, self.n_input_channel, self.data_format[1:])
        height, width = self._seen(x).shape[-2:]
        rows, down = _windows.slide(height, self.kernel_h, self.stride_h, self.pad_h)
        columns, across = _windows.slide(width, self.kernel_w, self.stride_w, self.pad_w)
        return (rows, columns), down + across

    def update_output(self, x: Tensor) -> Activity:
        (size, windows), batch = self._geometry(x), x.shape[:-3]
        between = self._between.resize(*batch, self.n_input_channel * self.depth_multiplier, *size)
        _ops.convolve(between, self._seen(x), self._depthwise(self.depth_weight), self._no_bias, *windows)
        y = _windows.resized_images(self.output, (*batch, self.n_output_channel, *size), self.data_format)
        bias = self._bias_operand() if self.with_bias else self._no_bias
        _ops.convolve(y, between, self._pointwise(self.point_weight), bias, *_POINTWISE)
        return self.output

    def _backward(self, x: Tensor, grad_output: Tensor, to_input: bool, to_weights: bool) -> Activity:
        _, windows = self._geometry(x)
        gradient = self._seen(grad_output)
        between = self._grad_between.resize_as(self._between)
        _ops.convolve_input_gradient(between, gradient, self._pointwise(self.point_weight), *_POINTWISE)
        if to_input:
            grad_input = self._seen(self.grad_input.resize_as(x))
            _ops.convolve_input_gradient(grad_input, between, self._depthwise(self.depth_weight), *windows)
        if to_weights:
            _ops.convolve_weight_gradient(
                self._pointwise(self.grad_point_weight), self._between, gradient, *_POINTWISE
            )
            _ops.convolve_weight_gradient(
                self._depthwise(self.grad_depth_weight), self._seen(x), between, *windows
            )
        if to_weights and self.with_bias:
            self._accumulate_bias(gradient, -1, 1, 1)
        return self.grad_input

    _has_third_regularizer = True

    def _regularizer_of(self, name: str, is_bias: bool) -> Any:
        if is_bias:
            return self.bRegularizer if self.with_bias else None
        return self.p_regularizer if name == "point_weight" else self.wRegularizer


_MOST_PAIRS = 1 << 22  # of planes, since the convolution is computed with a kernel for each


def _connections(name: str, value: Any) -> NDArray[Any]:
    table = np.asarray(value)
    if (
        table.dtype.kind not in "iuf"
        or table.ndim != 2
        or table.shape[1] != 2
        or not 0 < len(table) <= _MOST_PAIRS
    ):
        raise ValueError(
            f"{name} must have a row [input plane, output plane] for each connection, not shape {table.shape}"
        )
    if not (
        table.min() >= 1
        and (table == table.round()).all()
        and math.prod(map(float, table.max(0))) <= _MOST_PAIRS
    ):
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
        self._filters, self._chosen = self._declare_buffers("_filters _chosen")

    def _geometry(self, x: Tensor) -> tuple[Tensor, Tensor, tuple[int, ...], _windows.Scalars]:
        """The planes of x in use, each connection's place among all pairs, and y's shape and windows."""
        table, shape = _connections("conn_table", self.conn_table), _windows.image_shape(x)
        if shape[-3] < (planes := int(table[:, 0].max())):
            raise ValueError(f"conn_table needs {planes} planes")
        rows, down = _windows.slide(shape[-2], self.kh, self.dh, 0)
        columns, across = _windows.slide(shape[-1], self.kw, self.dw, 0)
        self._filters.resize(1, outputs := len(self._bias_operand()), planes, self.kh, self.kw)
        places = from_numpy((table[:, 1] - 1) * planes + table[:, 0])
        return x.narrow(-3, 0, planes), places, (*shape[:-3], outputs, rows, columns), down + across

    def _by_pair(self, kernels: Tensor) -> Tensor:
        return kernels.view(1, -1, self.kh * self.kw)

    def _all_filters(self, places: Tensor) -> Tensor:
        _ops.put(self._by_pair(self._filters), self._by_pair(self.weight), places, False)
        return self._filters

    def update_output(self, x: Tensor) -> Tensor:
        used, places, shape, windows = self._geometry(x)
        return _ops.convolve(
            self.output.resize(shape), used, self._all_filters(places), self._bias_operand(), *windows
        )

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Activity:
        used, places, _, windows = self._geometry(self.grad_input.resize_as(x).zero())
        _ops.convolve_input_gradient(used, grad_output, self._all_filters(places), *windows)
        return self.grad_input

    def acc_grad_parameters(self, x: Tensor, grad_output: Tensor) -> None:
        used, places, _, windows = self._geometry(x)
        pairs = _ops.convolve_weight_gradient(self._filters.zero(), used, grad_output, *windows)
        chosen = _ops.take(
            self._by_pair(self._chosen.resize_as(self.weight)), self._by_pair(pairs), places, False
        )
        self.grad_weight.add(chosen)
        self._accumulate_bias(grad_output, -1, 1, 1)
