"""Convolutions. Images are (C, H, W) or (N, C, H, W); sequences are (T, C) or (N, T, C).

In the sums, n is the sample, g the group, i and o the planes, y and x the window, and h and w its element.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from .affine import Linear
from .base import L1L2Regularizer, Layer, Parameter, fan_in_uniform, sum_to
from .tensor import Array
from .windows import Windows


def _grouped(image: Array, groups: int) -> Array:
    """(N, group, plane, H, W)."""
    return image.reshape(-1, groups, image.shape[-3] // groups, *image.shape[-2:])


def _ungrouped(image: Array, like: Array) -> Array:
    return image.reshape(*like.shape[:-3], -1, *image.shape[-2:])


def _correlate(windows: Windows, image: Array, weight: Array) -> Array:
    patches = windows.gather(_grouped(image, len(weight)))
    return _ungrouped(np.einsum("ngiyxhw,goihw->ngoyx", patches, weight), image)


def _spread(windows: Windows, image: Array, weight: Array) -> Array:
    """The transpose of `_correlate`."""
    patches = np.einsum("ngoyx,goihw->ngiyxhw", _grouped(image, len(weight)), weight)
    return _ungrouped(windows.scatter(patches), image)


def _weight_gradient(windows: Windows, large: Array, small: Array, groups: int) -> Any:
    return np.einsum("ngiyxhw,ngoyx->goihw", windows.gather(_grouped(large, groups)), _grouped(small, groups))


class _PlaneBias(Layer):
    weight: Parameter

    def _add_bias(self, y: Array) -> Any:
        return y + self.bias.value[:, None, None] if self.bias else y

    def _accumulate_bias(self, g: Array) -> None:
        if self.bias:
            self.bias.accumulate(sum_to(g.sum((-2, -1)), self.bias.shape))


@dataclass
class SpatialConvolution(_PlaneBias):
    """Cross-correlation with a weight of (group, out / group, in / group, height, width), plus a bias."""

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

    def __post_init__(self) -> None:
        planes = self.n_output_plane // self.n_group, self.n_input_plane // self.n_group
        start = fan_in_uniform(self.n_input_plane * self.kernel_h * self.kernel_w)
        shape = (self.n_group, *planes, self.kernel_h, self.kernel_w)
        self.weight = Parameter(shape, start, self.wRegularizer, "GP_OUT_IN_KW_KH")
        if self.with_bias:
            self.bias = Parameter((self.n_output_plane,), start, self.bRegularizer)

    def forward(self, x: Array) -> Any:
        stride, pad = (self.stride_h, self.stride_w), (self.pad_h, self.pad_w)
        self.windows = Windows(x.shape, (self.kernel_h, self.kernel_w), stride, pad)
        return self._add_bias(_correlate(self.windows, x, self.weight.value))

    def backward(self, x: Array, g: Array) -> Any:
        self.weight.accumulate(_weight_gradient(self.windows, x, g, self.n_group))
        self._accumulate_bias(g)
        return _spread(self.windows, g, self.weight.value)


@dataclass
class SpatialFullConvolution(_PlaneBias):
    """The transpose of a convolution, with a weight of (group, in / group, out / group, height, width)."""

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
        planes = self.n_input_plane // self.n_group, self.n_output_plane // self.n_group
        start = fan_in_uniform(self.n_input_plane * self.kh * self.kw)
        shape = (self.n_group, *planes, self.kh, self.kw)
        self.weight = Parameter(shape, start, self.wRegularizer, "GP_IN_OUT_KW_KH")
        if not self.no_bias:
            self.bias = Parameter((self.n_output_plane,), start, self.bRegularizer)

    def forward(self, x: Array) -> Any:
        height = (x.shape[-2] - 1) * self.dh - 2 * self.pad_h + self.kh + self.adj_h
        width = (x.shape[-1] - 1) * self.dw - 2 * self.pad_w + self.kw + self.adj_w
        pad = self.pad_h, self.pad_w
        self.windows = Windows((height, width), (self.kh, self.kw), (self.dh, self.dw), pad)
        return self._add_bias(_spread(self.windows, x, self.weight.value))

    def backward(self, x: Array, g: Array) -> Any:
        self.weight.accumulate(_weight_gradient(self.windows, g, x, self.n_group))
        self._accumulate_bias(g)
        return _correlate(self.windows, g, self.weight.value)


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
    ) -> None:
        inputs = kernel_w * input_frame_size
        super().__init__(inputs, output_frame_size, True, weight_regularizer, bias_regularizer)
        self.kernel, self.stride = (kernel_w, input_frame_size), (stride_w, 1)

    def forward(self, x: Array) -> Any:
        self.windows = Windows(x.shape, self.kernel, self.stride, (0, 0))
        patches = self.windows.gather(x)
        self.runs = patches.reshape(*patches.shape[:-3], -1)
        return super().forward(self.runs)

    def backward(self, x: Array, g: Array) -> Any:
        return self.windows.scatter(super().backward(self.runs, g).reshape(*g.shape[:-1], 1, *self.kernel))
