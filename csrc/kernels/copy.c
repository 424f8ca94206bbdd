#include "kernels/copy.h"

#include "kernels/map.h"

MAP_KERNEL(copy, 1, 1, 0) { out[0] = in[0]; }

INLINE void transpose_square(int64_t rows, int64_t columns, real *to, int64_t to_stride, const real *from,
                             int64_t from_stride, bool stream) {
    vec square[LANES];
    UNROLL for (int j = 0; j < LANES; j++)
        square[j] = j < columns ? load_lanes(from + j * from_stride, rows) : splat(0);
    transpose_lanes(square);
    UNROLL for (int i = 0; i < LANES; i++) {
        if (stream) store_streaming(to + i * to_stride, square[i]);
        else if (i < rows) store_lanes(to + i * to_stride, square[i], columns);
    }
}

void KERNEL(transpose)(int64_t rows, int64_t columns, void *to, int64_t to_stride, const void *from,
                       int64_t from_stride, bool stream) {
    /* A streaming store of less than a cache line is slower than a plain one. */
    stream &= VECTOR_BYTES == 64 && is_aligned(to) && to_stride % LANES == 0;
    for (int64_t i = 0; i < rows; i += LANES) {
        for (int64_t j = 0; j < columns; j += LANES) {
            real *target = (real *)to + i * to_stride + j;
            const real *origin = (const real *)from + j * from_stride + i;
            int64_t height = rows - i < LANES ? rows - i : LANES;
            int64_t width = columns - j < LANES ? columns - j : LANES;
            if (height == LANES && width == LANES)
                transpose_square(LANES, LANES, target, to_stride, origin, from_stride, stream);
            else transpose_square(height, width, target, to_stride, origin, from_stride, false);
        }
    }
}
