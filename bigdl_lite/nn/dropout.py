"""Dropout and its relatives."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator
from contextvars import ContextVar
from typing import TYPE_CHECKING

from bigdl_lite import _ops
from bigdl_lite._core import Tensor
from bigdl_lite._engine import checks
from bigdl_lite._engine.declarations import (
    declared,
    flag,
    layout,
    number,
)
from bigdl_lite._engine.state import settings
from bigdl_lite.nn import _dimensions
from bigdl_lite.nn.module import Module

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = [
    "Dropout",
    "GaussianDropout",
    "GaussianNoise",
    "SpatialDropout1D",
    "SpatialDropout2D",
    "SpatialDropout3D",
]


_held_noise: ContextVar[dict[object, Tensor] | None] = ContextVar("held_noise", default=None)


@contextlib.contextmanager
def same_noise() -> Iterator[None]:
    """In this block each Dropout draws once, and its replicas drop the same elements."""
    token = _held_noise.set({})
    try:
        yield
    finally:
        _held_noise.reset(token)


@declared
class Dropout(Module):
    """In training, zeroes each element of x, of any shape, with probability p.

    With `scale`, training divides the rest by 1 - p, and evaluation gives x. Without, evaluation multiplies
    by 1 - p. `noise` keeps the factors for `backward`. `inplace` is only stored.
    """

    init_p: float = number(0, 1, default=0.5)
    inplace: bool = flag(default=False)
    scale: bool = flag(default=True)

    def _build(self) -> None:
        self.noise = self.declare_buffer("noise")
        self._gain: float | None = None  # the last forward's one factor, if it drew none

    def set_p(self, p: float) -> Self:
        """Change the probability."""
        self.init_p = checks.number("p", p, 0, 1)
        return self

    def update_output(self, x: Tensor) -> Tensor:
        output: Tensor = self.output.resize_as(x)
        keep = 1 - self.init_p
        if not self.is_training():
            self._gain = 1 if self.scale else keep
            return _ops.scale(output, x, self._gain)
        self._gain = None
        if (held := _held_noise.get()) is not None:
            key = settings(self), x.shape
            if key in held:
                return _ops.apply_noise(output, x, _ops.copy(self.noise.resize_as(x), held[key]))
            held[key] = self.noise
        gain = 1 / keep if self.scale and keep else 1
        return _ops.dropout(output, self.noise.resize_as(x), x, keep, gain)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        if self._gain is not None:
            return _ops.scale(self.grad_input.resize_as(x), grad_output, self._gain)
        return _ops.apply_noise(self.grad_input.resize_as(x), grad_output, self.noise)


@declared
class GaussianNoise(Module):
    """In training, y = x + N(0, stddev ** 2), for x of any shape. Evaluation gives x."""

    stddev: float = number(least=0)

    def update_output(self, x: Tensor) -> Tensor:
        y: Tensor = self.output.resize_as(x)
        if not self.is_training():
            return _ops.scale(y, x, 1)
        return _ops.add(y, y.randn(0, self.stddev), x)


class _MultipliesByNoise(Module):
    def _build(self) -> None:
        self.noise = self.declare_buffer("noise")

    def _draw(self, x: Tensor) -> Tensor:
        """Fill `noise` with factors that broadcast to x."""
        raise NotImplementedError

    def update_output(self, x: Tensor) -> Tensor:
        multiply = _ops.apply_noise if self.is_training() else _ops.cmul
        return multiply(self.output.resize_as(x), x, self._draw(x))

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        return _ops.apply_noise(self.grad_input.resize_as(x), grad_output, self.noise)


@declared
class GaussianDropout(_MultipliesByNoise):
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
class _ChannelDropout(_MultipliesByNoise):
    """Training doesn't scale what it keeps; evaluation multiplies by 1 - init_p."""

    init_p: float = number(0, 1, default=0.5)

    def _letters(self) -> str:
        """A letter for each of a sample's dimensions, such as "CHW"."""
        raise NotImplementedError

    def _draw(self, x: Tensor) -> Tensor:
        shape, letters = _dimensions.shape_of(x), self._letters()
        if len(shape) - len(letters) not in (0, 1):
            raise ValueError(f"expected shape ({', '.join(letters)}) or (N, {', '.join(letters)})")
        if not self.is_training():
            return self.noise.resize(()).fill(1 - self.init_p)
        named = zip(f"N{letters}"[-len(shape) :], shape, strict=True)
        one_for_each_channel = [size if letter in "NC" else 1 for letter, size in named]
        return self.noise.resize(one_for_each_channel).bernoulli(1 - self.init_p)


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
