"""Layers that choose from one tensor by another, which gets a gradient of 0."""

import math

from bigdl_lite import _ops
from bigdl_lite import functional as F
from bigdl_lite._core import Tensor
from bigdl_lite._engine.buffers import reshaped, shaped_like
from bigdl_lite._engine.declarations import declared, position
from bigdl_lite._engine.tables import unpack_table
from bigdl_lite.nn import _dimensions
from bigdl_lite.nn.module import Module

__all__ = ["Index", "MaskedSelect"]


@declared
class Index(Module):
    """For the table [x, indices], the slices of x's `dimension` that a vector of indices names, from 1."""

    dimension: int = position()

    _takes_indices = True

    def _build(self) -> None:
        self._source = self.declare_buffer("_source")

    def update_output(self, x: list[Tensor]) -> Tensor:
        values, indices = unpack_table(x, "x", "indices")
        if indices.dim() == 0 or indices.size(0) != indices.n_element():
            raise ValueError("the indices must be a vector")
        axis = _dimensions.working_axis(self.dimension, values.shape)
        y: Tensor = self.output.resize(_dimensions.resized(values.shape, axis, indices.size(0)))
        self._source = reshaped(self._source, values, _dimensions.around(values.shape, axis))
        _ops.take(y.view(_dimensions.around(y.shape, axis)), self._source, indices, False)
        return y

    def update_grad_input(self, x: list[Tensor], grad_output: Tensor) -> list[Tensor]:
        grad_values, grad_indices = shaped_like(self.grad_input, x)
        axis = _dimensions.axis_of(self.dimension, x[0].dim())
        self._source = reshaped(self._source, grad_output, _dimensions.around(grad_output.shape, axis))
        _ops.put(grad_values.view(_dimensions.around(x[0].shape, axis)), self._source, x[1], False)
        return [grad_values, grad_indices.zero()]


class MaskedSelect(Module):
    """For the table [x, mask], the vector of x's elements at which a mask of 0 and 1 has a 1.

    Its output's length depends on values, so it can't be exported or compiled.
    """

    def update_output(self, x: list[Tensor]) -> Tensor:
        values, mask = unpack_table(x, "x", "mask")
        mask = F.stop_gradient(mask)
        ones = mask.sum()
        # A mask with other values may have any sum. The op refuses it, whatever the output's length.
        count = min(max(int(ones), 0), mask.n_element()) if math.isfinite(ones) else 0
        return _ops.masked_take(self.output.resize(count), values, mask)
