"""Penalties on a layer's weights. Each `backward` adds their gradient; the loss doesn't show them."""

import numpy as np
from numpy.typing import DTypeLike

from bigdl_lite import _ops
from bigdl_lite._core import Tensor
from bigdl_lite._engine import checks

__all__ = ["L1L2Regularizer", "L1Regularizer", "L2Regularizer"]


class L1L2Regularizer:
    """Adds l1 * sign(w) + l2 * w to the gradient of w. It serves layers of either `dtype`."""

    def __init__(self, l1: float, l2: float, dtype: DTypeLike = np.float32) -> None:
        checks.float_type(dtype)
        self.l1 = checks.number("l1", l1)
        self.l2 = checks.number("l2", l2)

    def accumulate(self, parameter: Tensor, gradient: Tensor, scale: float) -> None:
        """Add the penalty's gradient, times `scale`."""
        _ops.regularize(gradient, gradient, parameter, scale * self.l1, scale * self.l2)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, L1L2Regularizer):
            return NotImplemented
        return (self.l1, self.l2) == (other.l1, other.l2)

    def __hash__(self) -> int:
        return hash((self.l1, self.l2))

    def __repr__(self) -> str:
        return f"L1L2Regularizer({self.l1}, {self.l2})"


class L1Regularizer(L1L2Regularizer):
    """Adds l1 * sign(w) to the gradient of w."""

    def __init__(self, l1: float, dtype: DTypeLike = np.float32) -> None:
        super().__init__(l1, 0, dtype)

    def __repr__(self) -> str:
        return f"L1Regularizer({self.l1})"


class L2Regularizer(L1L2Regularizer):
    """Adds l2 * w to the gradient of w."""

    def __init__(self, l2: float, dtype: DTypeLike = np.float32) -> None:
        super().__init__(0, l2, dtype)

    def __repr__(self) -> str:
        return f"L2Regularizer({self.l2})"
