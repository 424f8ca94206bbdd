#include "kernels/copy.h"

#include "kernels/map.h"

MAP_KERNEL(copy, 1, 1, 0) { out[0] = in[0]; }

void KERNEL(copy_every_other)(const bdl_span *span) {
    const int64_t count = span->count;
    for (int64_t number = 0; number < span->rows; number++) {
        map_row row;
        open_map_row(&row, span, 1, 0, number, NULL);
        const real *from = output_row(span, 1, number);
        int64_t index = 0;
        for (; index + LANES < count; index += LANES) { /* not <=: the element after the last may not exist */
            const real *pair = from + 2 * index;
            vec even = SHUFFLE(load(pair), load(pair + LANES), EVEN_LANES);
            if (row.prefetch) {
                prefetch_ahead(pair);
                prefetch_ahead(pair + LANES);
            }
            write_outputs(&row, &even, index, LANES);
        }
        for (; index < count; index++) memcpy(row.to[0] + index, from + 2 * index, sizeof(real));
    }
}

INLINE void transpose_square(int64_t rows, int64_t columns, real *to, int64_t to_stride, const real *from,
                             int64_t from_stride, bool stream) {
    vec square[LANES];
    UNROLL for (int j = 0; j < LANES; j++) {
        square[j] = j < columns ? load_lanes(from, rows) : splat(0);
        if (stream) __builtin_prefetch((const void *)((uintptr_t)from + 128), 0, 2);
        from = stepped(from, from_stride);
    }
    transpose_lanes(square);
    UNROLL for (int i = 0; i < LANES; i++) {
        if (stream) store_streaming(to, square[i]);
        else if (i < rows) store_lanes(to, square[i], columns);
        to = stepped(to, to_stride);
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
            if (height < LANES || width < LANES)
                transpose_square(height, width, target, to_stride, origin, from_stride, false);
            else if (stream) transpose_square(LANES, LANES, target, to_stride, origin, from_stride, true);
            else transpose_square(LANES, LANES, target, to_stride, origin, from_stride, false);
        }
    }
}
