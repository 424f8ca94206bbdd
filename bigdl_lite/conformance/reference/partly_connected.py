"""Convolutions with fewer connections, or with weights of their own at each place."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .base import Given, L1L2Regularizer, Layer, Parameter, fan_in_uniform, sum_to, unless_given
from .convolution import correlate, spread, weight_gradient
from .initializers import RandomUniform, Zeros
from .streams import RNG
from .tensor import Array, rand
from .windows import Windows, channels_first, in_layout


@dataclass
class SpatialSeparableConvolution(Layer):
    """Filters on each channel alone, and then a 1 x 1 convolution. Without `with_bias`, the bias is unused.

    The first weight's shape has the kernel's width before its height, but it holds each kernel row by row.
    """

    n_input_channel: int
    n_output_channel: int
    depth_multiplier: int
    kernel_w: int
    kernel_h: int
    stride_w: int = 1
    stride_h: int = 1
    pad_w: int = 0
    pad_h: int = 0
    with_bias: bool = True
    data_format: str = "NCHW"
    w_regularizer: L1L2Regularizer | None = None
    b_regularizer: L1L2Regularizer | None = None
    p_regularizer: L1L2Regularizer | None = None

    def __post_init__(self) -> None:
        channels, filters, kernel = (
            self.n_input_channel,
            self.depth_multiplier,
            (self.kernel_w, self.kernel_h),
        )
        depth, point = (filters, channels, *kernel), (self.n_output_channel, channels * filters, 1, 1)
        if self.data_format == "NHWC":
            depth, point = (*kernel, channels, filters), point[::-1]
        RNG.uniform(math.prod(depth) * channels)  # BigDL draws a full convolution's weight, and overwrites it
        self.depth = Parameter(depth, RandomUniform(0, 1), self.w_regularizer)
        self.point = Parameter(point, RandomUniform(0, 1), self.p_regularizer)
        penalty = self.b_regularizer if self.with_bias else None
        self.bias: Parameter = Parameter((self.n_output_channel,), Zeros(), penalty)

    def own_parameters(self) -> list[Parameter]:
        return [self.depth, self.point, self.bias]

    def _filters(self, depth: Array, point: Array) -> tuple[Array, Array]:
        """Views in the shapes that `correlate` takes."""
        kernel = self.kernel_h, self.kernel_w
        if self.data_format == "NHWC":
            return depth.reshape(*kernel, *depth.shape[2:], 1).transpose(2, 3, 4, 0, 1), point.T[None]
        return depth.reshape(*depth.shape[:2], 1, *kernel).swapaxes(0, 1), point[None]

    def forward(self, x: Array) -> Any:
        x, (depth, point) = (
            channels_first(x, self.data_format),
            self._filters(self.depth.value, self.point.value),
        )
        self.windows = Windows(
            x.shape, depth.shape[3:], (self.stride_h, self.stride_w), (self.pad_h, self.pad_w)
        )
        self.between = correlate(self.windows, x, depth)
        self.pixels = Windows(self.between.shape, (1, 1), (1, 1), (0, 0))
        y = correlate(self.pixels, self.between, point) + self.with_bias * self.bias.value[:, None, None]
        return in_layout(y, self.data_format)

    def backward(self, x: Array, g: Array) -> Any:
        x, g = channels_first(x, self.data_format), channels_first(g, self.data_format)
        depth, point = self._filters(self.depth.value, self.point.value)
        grad_between, grads = (
            spread(self.pixels, g, point),
            (np.zeros(self.depth.shape), np.zeros(self.point.shape)),
        )
        grad_depth, grad_point = self._filters(*grads)
        grad_depth.flat[:] = weight_gradient(self.windows, x, grad_between, self.n_input_channel).ravel()
        grad_point.flat[:] = weight_gradient(self.pixels, self.between, g, 1).ravel()
        self.depth.accumulate(grads[0])
        self.point.accumulate(grads[1])
        self.bias.accumulate(self.with_bias * sum_to(g.sum((-2, -1)), self.bias.shape))
        return in_layout(spread(self.windows, grad_between, depth), self.data_format)


@dataclass
class SpatialConvolutionMap(Layer):
    """A kernel for each row [input plane, output plane] of `conn_table`. The paddings are ignored."""

    conn_table: Array
    kw: int
    kh: int
    dw: int = 1
    dh: int = 1
    pad_w: int = 0
    pad_h: int = 0
    wRegularizer: L1L2Regularizer | None = None
    bRegularizer: L1L2Regularizer | None = None

    def __post_init__(self) -> None:
        self.inputs, self.outputs = self.conn_table.astype(int).T - 1
        bounds = 1 / np.sqrt(np.maximum(np.bincount(self.outputs), 1) * self.kw * self.kh)
        weight = (
            rand(np.empty((len(self.inputs), self.kh, self.kw)), -1, 1) * bounds[self.outputs, None, None]
        )
        self.weight: Parameter = Parameter(weight.shape, Given(weight), self.wRegularizer)
        self.bias: Parameter = Parameter(bounds.shape, Given(rand(bounds, -1, 1) * bounds), self.bRegularizer)

    def forward(self, x: Array) -> Any:
        self.filters = np.zeros((1, *self.bias.shape, x.shape[-3], self.kh, self.kw))
        np.add.at(self.filters[0], (self.outputs, self.inputs), self.weight.value)
        self.windows = Windows(x.shape, (self.kh, self.kw), (self.dh, self.dw), (0, 0))
        return correlate(self.windows, x, self.filters) + self.bias.value[:, None, None]

    def backward(self, x: Array, g: Array) -> Any:
        self.weight.accumulate(
            weight_gradient(self.windows, x, g, 1)[0, self.outputs, self.inputs].reshape(self.weight.shape)
        )
        self.bias.accumulate(sum_to(g.sum((-2, -1)), self.bias.shape))
        return spread(self.windows, g, self.filters)


@dataclass
class LocallyConnected2D(Layer):
    """The weight is (pixels, outputs, a patch). A patch lies as the images do, the bias as an output."""

    n_input_plane: int
    input_width: int
    input_height: int
    n_output_plane: int
    kernel_w: int
    kernel_h: int
    stride_w: int = 1
    stride_h: int = 1
    pad_w: int = 0
    pad_h: int = 0
    wRegularizer: L1L2Regularizer | None = None
    bRegularizer: L1L2Regularizer | None = None
    init_weight: Array | None = None
    init_bias: Array | None = None
    with_bias: bool = True
    data_format: str = "NCHW"

    def __post_init__(self) -> None:
        kernel, stride = (self.kernel_h, self.kernel_w), (self.stride_h, self.stride_w)
        self.windows = Windows(
            (self.input_height, self.input_width), kernel, stride, (self.pad_h, self.pad_w)
        )
        pixels, patch = self.windows.in_image.shape[:2], self.n_input_plane * math.prod(kernel)
        shape, start = (math.prod(pixels), self.n_output_plane, patch), fan_in_uniform(patch)
        self.weight: Parameter = Parameter(
            shape, unless_given(self.init_weight, start), self.wRegularizer, "OUT_IN"
        )
        if self.with_bias:
            self.bias = Parameter(shape[:2], unless_given(self.init_bias, start), self.bRegularizer)
        is_last = self.data_format == "NHWC"
        self.letters = "yxohwi" if is_last else "yxoihw"
        self.unfolded = (*pixels, self.n_output_plane, *((*kernel, -1) if is_last else (-1, *kernel)))

    def forward(self, x: Array) -> Any:
        self.patches = self.windows.gather(channels_first(x, self.data_format))
        y = np.einsum(
            f"...iyxhw,{self.letters}->...oyx", self.patches, self.weight.value.reshape(self.unfolded)
        )
        y = in_layout(y, self.data_format)
        return y + self.bias.value.reshape(y.shape[-3:]) if self.bias else y

    def backward(self, x: Array, g: Array) -> Any:
        if self.bias:
            self.bias.accumulate(g.reshape(-1, *self.bias.shape).sum(0))
        g = channels_first(g, self.data_format)
        grads = np.einsum(f"...oyx,...iyxhw->...{self.letters}", g, self.patches)
        self.weight.accumulate(grads.reshape(-1, *self.weight.shape).sum(0))
        patches = np.einsum(f"...oyx,{self.letters}->...iyxhw", g, self.weight.value.reshape(self.unfolded))
        return in_layout(self.windows.scatter(patches), self.data_format)


class LocallyConnected1D(LocallyConnected2D):
    """The same for (T, C) or (N, T, C), which are images of one row."""

    def __init__(
        self,
        n_input_frame: int,
        input_frame_size: int,
        output_frame_size: int,
        kernel_w: int,
        weight_regularizer: L1L2Regularizer | None = None,
        bias_regularizer: L1L2Regularizer | None = None,
        **options: Any,
    ) -> None:
        options |= {
            "wRegularizer": weight_regularizer,
            "bRegularizer": bias_regularizer,
            "data_format": "NHWC",
        }
        super().__init__(input_frame_size, n_input_frame, 1, output_frame_size, kernel_w, 1, **options)

    def forward(self, x: Array) -> Any:
        return super().forward(x[..., None, :, :])[..., 0, :, :]

    def backward(self, x: Array, g: Array) -> Any:
        return super().backward(x, g[..., None, :, :])[..., 0, :, :]
