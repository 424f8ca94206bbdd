"""Activations that cut or clip, for x of any shape. `inplace` and `ip` are only stored."""

import numpy as np

from bigdl_lite import _ops
from bigdl_lite._core import Tensor
from bigdl_lite.nn._buffers import constant
from bigdl_lite.nn._declaration import declared, flag, integer, level, number
from bigdl_lite.nn.module import Module

__all__ = ["Abs", "BinaryThreshold", "Clamp", "HardShrink", "HardTanh", "ReLU6", "SoftShrink", "Threshold"]


class Abs(Module):
    """y = |x|, for x of any shape. The slope at 0 is -1."""

    def update_output(self, x: Tensor) -> Tensor:
        return _ops.abs(self.output.resize_as(x), x)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return _ops.bend(self.grad_input.resize_as(x), x, grad_output, constant(self.dtype, -1))


class _Clamping(Module):
    """The slope at either bound is 0."""

    def _bounds(self) -> tuple[float, float]:
        raise NotImplementedError

    def _build(self) -> None:
        low, high = self._bounds()
        if low >= high:
            raise ValueError(f"the lower bound {low} must be below the upper bound {high}")

    def update_output(self, x: Tensor) -> Tensor:
        return _ops.clamp(self.output.resize_as(x), x, *self._bounds())

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return _ops.clamp_backward(self.grad_input.resize_as(x), x, grad_output, *self._bounds())


@declared
class HardTanh(_Clamping):
    """y = x, kept from `min_value` to `max_value`, for x of any shape."""

    min_value: float = level(default=-1.0)
    max_value: float = level(default=1.0)
    inplace: bool = flag(default=False)

    def _bounds(self) -> tuple[float, float]:
        return self.min_value, self.max_value


@declared
class Clamp(_Clamping):
    """`HardTanh` with integers for bounds."""

    min: int = integer(scala="minV")
    max: int = integer(scala="maxV")

    def _bounds(self) -> tuple[float, float]:
        return self.min, self.max


@declared
class ReLU6(_Clamping):
    """y = x, kept from 0 to 6, for x of any shape."""

    inplace: bool = flag(default=False)

    def _bounds(self) -> tuple[float, float]:
        return 0, 6


class _Thresholded(Module):
    th: float

    def _pass(self, out: Tensor, x: Tensor, values: Tensor, otherwise: float) -> Tensor:
        with np.errstate(over="ignore"):
            rounded = self.dtype.type(self.th)
        if float(rounded) > self.th:  # x may be that very number, and is then above `th`
            rounded = np.nextafter(rounded, self.dtype.type(-np.inf))
        return _ops.threshold(out.resize_as(x), x, values, rounded, otherwise)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return self._pass(self.grad_input, x, grad_output, 0)


@declared
class Threshold(_Thresholded):
    """y = x where x > th, and v elsewhere, for x of any shape."""

    th: float = level(default=1e-6)
    v: float = level(default=0.0)
    ip: bool = flag(default=False)

    def update_output(self, x: Tensor) -> Tensor:
        return self._pass(self.output, x, x, self.v)


@declared
class BinaryThreshold(_Thresholded):
    """y = 0 where x <= th, and 1 elsewhere. The gradient passes straight through where y is 1."""

    th: float = level(default=1e-6)
    ip: bool = flag(default=False)

    def update_output(self, x: Tensor) -> Tensor:
        return self._pass(self.output, x, constant(self.dtype, 1), 0)


@declared
class _Shrinking(Module):
    the_lambda: float = number(default=0.5, scala="lambda")

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return _ops.hard_shrink(self.grad_input.resize_as(x), x, grad_output, self.the_lambda)


class HardShrink(_Shrinking):
    """y = x where |x| > the_lambda, and 0 elsewhere, for x of any shape."""

    def update_output(self, x: Tensor) -> Tensor:
        return _ops.hard_shrink(self.output.resize_as(x), x, x, self.the_lambda)


class SoftShrink(_Shrinking):
    """y = x, moved towards 0 by `the_lambda` but not past it, for x of any shape."""

    def update_output(self, x: Tensor) -> Tensor:
        return _ops.soft_shrink(self.output.resize_as(x), x, self.the_lambda)
