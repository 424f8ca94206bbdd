/* Applies a bdl_epilogue to one vector of sums. */
#pragma once

#include "kernels/gemm/panels.h"
#include "kernels/simd.h"

enum { PANEL_WIDTH = BDL_PANEL_BYTES / sizeof(real) }; /* filters in a panel */

INLINE vec bias_of(const bdl_epilogue *epilogue, int64_t column, int64_t lanes) {
    return epilogue->bias ? load_lanes((const real *)epilogue->bias + column, lanes) : splat(0);
}

/* The least result: 0 with a ReLU. Taking a maximum either way spares the epilogue a branch. */
INLINE vec floor_of(const bdl_epilogue *epilogue) { return splat(epilogue->rectifies ? 0 : -INFINITY); }

/* Adds the addend to a sum that already has its bias, applies the floor and stores it. NaN passes the
 * floor. */
INLINE void apply_epilogue(const bdl_epilogue *epilogue, vec floor, vec sum, int64_t row, int64_t column,
                           int64_t lanes) {
    if (epilogue->addend)
        sum += load_lanes((const real *)epilogue->addend + row * epilogue->addend_stride + column, lanes);
    store_lanes((real *)epilogue->out + row * epilogue->out_stride + column, maximum(floor, sum), lanes);
}
