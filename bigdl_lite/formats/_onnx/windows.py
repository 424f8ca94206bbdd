"""The rules for convolution and pooling, whose scalars start with a `_Window` for each axis."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from bigdl_lite._ops import ENTRIES
from bigdl_lite._plan.trace import BufferView
from bigdl_lite.formats._onnx import shifts
from bigdl_lite.formats._onnx.rules import RULES, rule
from bigdl_lite.formats._onnx.values import Shape, Value, constant, node


class _Window(NamedTuple):
    kernel: int
    stride: int
    before: int
    after: int

    def overhang(self, count: int, size: int) -> int:
        """How far the last of `count` windows runs past the image."""
        return (count - 1) * self.stride + self.kernel - self.before - size


def _windows(scalars: Sequence[float], axes: int) -> list[_Window]:
    return [_Window(*map(int, scalars[4 * axis : 4 * axis + 4])) for axis in range(axes)]


def _batched(shape: Shape, axes: int) -> Shape:
    """(N, C, ...), from any number of dimensions before the image's."""
    planes, *image = (1, *shape)[-axes - 1 :]
    return math.prod(shape[: -axes - 1]), planes, *image


def _slide(
    op: str, out: BufferView, windows: list[_Window], x: Value, *operands: Value | None, **attributes: Any
) -> Value:
    kernel, strides, before, after = zip(*windows, strict=True)
    x, shape = x.reshape(*_batched(x.shape, len(windows))), _batched(out.shape, len(windows))
    return node(
        op, x, *operands, shape=shape, kernel_shape=kernel, strides=strides, pads=before + after, **attributes
    )


def _filters(weight: Value, bias: Value | None) -> tuple[Value, Value | None]:
    groups, filters, *rest = weight.shape
    return weight.reshape(groups * filters, *rest), bias and bias.reshape(bias.size)


@rule
def conv(out: BufferView, x: Value, weight: Value, bias: Value | None, *scalars: float) -> Value:
    """Unlike C's op, it takes any number of axes, and after their windows perhaps their dilations."""
    axes = len(weight.shape) - 3
    dilations = list(map(int, scalars[4 * axes :])) or [1] * axes
    windows = _windows(scalars, axes)
    if bias and shifts.is_large(bias):
        return shifts.add(conv(out, x, weight, None, *scalars), bias.reshape(bias.size, *[1] * axes))
    return _slide(
        "Conv", out, windows, x, *_filters(weight, bias), group=weight.shape[0], dilations=dilations
    )


@rule
def conv_transposed(out: BufferView, x: Value, weight: Value, bias: Value | None, *scalars: float) -> Value:
    windows = _windows(scalars, axes := len(weight.shape) - 3)
    overhangs = list(map(_Window.overhang, windows, x.shape[-axes:], out.shape[-axes:]))
    windows = [each._replace(after=max(over, 0)) for each, over in zip(windows, overhangs, strict=True)]
    attributes = {"group": weight.shape[0], "output_padding": [max(-over, 0) for over in overhangs]}
    return _slide("ConvTranspose", out, windows, x, *_filters(weight, bias), **attributes)


RULES |= {"convolve": conv, "convolve_transposed": conv_transposed}


def _padded_enough(windows: list[_Window], out: BufferView, x: Value) -> list[_Window]:
    """Runtimes disagree on `ceil_mode`, so padding holds the last window instead."""
    overhangs = map(_Window.overhang, windows, out.shape[-2:], x.shape[-2:])
    return [
        each if over <= each.after < over + each.stride else each._replace(after=max(over, 0))
        for each, over in zip(windows, overhangs, strict=True)
    ]


@rule
def max_pool(out: BufferView, x: Value, *scalars: float) -> Value:
    return _slide("MaxPool", out, _padded_enough(_windows(scalars, 2), out, x), x)


@rule
def average_pool(out: BufferView, x: Value, *scalars: float) -> Value:
    named = ENTRIES["average_pool"].named_scalars(scalars)
    given, counts_padding, divides = (
        _windows(named["windows"], 2),
        int(named["counts_padding"]),
        named["divides"],
    )
    windows = _padded_enough(given, out, x)
    y = _slide("AveragePool", out, windows, x, count_include_pad=counts_padding)
    for ours, theirs, shape in zip(given, windows, [(out.shape[-2], 1), out.shape[-1:]], strict=True):
        if counts_padding and theirs.after > ours.after:  # what we added doesn't count
            factors = np.ones(shape, x.dtype)
            factors[-1] = ours.kernel / (ours.kernel - (theirs.after - ours.after))
            y *= constant(factors)
    return y * (1 if divides else given[0].kernel * given[1].kernel)


@rule
def neighbour_sums(out: BufferView, a: Value, b: Value, reach: float) -> Value:
    count, channels, height, width = out.shape
    out, size = out._replace(shape=(count, 1, channels, height * width)), 2 * int(reach) + 1
    windows = *_Window(size, 1, int(reach), int(reach)), *_Window(1, 1, 0, 0)
    counts_padding, divides = True, False
    return average_pool(out, (a * b).reshape(*out.shape), *windows, counts_padding, divides)  # type: ignore[no-any-return]
