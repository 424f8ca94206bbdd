"""Dropout's relatives. `noise` keeps the factors for `backward`."""

import math

from bigdl_lite import _ops
from bigdl_lite._core import Tensor
from bigdl_lite.nn import _dimensions
from bigdl_lite.nn._declaration import declared, layout, number
from bigdl_lite.nn.module import Module

__all__ = ["GaussianDropout", "GaussianNoise", "SpatialDropout1D", "SpatialDropout2D", "SpatialDropout3D"]


@declared
class GaussianNoise(Module):
    """In training, y = x + N(0, stddev ** 2), for x of any shape. Evaluation gives x."""

    stddev: float = number(least=0)

    def update_output(self, x: Tensor) -> Tensor:
        y: Tensor = self.output.resize_as(x)
        return _ops.add(y, y.randn(0, self.stddev), x) if self.is_training() else _ops.scale(y, x, 1)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return grad_output


class _Noisy(Module):
    def _build(self) -> None:
        self.noise = self.declare_buffer("noise")

    def _draw(self, x: Tensor) -> Tensor:
        """Fill `noise` with factors that broadcast to x."""
        raise NotImplementedError

    def update_output(self, x: Tensor) -> Tensor:
        y, noise = self.output.resize_as(x), self._draw(x)
        return (_ops.apply_noise if self.is_training() else _ops.cmul)(y, x, noise)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return _ops.apply_noise(self.grad_input.resize_as(x), grad_output, self.noise)


@declared
class GaussianDropout(_Noisy):
    """In training, y = x * N(1, rate / (1 - rate)), for x of any shape. Evaluation gives x."""

    rate: float = number(0, 1)

    def _build(self) -> None:
        if self.rate == 1:
            raise ValueError("rate must be below 1")
        super()._build()

    def _draw(self, x: Tensor) -> Tensor:
        if not self.is_training():
            return self.noise.resize(()).fill(1)
        return self.noise.resize_as(x).randn(1, math.sqrt(self.rate / (1 - self.rate)))


@declared
class _ChannelDropout(_Noisy):
    """Training doesn't scale what it keeps; evaluation multiplies by 1 - init_p."""

    init_p: float = number(0, 1, default=0.5)

    def _letters(self) -> str:
        """A sample's dimensions."""
        raise NotImplementedError

    def _draw(self, x: Tensor) -> Tensor:
        shape, letters = _dimensions.shape_of(x), self._letters()
        if len(shape) - len(letters) not in (0, 1):
            raise ValueError(f"expected shape ({', '.join(letters)}) or (N, {', '.join(letters)})")
        if not self.is_training():
            return self.noise.resize(()).fill(1 - self.init_p)
        named = zip(f"N{letters}"[-len(shape) :], shape, strict=True)
        return self.noise.resize([size if letter in "NC" else 1 for letter, size in named]).bernoulli(
            1 - self.init_p
        )


class SpatialDropout1D(_ChannelDropout):
    """Training zeroes whole channels of (N, T, C) with probability `init_p`; evaluation scales."""

    def _letters(self) -> str:
        return "TC"


@declared
class SpatialDropout2D(_ChannelDropout):
    """`SpatialDropout1D` for (N, C, H, W) or (N, H, W, C)."""

    data_format: str = layout(default="NCHW", scala="format")

    def _letters(self) -> str:
        return self.data_format[1:]


class SpatialDropout3D(SpatialDropout2D):
    """`SpatialDropout1D` for (N, C, T, H, W) or (N, T, H, W, C)."""

    def _letters(self) -> str:
        return self.data_format[1:].replace("H", "TH")
