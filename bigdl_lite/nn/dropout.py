"""Dropout."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import DTypeLike

from bigdl_lite import _ops
from bigdl_lite._core import Tensor
from bigdl_lite.nn import _arguments
from bigdl_lite.nn.module import Module

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["Dropout"]


class Dropout(Module):
    """In training, zeroes each element of x, of any shape, with probability p.

    With `scale`, training divides the rest by 1 - p, and evaluation gives x. Without, evaluation multiplies
    by 1 - p. `noise` keeps the factors for `backward`. `inplace` is only stored.
    """

    _lends_output = _lends_grad_input = True

    def __init__(
        self, init_p: float = 0.5, inplace: bool = False, scale: bool = True, dtype: DTypeLike = np.float32
    ) -> None:
        super().__init__(dtype)
        self.init_p = _arguments.number("init_p", init_p, 0, 1)
        self.inplace = bool(inplace)
        self.scale = bool(scale)
        self.noise = self.declare_buffer("noise")
        self._gain: float | None = None  # the last forward's one factor, if it drew none

    def set_p(self, p: float) -> Self:
        """Change the probability."""
        self.init_p = _arguments.number("p", p, 0, 1)
        return self

    def update_output(self, x: Tensor) -> Tensor:
        output, keep = self.output.resize_as(x), 1 - self.init_p
        if not self._training:
            self._gain = 1 if self.scale else keep
            return _ops.affine(output, x, self._gain, -0.0)
        self._gain = None
        return _ops.dropout(output, self.noise.resize_as(x), x, keep, 1 / keep if self.scale and keep else 1)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        if self._gain is not None:
            return _ops.affine(self.grad_input.resize_as(x), grad_output, self._gain, -0.0)
        return _ops.cmul(self.grad_input.resize_as(x), grad_output, self.noise)

    def _value(self) -> dict[str, object]:
        return super()._value() | {"p": self.init_p}
