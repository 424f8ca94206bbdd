"""Dropout."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from typing import TYPE_CHECKING

from bigdl_lite import _ops
from bigdl_lite._core import Tensor
from bigdl_lite.nn import _arguments
from bigdl_lite.nn._declaration import (
    declared,
    flag,
    number,
)
from bigdl_lite.nn._state import settings
from bigdl_lite.nn.module import Module

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["Dropout"]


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
        self.init_p = _arguments.number("p", p, 0, 1)
        return self

    def update_output(self, x: Tensor) -> Tensor:
        output: Tensor = self.output.resize_as(x)
        keep = 1 - self.init_p
        if not self.is_training():
            self._gain = 1 if self.scale else keep
            return _ops.scale(output, x, self._gain)
        self._gain, drawn = None, _held_noise.get()
        if drawn is not None and (earlier := drawn.get(key := (settings(self), x.shape))) is not None:
            return _ops.apply_noise(output, x, _ops.copy(self.noise.resize_as(x), earlier))
        _ops.dropout(output, self.noise.resize_as(x), x, keep, 1 / keep if self.scale and keep else 1)
        if drawn is not None:
            drawn[key] = self.noise
        return output

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        if self._gain is not None:
            return _ops.scale(self.grad_input.resize_as(x), grad_output, self._gain)
        return _ops.apply_noise(self.grad_input.resize_as(x), grad_output, self.noise)
