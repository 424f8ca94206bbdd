"""Convolutions. Images are (C, H, W) or (N, C, H, W); sequences are (T, C) or (N, T, C).

In the sums, n is the sample, g the group, i and o the planes, p the window, and k its element.
"""

from __future__ import annotations

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from .affine import Linear
from .base import L1L2Regularizer, Layer, Parameter, fan_in_uniform, sum_to, unless_given
from .tensor import Array, Shape
from .windows import Windows, channels_first, in_layout


def _patches(windows: Windows, image: Array, groups: int) -> Array:
    """(n, g, i, p, k)."""
    patches = windows.gather(
        image.reshape(-1, groups, image.shape[-windows.axes - 1] // groups, *windows.size)
    )
    return patches.reshape(*patches.shape[:3], -1, math.prod(patches.shape[-windows.axes :]))


def _flat(windows: Windows, image: Array, groups: int) -> Array:
    """(n, g, o, p)."""
    return image.reshape(
        -1, groups, image.shape[-windows.axes - 1] // groups, math.prod(image.shape[-windows.axes :])
    )


def correlate(windows: Windows, image: Array, weight: Array) -> Any:
    """With a weight of (group, out / group, in / group, *kernel)."""
    sums = np.einsum(
        "ngipk,goik->ngop", _patches(windows, image, len(weight)), weight.reshape(*weight.shape[:3], -1)
    )
    return sums.reshape(*image.shape[: -windows.axes - 1], -1, *windows.in_image.shape[: windows.axes])


def spread(windows: Windows, image: Array, weight: Array) -> Array:
    """The transpose of `correlate`."""
    patches = np.einsum(
        "ngop,goik->ngipk", _flat(windows, image, len(weight)), weight.reshape(*weight.shape[:3], -1)
    )
    return windows.scatter(patches.reshape(*image.shape[: -windows.axes - 1], -1, *windows.in_image.shape))


def weight_gradient(windows: Windows, large: Array, small: Array, groups: int) -> Any:
    """Of `correlate`, with the kernel flattened."""
    return np.einsum("ngipk,ngop->goik", _patches(windows, large, groups), _flat(windows, small, groups))


class Convolution(Layer):
    """Cross-correlation with a weight that holds (group, out / group, in / group, *kernel), plus a bias."""

    weight: Parameter
    n_group, data_format = 1, "NCHW"

    def declare(self, shape: Shape, variable_format: str, outputs: int, fan_in: int) -> None:
        """Without `outputs`, there is no bias."""
        settings, start = vars(self), fan_in_uniform(fan_in)
        weight, bias = (unless_given(settings.get(name), start) for name in ("init_weight", "init_bias"))
        self.weight = Parameter(shape, weight, settings["wRegularizer"], variable_format)
        if outputs:
            self.bias = Parameter((outputs,), bias, settings["bRegularizer"])

    def windows_of(self, size: Shape) -> Windows:
        """For an image of this shape, with its channels first."""
        raise NotImplementedError

    def filters(self, weight: Array) -> Array:
        """A view of the weight, or of one like it, in the shape that `correlate` takes."""
        return weight

    def with_bias_added(self, y: Array) -> Any:
        """To each plane."""
        return y + np.expand_dims(self.bias.value, self.windows.within) if self.bias else y

    def accumulate(self, large: Array, small: Array, g: Array) -> None:
        """The parameters' gradients."""
        grad = np.zeros(self.weight.shape)
        self.filters(grad).flat[:] = weight_gradient(self.windows, large, small, self.n_group).ravel()
        self.weight.accumulate(grad)
        if self.bias:
            self.bias.accumulate(sum_to(g.sum(self.windows.within), self.bias.shape))

    def forward(self, x: Array) -> Any:
        x = channels_first(x, self.data_format)
        self.windows = self.windows_of(x.shape)
        return in_layout(
            self.with_bias_added(correlate(self.windows, x, self.filters(self.weight.value))),
            self.data_format,
        )

    def backward(self, x: Array, g: Array) -> Any:
        x, g = channels_first(x, self.data_format), channels_first(g, self.data_format)
        self.accumulate(x, g, g)
        return in_layout(spread(self.windows, g, self.filters(self.weight.value)), self.data_format)


@dataclass
class SpatialConvolution(Convolution):
    """Of images. With "NHWC", the weight is (1, height, width, in, out)."""

    n_input_plane: int
    n_output_plane: int
    kernel_w: int
    kernel_h: int
    stride_w: int = 1
    stride_h: int = 1
    pad_w: int = 0
    pad_h: int = 0
    n_group: int = 1
    wRegularizer: L1L2Regularizer | None = None
    bRegularizer: L1L2Regularizer | None = None
    with_bias: bool = True
    data_format: str = "NCHW"
    init_weight: Array | None = None
    init_bias: Array | None = None

    def __post_init__(self) -> None:
        planes = self.n_output_plane // self.n_group, self.n_input_plane // self.n_group
        kernel, outputs = (self.kernel_h, self.kernel_w), self.n_output_plane * self.with_bias
        fan_in = self.n_input_plane * math.prod(kernel)
        if self.data_format == "NHWC":
            self.declare((1, *kernel, *planes[::-1]), "GP_KH_KW_IN_OUT", outputs, fan_in)
        else:
            self.declare((self.n_group, *planes, *kernel), "GP_OUT_IN_KW_KH", outputs, fan_in)

    def windows_of(self, size: Shape) -> Windows:
        return Windows(
            size, (self.kernel_h, self.kernel_w), (self.stride_h, self.stride_w), (self.pad_h, self.pad_w)
        )

    def filters(self, weight: Array) -> Array:
        return weight.transpose(0, 4, 3, 1, 2) if self.data_format == "NHWC" else weight


class SpatialShareConvolution(SpatialConvolution):
    """The same."""


@dataclass
class SpatialDilatedConvolution(Convolution):
    """With gaps in the kernel. The weight is (out, in, height, width)."""

    n_input_plane: int
    n_output_plane: int
    kw: int
    kh: int
    dw: int = 1
    dh: int = 1
    pad_w: int = 0
    pad_h: int = 0
    dilation_w: int = 1
    dilation_h: int = 1
    wRegularizer: L1L2Regularizer | None = None
    bRegularizer: L1L2Regularizer | None = None

    def __post_init__(self) -> None:
        shape = self.n_output_plane, self.n_input_plane, self.kh, self.kw
        self.declare(shape, "OUT_IN_KW_KH", self.n_output_plane, math.prod(shape[1:]))

    def windows_of(self, size: Shape) -> Windows:
        pad, dilation = (self.pad_h, self.pad_w), (self.dilation_h, self.dilation_w)
        return Windows(size, (self.kh, self.kw), (self.dh, self.dw), pad, dilation=dilation)

    def filters(self, weight: Array) -> Array:
        return weight[None]


@dataclass
class VolumetricConvolution(Convolution):
    """Of (C, T, H, W), or a batch of such. The weight is (out, in, frames, height, width)."""

    n_input_plane: int
    n_output_plane: int
    k_t: int
    k_w: int
    k_h: int
    d_t: int = 1
    d_w: int = 1
    d_h: int = 1
    pad_t: int = 0
    pad_w: int = 0
    pad_h: int = 0
    with_bias: bool = True
    wRegularizer: L1L2Regularizer | None = None
    bRegularizer: L1L2Regularizer | None = None

    def __post_init__(self) -> None:
        shape = self.n_output_plane, self.n_input_plane, self.k_t, self.k_h, self.k_w
        self.declare(shape, "OUT_IN_KT_KH_KW", self.n_output_plane * self.with_bias, math.prod(shape[1:]))

    def windows_of(self, size: Shape) -> Windows:
        return Windows(
            size, self.weight.shape[2:], (self.d_t, self.d_h, self.d_w), (self.pad_t, self.pad_h, self.pad_w)
        )

    def filters(self, weight: Array) -> Array:
        return weight[None]


class _Transposed(Convolution):
    """The transpose of a convolution, with a weight of (group, in / group, out / group, *kernel).

    In the table [x, target], the target's size decides the adjustments.
    """

    n_input_plane: int
    n_output_plane: int
    no_bias: bool

    def declare_axes(self, variable_format: str, *axes: tuple[int, int, int, int]) -> None:
        """Each is (kernel, stride, padding, adjustment)."""
        self.kernel, self.stride, self.pad, self.adjustment = np.transpose(axes)
        shape = (
            self.n_group,
            self.n_input_plane // self.n_group,
            self.n_output_plane // self.n_group,
            *self.kernel,
        )
        outputs = 0 if self.no_bias else self.n_output_plane
        self.declare(shape, variable_format, outputs, self.n_input_plane * self.kernel.prod())

    def forward(self, x: Any) -> Any:
        axes, extra = len(self.kernel), self.adjustment
        if isinstance(x, list):
            x, extra = x[0], (x[1].shape[-axes:] + 2 * self.pad - self.kernel) % self.stride
        size = (np.array(x.shape[-axes:]) - 1) * self.stride - 2 * self.pad + self.kernel + extra
        self.windows = Windows(tuple(size), self.kernel, self.stride, self.pad, dilation=(1,) * axes)
        return self.with_bias_added(spread(self.windows, x, self.weight.value))

    def backward(self, x: Any, g: Array) -> Any:
        self.accumulate(g, x[0] if isinstance(x, list) else x, g)
        grad = correlate(self.windows, g, self.weight.value)
        return [grad, np.zeros_like(x[1])] if isinstance(x, list) else grad


@dataclass
class SpatialFullConvolution(_Transposed):
    """Of images."""

    n_input_plane: int
    n_output_plane: int
    kw: int
    kh: int
    dw: int = 1
    dh: int = 1
    pad_w: int = 0
    pad_h: int = 0
    adj_w: int = 0
    adj_h: int = 0
    n_group: int = 1
    no_bias: bool = False
    wRegularizer: L1L2Regularizer | None = None
    bRegularizer: L1L2Regularizer | None = None

    def __post_init__(self) -> None:
        down, across = (self.kh, self.dh, self.pad_h, self.adj_h), (self.kw, self.dw, self.pad_w, self.adj_w)
        self.declare_axes("GP_IN_OUT_KW_KH", down, across)


@dataclass
class VolumetricFullConvolution(SpatialFullConvolution):
    """Of volumes."""

    _: KW_ONLY
    kt: int
    dt: int = 1
    pad_t: int = 0
    adj_t: int = 0

    def __post_init__(self) -> None:
        down, across = (self.kh, self.dh, self.pad_h, self.adj_h), (self.kw, self.dw, self.pad_w, self.adj_w)
        self.declare_axes("OUT_IN_KT_KH_KW", (self.kt, self.dt, self.pad_t, self.adj_t), down, across)


class TemporalConvolution(Linear):
    """A Linear layer on every run of `kernel_w` frames, laid end to end."""

    def __init__(
        self,
        input_frame_size: int,
        output_frame_size: int,
        kernel_w: int,
        stride_w: int = 1,
        weight_regularizer: L1L2Regularizer | None = None,
        bias_regularizer: L1L2Regularizer | None = None,
        **given: Array,
    ) -> None:
        inputs = kernel_w * input_frame_size
        super().__init__(inputs, output_frame_size, True, weight_regularizer, bias_regularizer, **given)
        self.kernel, self.stride = (kernel_w, input_frame_size), (stride_w, 1)

    def forward(self, x: Array) -> Any:
        self.windows = Windows(x.shape, self.kernel, self.stride, (0, 0))
        patches = self.windows.gather(x)
        self.runs = patches.reshape(*patches.shape[:-3], -1)
        return super().forward(self.runs)

    def backward(self, x: Array, g: Array) -> Any:
        return self.windows.scatter(super().backward(self.runs, g).reshape(*g.shape[:-1], 1, *self.kernel))
