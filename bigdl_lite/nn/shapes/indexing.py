"""Layers that choose from one tensor by another, which gets a gradient of 0."""

import math

from bigdl_lite import _ops
from bigdl_lite import functional as F
from bigdl_lite._core import Tensor, empty
from bigdl_lite._engine.declarations import declared, position
from bigdl_lite._engine.tables import unpack_table
from bigdl_lite.nn import _dimensions
from bigdl_lite.nn.module import Module

__all__ = ["Index", "MaskedSelect"]


def slices_at(x: Tensor, axis: int, positions: Tensor, blends: bool = False) -> Tensor:
    """x's slices at positions that count from 1. With `blends`, a fraction interpolates between two."""
    y = empty(_dimensions.resized(x.shape, axis, len(positions)), x.dtype)
    source = F.reshape(x, _dimensions.around(x.shape, axis))
    _ops.take(y.view(_dimensions.around(y.shape, axis)), source, positions, blends)
    return y


@declared
class Index(Module):
    """For the table [x, indices], the slices of x's `dimension` that a vector of indices names, from 1."""

    dimension: int = position()

    _takes_indices = True

    def update_output(self, x: list[Tensor]) -> Tensor:
        values, indices = unpack_table(x, "x", "indices")
        if indices.dim() == 0 or indices.size(0) != indices.n_element():
            raise ValueError("the indices must be a vector")
        return slices_at(values, _dimensions.working_axis(self.dimension, values.shape), indices)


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
