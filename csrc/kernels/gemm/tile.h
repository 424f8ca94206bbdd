/* What the product kernels share: the shape of a register tile, and access to rows. */
#pragma once

#include "kernels/gemm/product.h"
#include "kernels/simd.h"
#include "kernels/sizes.h"

#if VECTOR_BYTES == 64 || defined(__aarch64__)
#define VECTOR_REGISTERS 32
#else
#define VECTOR_REGISTERS 16
#endif

/* A register tile's sums fill three quarters of the registers. */
#define TILE_VECTORS (VECTOR_REGISTERS / 8)
#define TILE_COLUMNS (TILE_VECTORS * LANES)

/* An unrolled loop to `count`, which is a constant only after inlining. The outer bound is constant from the
 * start, so that every compiler unrolls it and keeps the tile in registers. */
#define EACH(i, count, most) UNROLL for (int i = 0; i < (most); i++) if (i >= (count)) continue; else
#define EACH_ROW(i) EACH(i, rows, BDL_TILE_ROWS)

/* For a table of functions tile_ROWS_VECTORS, by width and then by height. */
#define NAME_TILE(rows, vectors) tile_##rows##_##vectors,
#define EACH_HEIGHT(DO, vectors) \
    DO(1, vectors) DO(2, vectors) DO(3, vectors) DO(4, vectors) DO(5, vectors) DO(6, vectors)
#if TILE_VECTORS == 4
#define EACH_TILE(DO) EACH_HEIGHT(DO, 1) EACH_HEIGHT(DO, 2) EACH_HEIGHT(DO, 3) EACH_HEIGHT(DO, 4)
#else
#define EACH_TILE(DO) EACH_HEIGHT(DO, 1) EACH_HEIGHT(DO, 2)
#endif

/* The size of the next piece of what is `left`. The last two pieces share evenly, since a thin tile is
 * slow. */
INLINE int64_t next_piece(int64_t left, int64_t most) {
    return left <= most ? left : left < 2 * most ? (left + 1) / 2 : most;
}

INLINE real *row_of(const bdl_rows *rows, int64_t i) {
    return (real *)rows->data + (rows->offsets ? rows->offsets[i] : i * rows->stride);
}

/* A compiler barrier on a pointer. Without it GCC splits the pointer into its terms, and adds them again
 * in inner loops. */
INLINE real *compiler_barrier(real *pointer) {
    __asm__("" : "+r"(pointer));
    return pointer;
}

/* The bias of the part of a product that starts at this row and column. */
INLINE const real *bias_at(const bdl_product *p, int64_t row, int64_t column) {
    return p->bias ? (const real *)p->bias + (p->bias_by_row ? row : column) : NULL;
}

/* Makes a product add to what an earlier block of its depth has left in `out`. */
INLINE void keep_adding(bdl_product *p) {
    p->bias = NULL;
    p->beta = 1;
}
