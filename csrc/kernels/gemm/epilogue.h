/* What the kernels on panels share: a line's length, and applying a bdl_finish to one vector. */
#pragma once

#include "kernels/gemm/panels.h"
#include "kernels/simd.h"

enum { LINE = BDL_PANEL_BYTES / sizeof(real) };

INLINE vec bias_of(const bdl_finish *f, int64_t column, int64_t lanes) {
    return f->bias ? load_lanes((const real *)f->bias + column, lanes) : splat(0);
}

INLINE vec floor_of(const bdl_finish *f) { return splat(f->rectifies ? 0 : -INFINITY); }

/* `sum` has its bias. NaN passes the floor. */
INLINE void finish_vector(const bdl_finish *f, vec floor, vec sum, int64_t row, int64_t column, int64_t lanes) {
    if (f->addend) sum += load_lanes((const real *)f->addend + row * f->addend_stride + column, lanes);
    store_lanes((real *)f->out + row * f->out_stride + column, maximum(floor, sum), lanes);
}
