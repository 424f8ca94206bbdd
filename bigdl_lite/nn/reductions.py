"""Layers that reduce one dimension, which counts from 1 or back from -1.

If x has one dimension more than a positive `n_input_dims`, the first is a batch and is not counted.
"""

import math
from collections.abc import Callable

from bigdl_lite import _ops
from bigdl_lite import functional as F
from bigdl_lite._core import Tensor
from bigdl_lite._engine.batch import leading_samples
from bigdl_lite._engine.declarations import declared, flag, integer, position
from bigdl_lite.nn import _dimensions
from bigdl_lite.nn.module import Module
from bigdl_lite.nn.shapes.views import UNSET

__all__ = ["Max", "Mean", "Min", "Sum"]


@declared
class _Summing(Module):
    dimension: int = position(default=1)
    n_input_dims: int = integer(default=-1)
    size_average = squeeze = True

    def _geometry(self, x: Tensor) -> tuple[int, tuple[int, ...], float]:
        """The axis, the shape of the sums with that axis kept, and the factor on them."""
        shape = _dimensions.shape_of(x)
        axis = _dimensions.working_axis(self.dimension, shape, self.n_input_dims)
        factor = 1.0
        if self.size_average:
            factor = 1 / shape[axis] if shape[axis] else math.nan
        return axis, _dimensions.resized(shape, axis, 1), factor

    def update_output(self, x: Tensor) -> Tensor:
        axis, kept, factor = self._geometry(x)
        is_number = math.prod(kept) == 1 and leading_samples(self) != 1
        squeezed = () if is_number else _dimensions.resized(kept, axis)
        y: Tensor = self.output.resize(squeezed if self.squeeze else kept)
        _ops.sum_to(y.view(kept), x, alpha=factor)
        return y

    def update_grad_input(self, x: Tensor, grad_output: Tensor) -> Tensor:
        axis, kept, factor = self._geometry(x)
        if 0 < grad_output.dim() < x.dim():
            grad_output = _dimensions.with_new_axis(grad_output, axis)
        return _ops.scale(self.grad_input.resize_as(x), grad_output.expand(kept), factor)


@declared
class Sum(_Summing):
    """The sum, or with `size_average` the mean, along `dimension`.

    `squeeze` drops that dimension, and as in BigDL all others too if only one number is left.
    """

    size_average: bool = flag(default=False)
    squeeze: bool = flag(default=True, if_absent=True)


@declared
class Mean(_Summing):
    """The mean along `dimension`. `squeeze` is as in `Sum`."""

    squeeze: bool = flag(default=True, if_absent=True)


class _Extreme(Module):
    """The first of equals gets the gradient, and a NaN wins. A vector gives shape (1,)."""

    dim: int
    num_input_dims: int

    def _reduced(self, function: Callable[..., Tensor], x: Tensor) -> Tensor:
        shape = _dimensions.shape_of(x)
        axis = _dimensions.working_axis(self.dim, shape, self.num_input_dims)
        if shape[axis] == 0:
            raise ValueError("the dimension has no elements to choose from")
        return function(x, axis=axis, keepdims=len(shape) == 1)


@declared
class Max(_Extreme):
    """The largest along `dim`, which y lacks."""

    dim: int = position()
    num_input_dims: int = integer(default=UNSET)

    def update_output(self, x: Tensor) -> Tensor:
        return self._reduced(F.max, x)


@declared
class Min(_Extreme):
    """The smallest along `dim`, which y lacks."""

    dim: int = position(default=1)
    num_input_dims: int = integer(default=UNSET)

    def update_output(self, x: Tensor) -> Tensor:
        return self._reduced(F.min, x)
