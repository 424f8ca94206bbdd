"""Ops that choose rows, slices or elements by indices or by a mask."""

import math

from bigdl_lite._core import Op, empty
from bigdl_lite._ops.entry import final_op, op

# From (planes, L, width), the slices at positions that count from 1. `put` is the transpose.
take = op(
    "take",
    "y; x positions; blends",
    x=lambda g, x_shape, positions, blends: put(empty(x_shape, g.dtype), g, positions, blends),
)
put: Op = op(
    "put",
    "y; x positions; blends",
    x=lambda g, x_shape, positions, blends: take(empty(x_shape, g.dtype), g, positions, blends),
)

# Along the axis, the elements at indices that count from 0. `add_along` is the transpose, and adds to grad_x.
take_along = op(
    "take_along",
    "y; x indices; axis",
    x=lambda g, x_shape, indices, axis: add_along(empty(x_shape, g.dtype).zero(), g, indices, axis),
)
add_along: Op = final_op("add_along", "grad_x; grad_y indices; axis")

masked_take = op(
    "masked_take", "y; x mask", x=lambda g, x_shape, mask: masked_put(empty(x_shape, g.dtype), g, mask)
)
masked_put: Op = final_op("masked_put", "y; x mask")

# y = values, but 0 at each step where all of x is `masked`.
mask_steps: Op = op(
    "mask_steps",
    "y; values x; masked",
    values=lambda g, x, masked: mask_steps(empty(g.shape, g.dtype), g, x, masked),
)

lookup = op(
    "lookup",
    "y; table indices; zero_index max_norm norm_type",
    table=lambda g, table_shape, indices, zero_index: lookup_backward(
        empty(table_shape, g.dtype).zero(), indices, g, zero_index, -1, 1, False
    ),
)
# Does to the table's own rows what `lookup` does to its copies.
lookup_limit = op("lookup_limit", "table; indices; zero_index max_norm norm_type")
# It adds to grad_table.
lookup_backward: Op = final_op(
    "lookup_backward", "grad_table; indices grad_y; zero_index skipped_index scale divides_by_uses"
)

# A sparse matrix is its rows' columns, which count from `first`, and its values. y = that matrix @ table.
sparse_product = op(
    "sparse_product",
    "y; table columns values; first",
    table=lambda g, table_shape, columns, values, first: sparse_table_gradient(
        empty(table_shape, g.dtype).zero(), g, columns, values, first
    ),
    values=lambda g, table, columns, first: sparse_value_gradient(
        empty(columns.shape, g.dtype), table, g, columns, first, first, math.inf
    ),
)
sparse_values_at: Op = op(
    "sparse_values_at",
    "y; values columns wanted",
    values=lambda g, columns, wanted: sparse_values_at(empty(columns.shape, g.dtype), g, wanted, columns),
)
# It adds to grad_table.
sparse_table_gradient: Op = final_op(
    "sparse_table_gradient", "grad_table; grad_y columns values; first scale=1"
)
sparse_value_gradient: Op = final_op(
    "sparse_value_gradient", "grad_values; table grad_y columns; first low high"
)
