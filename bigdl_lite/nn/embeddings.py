"""Embeddings."""

import math
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bigdl_lite import _ops
from bigdl_lite._core import Tensor
from bigdl_lite._engine import checks
from bigdl_lite._engine.buffers import shaped_like
from bigdl_lite._engine.declarations import argument, declared, flag, integer, number, regularizer
from bigdl_lite._engine.tables import Activity, from_user
from bigdl_lite.nn import _dimensions
from bigdl_lite.nn._across_batch import AcrossBatch, gathering
from bigdl_lite.nn.initialization import RandomNormal

__all__ = ["LookupTable"]

_NO_LIMIT = sys.float_info.max  # BigDL's DOUBLEMAX


def _limit(name: str, value: object) -> float:
    return _NO_LIMIT if value == math.inf else checks.number(name, value, minimum=0)


@declared
class LookupTable(AcrossBatch):
    """y[...] = weight[x[...] - 1], for x of any shape and type that holds whole numbers from 1 to `n_index`.

    The weight is (n_index, n_output), and starts standard normal. The row `padding_value` gets no gradient,
    and with `mask_zero` it gives zeros, even if it is 0. A row whose `norm_type`-norm exceeds `max_norm` is
    scaled down to that when it is looked up: in training mode for good, and otherwise only in y.
    `should_scale_grad_by_freq` divides a row's gradient by how often x names it. The input's gradient is 0.
    """

    n_index: int = integer(least=1)
    n_output: int = integer(least=1)
    padding_value: float = number(default=0.0)
    max_norm: float = argument(_limit, "float", default=_NO_LIMIT)
    norm_type: float = number(default=2.0)
    should_scale_grad_by_freq: bool = flag(default=False)
    wRegularizer: Any = regularizer(default=None)
    mask_zero: bool = flag(default=False, after_dtype=True, if_absent=False)

    _takes_indices = True

    def _build(self) -> None:
        if self.norm_type <= 0:
            raise ValueError(f"norm_type must be above 0, not {self.norm_type}")
        can_be_masked = 0 <= self.padding_value <= self.n_index and self.padding_value.is_integer()
        if self.mask_zero and not can_be_masked:
            raise ValueError(
                f"mask_zero needs a padding_value from 0 to {self.n_index}, not {self.padding_value}"
            )
        shape = [self.n_index, self.n_output]
        self.weight, self.grad_weight = self.declare_parameter("weight", shape, RandomNormal(0, 1))

    def _convert_input(self, value: Any) -> Activity:
        """Indices come as float64 for a table with more rows than float32 can name."""
        return from_user(value, np.dtype(np.float64) if self.n_index >= 2**24 else self.dtype)

    def _zero_index(self) -> float:
        """The index that gives zeros, or -1 if none does."""
        return self.padding_value if self.mask_zero else -1

    def _limit_rows(self, indices: Tensor) -> None:
        _ops.lookup_limit(self.weight, indices, self._zero_index(), self.max_norm, self.norm_type)

    def _gathers(self) -> bool:
        return self.should_scale_grad_by_freq or self.max_norm != _NO_LIMIT

    def _stop_gathering(self) -> None:
        self.should_scale_grad_by_freq = False
        self.evaluate()

    def _follow_parts(self, parts: list[Any]) -> None:
        self._limit_rows(Tensor(np.concatenate(parts)))

    def update_output(self, x: Tensor) -> Tensor:
        shape, max_norm = _dimensions.shape_of(x), self.max_norm
        if self.is_training() and (self.mask_zero or max_norm != _NO_LIMIT):
            if max_norm != _NO_LIMIT and (gather := gathering.get()):
                self._follow_parts(gather(self, True, np.unique(x.numpy())))
            else:
                self._limit_rows(x)
            max_norm = _NO_LIMIT
        y = self.output.resize(*shape, self.n_output)
        return _ops.lookup(y, self.weight, x, self._zero_index(), max_norm, self.norm_type)

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        grad_input: Tensor = shaped_like(self.grad_input, x)
        return grad_input.zero()

    def acc_grad_parameters(self, x: Tensor, grad_output: Tensor) -> None:
        by_frequency = self.should_scale_grad_by_freq
        if by_frequency and (gather := gathering.get()):
            all_indices = np.concatenate(gather(self, False, x.numpy().ravel()))
            grad_output, by_frequency = self._divided_by_uses(x, grad_output, all_indices), False
        options = self._zero_index(), self.padding_value, 1, by_frequency
        _ops.lookup_backward(self.grad_weight, x, grad_output, *options)

    def _divided_by_uses(self, x: Tensor, grad_output: Tensor, all_indices: NDArray[Any]) -> Tensor:
        """The gradient, divided by each index's uses in the whole batch, of which x is a part."""
        indices, uses = np.unique(all_indices, return_counts=True)
        shares = Tensor(1 / uses[np.searchsorted(indices, x.numpy().reshape(-1, 1))], dtype=self.dtype)
        rows = grad_output.clone().view(-1, self.n_output)
        return _ops.cmul(rows, rows, shares).view(grad_output.shape)
